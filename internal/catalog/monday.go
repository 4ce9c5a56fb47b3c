package catalog

import (
	"net/http"

	"github.com/go-hookwell/hookwell/internal/remote"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineMonday() []scheme.Def {
	return []scheme.Def{{
		Name: "monday", Hooks: scheme.Hooks{Custom: remote.NewMonday, Probe: handleMondayProbe},
		Signature: "header.Authorization", NeedsURL: true,
		ID: "body.event.triggerUuid", IDAdded: true, Type: "body.event.type",
		// monday.com does not document that triggerUuid is unique, so the key contains every field that locates the change.
		Identity: []string{
			"type", "body.event.subscriptionId", "body.event.triggerTime",
			"body.event.boardId", "body.event.pulseId", "body.event.columnId", "body.event.updateId",
		},
		Doc: scheme.Doc{
			Title: "monday.com", Summary: "monday.com board webhooks made by an app",
			Setup:      "Use the app's signing secret. Webhooks made with a personal token are unsigned, and are rejected.",
			Signed:     "an HS256 JWT with the endpoint's URL and an expiry",
			Handshake:  "A `challenge` is echoed.",
			Notes:      "The token does not cover the body, so only HTTPS protects it. It contains an API credential, and is never stored.",
			Collisions: "No. The key contains `triggerUuid` and the event's subscription, type, trigger time, board, item, column and update.",
			Retries:    "Only if the retry changes one of those fields, which monday.com does not document. It is then stored again.",
			Forwarding: "The body is unchanged. Each attempt has a new JWT with only `aud`, `iat` and `exp`: `accountId`, `userId` and `shortLivedToken` are absent, so the application needs its own API token.",
			Checked:    "monday.com's documentation and sample apps, and third-party documentation for the challenge, ID and type. HS256 is unconfirmed",
			Link:       "https://developer.monday.com/apps/docs/authorization-header",
		},
		Sample: scheme.Sample{Type: "create_pulse", Body: `{"event":{"type":"{{type}}","triggerUuid":"{{id}}","triggerTime":"{{time}}","boardId":1042,"pulseId":77}}`},
	}}
}

func handleMondayProbe(r *scheme.Request) *scheme.Response {
	if r.Method != http.MethodPost || len(r.Body) > 1024 || r.JSON("challenge").Str == "" {
		return nil
	}
	return echoJSONField("challenge", r.JSON("challenge").Str)
}
