package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineWebflow() []scheme.Def {
	return []scheme.Def{{
		Name:      "webflow",
		Signature: "header.X-Webflow-Signature", Content: "{ts}:{body}", Time: "header.X-Webflow-Timestamp", TimeUnit: scheme.Millis,
		ID: "body.payload.id", Type: "body.triggerType", IDAdded: true, Discriminator: []string{"body"},
		Hooks: scheme.Hooks{Describe: requireEventTime("payload.submittedAt")},
		Doc: scheme.Doc{
			Title: "Webflow", Summary: "Webflow forms, pages and orders",
			Setup:      "Use the webhook's secret key, or an OAuth app's client secret.",
			Collisions: "No. Only a form submission has an ID, and its body, which contains `submittedAt`, must match too.",
			Retries:    "A form submission is recognized if its retry has the same body, which is unconfirmed. Other events can recur with an equal body, so a retry that is signed again is stored as a new event.",
		},
		Sample: scheme.Sample{Type: "form_submission", Body: `{"triggerType":"{{type}}","payload":{"id":"{{id}}","submittedAt":"{{time}}"}}`},
	}}
}
