package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineChargebee() []scheme.Def {
	return []scheme.Def{{
		Name: "chargebee", Algorithm: scheme.Basic,
		ID: "body.id", Type: "body.event_type",
		Discriminator: []string{"type", "body.occurred_at"},
		Doc: scheme.Doc{
			Title: "Chargebee", Summary: "Chargebee subscriptions and invoices",
			Setup:      basicSetup,
			Collisions: "No: the ID, the type and `occurred_at` must all match.",
			Retries:    "Not if a retry keeps `id` and `occurred_at`, which is unconfirmed.",
		},
		Sample: scheme.Sample{IDPrefix: "ev_", Type: "subscription_created", Body: `{"id":"{{id}}","event_type":"{{type}}","content":{}}`},
	}}
}
