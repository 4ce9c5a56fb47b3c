package catalog

import (
	"net/http"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/go-hookwell/hookwell/internal/body"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineMSGraph() []scheme.Def {
	return []scheme.Def{{
		Name: "msgraph", Algorithm: scheme.Token,
		Batch: "value", Type: "item.changeType|item.lifecycleEvent", Success: scheme.Response{Status: http.StatusAccepted},
		Hooks: scheme.Hooks{Probe: newEchoParamProbe(http.MethodPost, "validationToken"), Parts: buildMSGraphParts, WriteSignatures: writeMSGraphSignatures, RedactBody: redactMSGraphBody},
		Doc: scheme.Doc{
			Title: "Microsoft Graph", Summary: "Microsoft Graph change notifications",
			Setup:      "Choose a secret and give it as each subscription's `clientState`.",
			Signed:     "nothing: the secret itself is in each notification's `clientState`",
			Handshake:  "The response to a POST with `validationToken` echoes that value.",
			Notes:      "Each `clientState` is stored as `redacted`. Only a forward that is signed with this scheme restores it. The `validationTokens` of rich notifications are not verified.",
			Collisions: noKeyCollisions,
			Retries:    "Yes: notifications have no reliable ID and two changes can have equal bytes, so a retry is stored as a new event.",
			Forwarding: batchForwarding,
		},
		Sample: scheme.Sample{Type: "created", Body: `{"value":[{"changeType":"{{type}}","resource":"users/1042/messages/{{id}}"}]}`},
	}}
}

func buildMSGraphParts(r *scheme.Request) ([]scheme.Part, error) {
	notifications, err := listElements(r.JSON("value"), scheme.MaxBatch)
	parts := make([]scheme.Part, len(notifications))
	for i, notification := range notifications {
		parts[i].Signatures = []string{notification.Get("clientState").Str}
	}
	return parts, err
}

func writeMSGraphSignatures(r *scheme.Request, secrets []string) error {
	r.SetBody(setClientState(r.Body, secrets[0])) // each part has the same secret
	return nil
}

func redactMSGraphBody(data []byte) []byte { return setClientState(data, "redacted") }

// setClientState returns a copy of data in which each notification has the given clientState.
// It edits each notification separately, so that the time is linear in the size of a batch.
func setClientState(data []byte, clientState string) []byte {
	notifications := gjson.GetBytes(data, "value")
	if !body.StartsJSON(data) || !notifications.IsArray() {
		return data
	}
	result, offset := make([]byte, 0, len(data)), 0
	for _, notification := range notifications.ForEach {
		if !notification.IsObject() || notification.Get("clientState").Str == clientState {
			continue
		}
		edited, _ := sjson.Set(notification.Raw, "clientState", clientState) // a constant path in an object cannot fail
		result = append(append(result, data[offset:notification.Index]...), edited...)
		offset = notification.Index + len(notification.Raw)
	}
	return append(result, data[offset:]...)
}
