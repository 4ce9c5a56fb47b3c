package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineRecurly() []scheme.Def {
	return []scheme.Def{{
		Name:      "recurly",
		Signature: "header.Recurly-Signature", Format: "{ts},{sig}", Separator: ",", MultiSignature: scheme.InList, Content: "{ts}.{body}", TimeUnit: scheme.Millis,
		ID: "header.Recurly-Notification-Id", Type: "body.object_type+body.event_type",
		Discriminator: []string{"type", "body.site_id", "body.id"},
		Doc: scheme.Doc{
			Title: "Recurly", Summary: "Recurly subscriptions and invoices",
			Setup:      "Use the endpoint's secret key. Choose JSON, since XML is not signed.",
			Collisions: "No: the notification ID, the type, the site and the object must all match.",
			Retries:    "No: a retry keeps `Recurly-Notification-Id`.",
		},
		Sample: scheme.Sample{Type: "subscription.created", Body: `{"id":"{{id}}","object_type":"{{subject}}","event_type":"{{action}}"}`},
	}}
}
