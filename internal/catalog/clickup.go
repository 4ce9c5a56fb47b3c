package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineClickUp() []scheme.Def {
	return []scheme.Def{{
		Name:      "clickup",
		Signature: "header.X-Signature",
		ID:        "body.history_items.0.id", Type: "body.event", Identity: []string{"type", "body.webhook_id", "body.task_id"},
		Discriminator: []string{"body"},
		Doc: scheme.Doc{
			Title: "ClickUp", Summary: "ClickUp tasks, lists and spaces", Setup: "Use the secret that creating the webhook returns.",
			Notes:      "ClickUp suspends a webhook at its first 401, so configure the secret before any event fires.",
			Collisions: "A comment and its edits share a history item ID, so the body is compared too. Two edits are merged only if their bodies are identical.",
			Retries:    "Yes, for an event without `history_items`, such as a deletion. It is unconfirmed that other retries have identical bodies.",
		},
		Sample: scheme.Sample{NumericID: true, Type: "taskCreated", Body: `{"event":"{{type}}","task_id":"t1042","webhook_id":"w1","history_items":[{"id":"{{id}}"}]}`},
	}}
}
