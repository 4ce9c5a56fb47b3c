package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineMux() []scheme.Def {
	return []scheme.Def{{
		Name:      "mux",
		Signature: "header.Mux-Signature", Format: "t={ts},v1={sig}", Separator: ",", MultiSignature: scheme.InList, Content: "{ts}.{body}",
		ID: "body.id", Type: "body.type",
		Discriminator: []string{"type", "body.environment.id"},
		Doc: scheme.Doc{
			Title: "Mux", Summary: "Mux video assets and live streams",
			Setup:      "Use the webhook's signing secret.",
			Collisions: "No: the ID, the type and the environment must all match.",
			Retries:    "Not if a retry keeps `id`, which is unconfirmed.",
		},
		Sample: scheme.Sample{Type: "video.asset.ready"},
	}}
}
