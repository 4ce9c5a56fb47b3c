package catalog

import (
	"net/http"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineSanity() []scheme.Def {
	return []scheme.Def{{
		Name:      "sanity",
		Signature: "header.Sanity-Webhook-Signature", Format: "t={ts},v1={sig}", Separator: ", ", Encoding: scheme.Base64URL,
		Content: "{ts}.{body}", TimeUnit: scheme.Millis, MaxRetryAge: day, // Deliveries are sent serially.
		ID: "header.Idempotency-Key", Type: "header.Sanity-Operation", Methods: append(listBodyMethods(), http.MethodDelete, http.MethodGet),
		Discriminator: []string{"body"},
		MaxBody:       32 * mib, // The default projection is the complete document.
		Doc: scheme.Doc{
			Title: "Sanity", Summary: "Sanity documents",
			Setup:      "Choose a secret and enter it in the webhook's settings.",
			Collisions: "No: the idempotency key and the body must both match.",
			Retries:    "Not if a retry keeps its idempotency key and body, which is unconfirmed.",
		},
		Sample: scheme.Sample{Type: "update", Body: `{"_id":"post-1042","_rev":"{{id}}"}`},
	}}
}
