package catalog

import (
	"net/http"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineGrafana() []scheme.Def {
	grafana := scheme.Def{
		Name: "grafana", Mode: "body",
		Signature: "header.X-Grafana-Alerting-Signature",
		Type:      "body.status",
		Methods:   []string{http.MethodPost, http.MethodPut},
		MaxBody:   10 * mib, // By default a notification lists every alert of its group.
		Doc: scheme.Doc{
			Title: "Grafana", Summary: "Grafana alerts",
			Setup:      "Choose a secret and enter it under the contact point's HMAC signature. Leave the timestamp header empty.",
			Notes:      "A notification is one event, whose type is the status of its alert group.",
			Collisions: "No: every request is a new event, because a reminder can have the same body as the first notification.",
			Retries:    "Yes: a retry cannot be distinguished from a reminder, so it is stored as a new event.",
		},
		Sample: scheme.Sample{Type: "firing", Body: `{"status":"{{type}}","alerts":[{"fingerprint":"{{id}}"}]}`},
	}
	grafanaTimed := deriveMode(grafana, "timestamp",
		"Choose a secret and enter it under the contact point's HMAC signature, with `X-Grafana-Alerting-Timestamp` as the timestamp header.")
	grafanaTimed.Content, grafanaTimed.Time = "{ts}:{body}", "header.X-Grafana-Alerting-Timestamp"
	grafanaTimed.Doc.Collisions = "Only if two notifications have the same body and are signed in the same second."

	return []scheme.Def{grafana, grafanaTimed}
}
