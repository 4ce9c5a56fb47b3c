package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineTelnyx() []scheme.Def {
	return []scheme.Def{{
		Name: "telnyx", Algorithm: scheme.Ed25519,
		Signature: "header.Telnyx-Signature-Ed25519", Encoding: scheme.Base64, Content: "{ts}|{body}", Time: "header.Telnyx-Timestamp",
		ID: "body.data.id", Type: "body.data.event_type",
		Discriminator: []string{"type"},
		Doc: scheme.Doc{
			Title: "Telnyx", Summary: "Telnyx messages and calls (API v2)",
			Setup:      "Use the account's public key.",
			Collisions: "No: the ID and the type must both match.",
			Retries:    "Not if a retry keeps `data.id`, which is unconfirmed. `meta.attempt` is ignored.",
		},
		Sample: scheme.Sample{Type: "message.received", Body: `{"data":{"id":"{{id}}","event_type":"{{type}}"},"meta":{"attempt":1}}`},
	}}
}
