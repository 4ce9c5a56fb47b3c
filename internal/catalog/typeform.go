package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineTypeform() []scheme.Def {
	return []scheme.Def{{
		Name:      "typeform",
		Signature: "header.Typeform-Signature", Format: "sha256={sig}", Encoding: scheme.Base64,
		ID: "body.event_id", Type: "body.event_type",
		Discriminator: []string{"type", "body.form_response.form_id", "body.form_response.token"},
		Doc: scheme.Doc{
			Title: "Typeform", Summary: "Typeform responses", Setup: "Choose a secret and enter it in the webhook's settings.",
			Link:       "https://www.typeform.com/developers/webhooks/secure-your-webhooks/",
			Collisions: "No: the type, form and response token are compared as well as the ID.",
			Retries:    "No: a retry keeps `event_id` (unconfirmed).",
		},
		Sample: scheme.Sample{Type: "form_response", Body: `{"event_id":"{{id}}","event_type":"{{type}}"}`},
	}}
}
