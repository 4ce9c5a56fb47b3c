package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func definePagerDuty() []scheme.Def {
	return []scheme.Def{{
		Name:      "pagerduty",
		Signature: "header.X-PagerDuty-Signature", Format: "v1={sig}", Separator: ",", MultiSignature: scheme.InList,
		ID: "body.event.id", Type: "body.event.event_type",
		Discriminator: []string{"type"},
		Doc: scheme.Doc{
			Title: "PagerDuty", Summary: "PagerDuty V3 webhooks",
			Setup:      "Use the secret that is shown when the subscription is created.",
			Collisions: "No: the ID and the type must both match. An event sent to two subscriptions of one source is stored once.",
			Retries:    "No: a retry keeps `event.id`.",
		},
		Sample: scheme.Sample{Type: "incident.triggered", Body: `{"event":{"id":"{{id}}","event_type":"{{type}}"}}`},
	}}
}
