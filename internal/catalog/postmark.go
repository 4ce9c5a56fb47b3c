package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func definePostmark() []scheme.Def {
	return []scheme.Def{{
		Name: "postmark", Algorithm: scheme.Basic,
		ID: "header.X-PM-Webhook-Trace-Id", Type: "body.RecordType", IDAdded: true, Discriminator: []string{"body"},
		MaxBody: 50 * mib, // Inbound mail has inline attachments.
		Hooks:   scheme.Hooks{Describe: describePostmarkEvent},
		Doc: scheme.Doc{
			Title: "Postmark", Summary: "Postmark email events and inbound mail",
			Setup:      basicSetup,
			Collisions: "No: the ID and the body must both match. `MessageID` is the ID of inbound mail only, because a sent message has many events.",
			Retries:    "A retry keeps its trace ID, and is recognized if it has the same body, which is unconfirmed. An event without the header is stored again.",
		},
		Sample: scheme.Sample{Type: "Delivery", Body: `{"RecordType":"{{type}}","MessageID":"{{id}}"}`},
	}}
}

// describePostmarkEvent identifies inbound mail by MessageID, which Postmark assigns to each message received.
func describePostmarkEvent(r *scheme.Request, id, eventType string) (string, string) {
	if id == "" && r.JSON("OriginalRecipient").Exists() && r.JSON("FromFull").Exists() {
		id = r.JSON("MessageID").Str
	}
	return id, eventType
}
