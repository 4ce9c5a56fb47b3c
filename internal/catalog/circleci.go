package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineCircleCI() []scheme.Def {
	return []scheme.Def{{
		Name:      "circleci",
		Signature: "header.Circleci-Signature", Format: "v1={sig}", Separator: ",",
		ID: "body.id", Type: "body.type|header.Circleci-Event-Type",
		// The type can come from an unsigned header, so the discriminator reads the body.
		Discriminator: []string{"body.type", "body.webhook.id"},
		Doc: scheme.Doc{
			Title: "CircleCI", Summary: "CircleCI workflows and jobs",
			Setup:      "Choose a secret and enter it as the webhook's secret token.",
			Collisions: "No: the ID, the type and the webhook must all match.",
			Retries:    "No: a retry keeps `id`.",
		},
		Sample: scheme.Sample{Type: "workflow-completed"},
	}}
}
