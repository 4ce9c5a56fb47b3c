# Inside the container both listeners bind all interfaces; compose.yaml publishes them only on the host's loopback.
listen: 0.0.0.0:8080
database: postgres://hookwell@postgres/hookwell   # the password comes from PGPASSWORD
admin:
  listen: 0.0.0.0:8081
  token: env:ADMIN_TOKEN

sources:
  payments:
    scheme: stripe
    secrets: ["env:WEBHOOK_SECRET"]

# destinations:
#   app:
#     source: payments
#     url: http://app:3000/webhooks
