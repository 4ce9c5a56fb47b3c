package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineJira() []scheme.Def {
	return []scheme.Def{{
		Name:      "jira",
		Signature: "header.X-Hub-Signature", Format: "sha256={sig}",
		// The ID is unique within one site only.
		ID: "header.X-Atlassian-Webhook-Identifier", Identity: []string{"body.timestamp"}, Type: "body.webhookEvent", MaxBody: 25 * mib,
		Discriminator: []string{"type", "body.issue.self"},
		Doc: scheme.Doc{
			Title: "Jira", Summary: "Jira Cloud admin webhooks",
			Setup:      "Choose a secret and enter it in the webhook's settings.",
			Checked:    "third-party copies of Atlassian's documentation",
			Notes:      "Connect and OAuth apps get a JWT instead, which this scheme does not verify.",
			Collisions: "No. The ID is unique only within a site, so the timestamp, the type and the issue's URL must match too.",
			Retries:    "Not if a retry keeps its identifier and `timestamp`, which is unconfirmed.",
		},
		Sample: scheme.Sample{NumericID: true, Type: "jira:issue_created", Body: `{"timestamp":{{unix}}000,"webhookEvent":"{{type}}","issue":{"id":"{{id}}"}}`},
	}}
}
