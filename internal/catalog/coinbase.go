package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineCoinbase() []scheme.Def {
	return []scheme.Def{{
		Name:      "coinbase",
		Signature: "header.X-CC-Webhook-Signature",
		ID:        "body.event.id", Type: "body.event.type",
		Discriminator: []string{"type", "body.event.data.id"},
		Doc: scheme.Doc{
			Title: "Coinbase Commerce", Summary: "Coinbase Commerce charges", Setup: "Use the shared secret from the webhook settings.",
			Notes:      "Coinbase Business checkouts use another signature format, which this scheme does not verify.",
			Collisions: "No: each event has its own ID. The type and the charge are compared too.",
			Retries:    "No: a retry changes only the delivery fields outside `event` (unconfirmed).",
		},
		Sample: scheme.Sample{Type: "charge:confirmed", Body: `{"attempt_number":1,"event":{"id":"{{id}}","type":"{{type}}"}}`},
	}}
}
