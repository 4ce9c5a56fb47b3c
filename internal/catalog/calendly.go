package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineCalendly() []scheme.Def {
	return []scheme.Def{{
		Name:      "calendly",
		Signature: "header.Calendly-Webhook-Signature", Format: "t={ts},v1={sig}", Separator: ",", Content: "{ts}.{body}",
		ID: "body.payload.uri", Type: "body.event", IDAdded: true, Discriminator: []string{"body"},
		Hooks: scheme.Hooks{Describe: requireEventTime("created_at")},
		Doc: scheme.Doc{
			Title: "Calendly", Summary: "Calendly invitees and routing forms",
			Setup:      "Use the subscription's `signing_key`, or an OAuth app's webhook signing key.",
			Collisions: "No. Events about one invitee share `payload.uri`, so the body, which contains `created_at`, must match too.",
			Retries:    bodyRetries,
		},
		Sample: scheme.Sample{
			IDPrefix: "https://api.example.com/invitees/", Type: "invitee.created",
			Body: `{"event":"{{type}}","created_at":"{{time}}","payload":{"uri":"{{id}}"}}`,
		},
	}}
}
