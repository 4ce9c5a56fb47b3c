package catalog

import (
	"strings"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineFlutterwave() []scheme.Def {
	return []scheme.Def{{
		Name: "flutterwave", Algorithm: scheme.Token, Signature: "header.Verif-Hash",
		ID: "body.data.id", Type: "body.event", IDAdded: true, Discriminator: []string{"body"},
		Hooks: scheme.Hooks{Describe: describeFlutterwaveEvent},
		Doc: scheme.Doc{
			Title: "Flutterwave", Summary: "Flutterwave payments (API v3)",
			Setup:      "Choose a secret and enter it as the secret hash.",
			Notes:      "The signature of API v4 is [not supported](#unsupported-signatures).",
			Checked:    "the source of Flutterwave's WooCommerce plugin",
			Link:       "https://github.com/Flutterwave/Flutterwave-WooCommerce",
			Collisions: "No. `data.id` identifies the transaction, so the body must match too. Only `*.completed` events use it, because others can recur with an equal body.",
			Retries:    "A `*.completed` event is recognized if its retry has the same body, which is unconfirmed. A retry of another type is stored as a new event.",
		},
		Sample: scheme.Sample{NumericID: true, Type: "charge.completed", Body: `{"event":"{{type}}","data":{"id":{{id}},"tx_ref":"{{id}}"}}`},
	}}
}

// describeFlutterwaveEvent clears the ID of events that can recur with an equal body, such as subscription.cancelled.
func describeFlutterwaveEvent(r *scheme.Request, id, eventType string) (string, string) {
	if !strings.HasSuffix(r.JSON("event").Str, ".completed") {
		id = ""
	}
	return id, eventType
}
