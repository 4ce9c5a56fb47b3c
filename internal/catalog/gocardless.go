package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineGoCardless() []scheme.Def {
	return []scheme.Def{{
		Name:      "gocardless",
		Signature: "header.Webhook-Signature",
		Batch:     "events", ID: "item.id", Type: "item.resource_type+item.action",
		Discriminator: []string{"type", "item.links.organisation"},
		Doc: scheme.Doc{
			Title: "GoCardless", Summary: "GoCardless payments and mandates", Setup: "Use the webhook endpoint's secret.",
			Collisions: "No: each item has its own ID. The type and the organisation are compared too.",
			Retries:    "No: an item keeps its ID, in any batch.",
			Forwarding: batchForwarding,
		},
		Sample: scheme.Sample{IDPrefix: "EV", Type: "payments.confirmed", Body: `{"events":[{"id":"{{id}}","resource_type":"{{subject}}","action":"{{action}}"}]}`},
	}}
}
