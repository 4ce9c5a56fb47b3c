package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineAzureDevOps() []scheme.Def {
	return []scheme.Def{{
		Name: "azure-devops", Algorithm: scheme.Basic,
		// Test events have fixed IDs.
		ID: "body.id", Type: "body.eventType", Identity: []string{"body.subscriptionId", "body.createdDate"}, MaxBody: 4 * mib,
		Discriminator: []string{"type"},
		Doc: scheme.Doc{
			Title: "Azure DevOps", Summary: "Azure DevOps service hooks",
			Setup:      basicSetup,
			Link:       "https://learn.microsoft.com/azure/devops/service-hooks/services/webhooks",
			Collisions: "No. Test events reuse fixed IDs, so the type, the subscription and the creation time must match too.",
			Retries:    "Not if a retry keeps `id` and `createdDate`, which is unconfirmed.",
		},
		Sample: scheme.Sample{Type: "git.push", Body: `{"id":"{{id}}","eventType":"{{type}}","createdDate":"{{time}}"}`},
	}}
}
