package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineHeroku() []scheme.Def {
	return []scheme.Def{{
		Name:      "heroku",
		Signature: "header.Heroku-Webhook-Hmac-SHA256", Encoding: scheme.Base64,
		ID: "body.id", Type: "body.webhook_metadata.event.include+body.action",
		Discriminator: []string{"type", "body.webhook_metadata.webhook.id"},
		Doc: scheme.Doc{
			Title: "Heroku", Summary: "Heroku app webhooks", Setup: "Use the webhook's secret. Choose the level `sync`, since `notify` is never retried.",
			Link:       "https://github.com/heroku/webhooks-demo",
			Collisions: "No: the type and the webhook are compared too, so each webhook stores its own copy of an event.",
			Retries:    "No: a retry keeps `id` (unconfirmed), and the attempt metadata is ignored.",
			Forwarding: "The webhook's optional `Authorization` value is not stored or forwarded.",
		},
		Sample: scheme.Sample{Type: "api:release.create", Body: `{"id":"{{id}}","action":"{{action}}","webhook_metadata":{"event":{"include":"{{subject}}"}}}`},
	}}
}
