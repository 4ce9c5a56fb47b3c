package catalog

import (
	"net/http"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineTrello() []scheme.Def {
	return []scheme.Def{{
		Name: "trello", Algorithm: scheme.HMACSHA1,
		Signature: "header.X-Trello-Webhook", Encoding: scheme.Base64, Content: "{body}{url}",
		ID: "body.action.id", Type: "body.action.type", Identity: []string{"body.model.id"},
		Hooks:         scheme.Hooks{Probe: newReachabilityProbe(http.MethodHead), Check: checkQueryBoundary},
		Discriminator: []string{"type", "body.action.date", "body.webhook.id"},
		Doc: scheme.Doc{
			Title: "Trello", Summary: "Trello boards and cards",
			Setup:      "Use the secret that belongs to the API key.",
			Handshake:  headProbeDoc,
			Checked:    "Trello's documentation of the handshake, and third-party copies of its documentation of the signature",
			Link:       "https://developer.atlassian.com/cloud/trello/guides/rest-api/webhooks",
			Collisions: "No. Webhooks on different models share an action's ID, so the model, the webhook, the type and the date must match too.",
			Retries:    "Not if a retry keeps `action.id`, which is unconfirmed.",
		},
		Sample: scheme.Sample{Type: "createCard", Body: `{"model":{"id":"b1042"},"action":{"id":"{{id}}","type":"{{type}}"}}`},
	}}
}
