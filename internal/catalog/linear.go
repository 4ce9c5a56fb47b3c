package catalog

import (
	"time"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineLinear() []scheme.Def {
	return []scheme.Def{{
		Name:      "linear",
		Signature: "header.Linear-Signature",
		// A retry, up to seven hours later, can have the first attempt's body and timestamp.
		Time: "body.webhookTimestamp", TimeUnit: scheme.Millis, MaxRetryAge: 8 * time.Hour,
		ID: "header.Linear-Delivery", Type: "body.type", MaxBody: 5 * mib,
		// The ID is unsigned, and each of these bodies contains an entity's ID and the time of its change.
		UniqueBodies: []string{
			"Issue", "Comment", "IssueLabel", "Attachment", "Reaction", "Project", "ProjectUpdate",
			"Document", "Initiative", "InitiativeUpdate", "Cycle", "Customer", "CustomerNeed", "User",
		},
		Hooks:         scheme.Hooks{Prepare: setLinearTimestampHeader},
		Discriminator: []string{"type", "body.action", "body.organizationId", "body.webhookId", "body.data.id"},
		Doc: scheme.Doc{
			Title: "Linear", Summary: "Linear issues, comments and projects", Setup: "Use the webhook's signing secret.",
			Collisions: "No: the type, action, workspace, webhook and entity are compared as well as the ID.",
			Retries:    "No: a retry keeps `Linear-Delivery` (unconfirmed), and `webhookTimestamp` is ignored. For the types listed under Replays, an identical body is a duplicate under any ID.",
			Forwarding: "The body's `webhookTimestamp` and the `Linear-Timestamp` header are set to the time of the attempt, because Linear's SDK rejects a time older than one minute. All other bytes are unchanged.",
		},
		Sample: newLinearSample(),
	}}
}

// setLinearTimestampHeader updates the unsigned header that some SDK versions read instead of webhookTimestamp.
func setLinearTimestampHeader(r *scheme.Request) error {
	r.Header.Set("Linear-Timestamp", r.Timestamp)
	return nil
}

func newLinearSample() scheme.Sample {
	return scheme.Sample{
		Type: "Issue", Header: map[string]string{"Linear-Event": "{{type}}"},
		Body: `{"action":"create","type":"{{type}}","createdAt":"{{time}}","organizationId":"example","webhookId":"example","webhookTimestamp":{{unix}}000,` +
			`"data":{"id":"{{id}}","identifier":"SHOP-1042","title":"Checkout forgets the coupon","priority":2,"state":{"name":"Todo","type":"unstarted"},"team":{"key":"SHOP"}}}`,
	}
}
