package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineRevolut() []scheme.Def {
	return []scheme.Def{{
		Name:      "revolut",
		Signature: "header.Revolut-Signature", Format: "v1={sig}", Separator: ",", MultiSignature: scheme.InList,
		Content: "v1.{ts}.{body}", Time: "header.Revolut-Request-Timestamp", TimeUnit: scheme.Millis, Secret: scheme.Secret{Prefix: "wsk_"},
		ID: "body.order_id|body.data.id", Type: "body.event", IDAdded: true, Discriminator: []string{"body"},
		Hooks: scheme.Hooks{Describe: describeRevolutEvent},
		Doc: scheme.Doc{
			Title: "Revolut", Summary: "Revolut Business and Merchant",
			Setup:      "Use the webhook's signing secret, including its `wsk_` prefix.",
			Collisions: "No. The ID is that of the order or transaction, so the body must match too. It is used only for events that have a `timestamp`, and for an order's final state.",
			Retries:    "Those events are recognized if a retry has the same body, which is unconfirmed. Others, such as `ORDER_PAYMENT_FAILED`, can recur with an equal body, so a retry that is signed again is stored as a new event.",
		},
		Sample: scheme.Sample{Type: "ORDER_COMPLETED", Body: `{"event":"{{type}}","order_id":"{{id}}"}`},
	}}
}

// describeRevolutEvent clears the ID of events that can recur with an equal body.
// Merchant events have no timestamp, but an order reaches a final state only once.
func describeRevolutEvent(r *scheme.Request, id, eventType string) (string, string) {
	switch r.JSON("event").Str {
	case "ORDER_COMPLETED", "ORDER_CANCELLED", "ORDER_FAILED":
		return id, eventType
	}
	return requireEventTime("timestamp")(r, id, eventType)
}
