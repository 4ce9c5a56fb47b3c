package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineWorkOS() []scheme.Def {
	return []scheme.Def{{
		Name:      "workos",
		Signature: "header.WorkOS-Signature", Format: "t={ts}, v1={sig}", Separator: ",", Content: "{ts}.{body}", TimeUnit: scheme.Millis,
		ID: "body.id", Type: "body.event",
		Discriminator: []string{"type"},
		Doc: scheme.Doc{
			Title: "WorkOS", Summary: "WorkOS users, directories and connections",
			Setup:      "Use the endpoint's signing secret.",
			Collisions: "No: the ID and the type must both match.",
			Retries:    "Not if a retry keeps `id`, which is unconfirmed.",
		},
		Sample: scheme.Sample{IDPrefix: "event_", Type: "user.created", Body: `{"id":"{{id}}","event":"{{type}}","data":{}}`},
	}}
}
