package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineVercel() []scheme.Def {
	return []scheme.Def{{
		Name: "vercel", Algorithm: scheme.HMACSHA1,
		Signature: "header.X-Vercel-Signature",
		ID:        "body.id", Type: "body.type",
		Discriminator: []string{"type", "body.payload.team.id"},
		Doc: scheme.Doc{
			Title: "Vercel", Summary: "Vercel deployments and projects",
			Setup:      "Use the webhook's secret, or an integration's client secret.",
			Collisions: "No: the ID, the type and the team must all match.",
			Retries:    "Not if a retry keeps `id`, which is unconfirmed.",
		},
		Sample: scheme.Sample{Type: "deployment.succeeded"},
	}}
}
