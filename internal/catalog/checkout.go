package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineCheckout() []scheme.Def {
	return []scheme.Def{{
		Name:      "checkout",
		Signature: "header.Cko-Signature",
		ID:        "body.id", Type: "body.type",
		Discriminator: []string{"type", "body.data.id"},
		Doc: scheme.Doc{
			Title: "Checkout.com", Summary: "Checkout.com payments", Setup: "Use the webhook's signature key.",
			Collisions: "No: each event has its own ID (unconfirmed). The type and the payment are compared too.",
			Retries:    "No: a retry keeps the ID (unconfirmed).",
		},
		Sample: scheme.Sample{IDPrefix: "evt_", Type: "payment_captured"},
	}}
}
