package catalog

import (
	"net/http"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineWise() []scheme.Def {
	return []scheme.Def{{
		Name: "wise", Algorithm: scheme.RSASHA256,
		Signature: "header.X-Signature-SHA256", Encoding: scheme.Base64,
		ID: "header.X-Delivery-Id", Type: "body.event_type",
		Options: []scheme.Option{{
			Name: "subscription_id", Required: true, MustMatchField: "body.subscription_id", Example: "01234567-89ab-cdef-0123-456789abcdef",
			Doc: "your subscriptions' IDs, separated by commas, since Wise signs for every customer with one key",
		}},
		Hooks:         scheme.Hooks{Probe: handleWiseProbe},
		Discriminator: []string{"type", "body.subscription_id", "body.data.resource.id", "body.data.occurred_at"},
		Doc: scheme.Doc{
			Title: "Wise", Summary: "Wise transfers and balances",
			Setup:      "Use the public key that Wise publishes for the environment. Start with any `subscription_id`, subscribe, then give the real one.",
			Handshake:  "A request with `X-Test-Notification: true` gets 200.",
			Collisions: "No: the delivery ID, the type, the subscription, the resource and `occurred_at` must all match.",
			Retries:    "Possibly: it is unconfirmed that a retry keeps `X-Delivery-Id`. One with a new ID is stored as a new event.",
		},
		Sample: scheme.Sample{Type: "transfers#state-change", Body: `{"subscription_id":"{{option.subscription_id}}","event_type":"{{type}}","data":{"resource":{"id":"{{id}}"}}}`},
	}}
}

// handleWiseProbe runs before verification, because the test request precedes the subscription whose ID the source pins.
func handleWiseProbe(r *scheme.Request) *scheme.Response {
	return respondOKIf(r.Method == http.MethodPost && r.Header.Get("X-Test-Notification") == "true")
}
