package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineTerraform() []scheme.Def {
	return []scheme.Def{{
		Name: "terraform", Algorithm: scheme.HMACSHA512,
		Signature: "header.X-TFE-Notification-Signature",
		// With dedupe_body, the first trigger is an input of the key of the whole request.
		Batch: "notifications", Type: "item.trigger|body.notifications.0.trigger|body.trigger",
		Hooks: scheme.Hooks{Handshake: handleTerraformHandshake},
		Doc: scheme.Doc{
			Title: "HCP Terraform", Summary: "HCP Terraform and Terraform Enterprise notifications",
			Setup:      "Choose a secret and enter it as the notification's token.",
			Checked:    "HashiCorp's documentation. The trigger `verification` is unconfirmed",
			Link:       "https://github.com/hashicorp/terraform-docs-common",
			Handshake:  "A signed notification whose trigger is `verification` gets 200.",
			Collisions: noKeyCollisions,
			Retries:    "Yes: a retry is stored as a new event. No automatic retries are documented.",
			Forwarding: batchForwarding,
		},
		Sample: scheme.Sample{Type: "run:completed", Body: `{"payload_version":1,"run_id":"run-{{id}}","notifications":[{"trigger":"{{type}}"}]}`},
	}}
}

func handleTerraformHandshake(r *scheme.Request) *scheme.Response {
	return respondOKIf(r.JSON("notifications.0.trigger").Str == "verification")
}
