package catalog

import (
	"net/http"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineOkta() []scheme.Def {
	return []scheme.Def{{
		Name: "okta", Algorithm: scheme.Token, Signature: "header.Authorization",
		Batch: "data.events", ID: "item.uuid", Type: "item.eventType",
		Hooks:         scheme.Hooks{Probe: handleOktaProbe},
		Discriminator: []string{"type", "body.source"},
		Doc: scheme.Doc{
			Title: "Okta", Summary: "Okta event hooks",
			Setup:       authorizationSetup,
			Handshake:   "The response to a GET with `X-Okta-Verification-Challenge` echoes that value.",
			Synchronous: "Inline hooks, whose response controls the flow.",
			Collisions:  "No: the UUID, the type and the event hook in `source` must all match.",
			Retries:     "No: a retry keeps each event's `uuid`.",
			Forwarding:  batchForwarding,
		},
		Sample: scheme.Sample{Type: "user.session.start", Body: `{"eventType":"com.okta.event_hook","data":{"events":[{"uuid":"{{id}}","eventType":"{{type}}"}]}}`},
	}}
}

func handleOktaProbe(r *scheme.Request) *scheme.Response {
	challenge := r.Header.Get("X-Okta-Verification-Challenge")
	if r.Method != http.MethodGet || challenge == "" {
		return nil
	}
	return echoJSONField("verification", challenge)
}
