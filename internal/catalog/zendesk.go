package catalog

import (
	"errors"
	"net/http"
	"time"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineZendesk() []scheme.Def {
	return []scheme.Def{{
		Name:      "zendesk",
		Signature: "header.X-Zendesk-Webhook-Signature", Encoding: scheme.Base64, Content: "{ts}{body}",
		Time: "header.X-Zendesk-Webhook-Signature-Timestamp", TimeUnit: scheme.RFC3339, MaxRetryAge: time.Hour,
		Secret: scheme.Secret{Decode: decodeZendeskSecret},
		ID:     "body.id", Type: "body.type", Methods: append(listBodyMethods(), http.MethodDelete, http.MethodGet),
		Hooks:         scheme.Hooks{Describe: describeZendeskEvent, Prepare: useTimeLayout("X-Zendesk-Webhook-Signature-Timestamp", time.RFC3339)},
		Discriminator: []string{"type", "body.account_id"},
		Doc: scheme.Doc{
			Title: "Zendesk", Summary: "Zendesk events, triggers and automations",
			Setup:      "Save the webhook, then use its signing secret as it is shown. A test sent before saving uses a public secret, and is rejected.",
			Notes:      "A trigger's body is user-defined, so its ID is the unsigned `X-Zendesk-Webhook-Invocation-Id` instead. The method and the query are unsigned too, so send a trigger's data in the body.",
			Collisions: "No: the ID, the type and the account must all match.",
			Retries:    "Not if a retry keeps its event ID or invocation ID, which is unconfirmed.",
		},
		Sample: scheme.Sample{Type: "zen:event-type:ticket.created", Body: `{"id":"{{id}}","type":"{{type}}","zendesk_event_version":"2022-11-06"}`},
	}}
}

// describeZendeskEvent ignores the "id" in a trigger's body, which is usually a ticket's and would merge events.
func describeZendeskEvent(r *scheme.Request, id, eventType string) (string, string) {
	if !r.JSON("zendesk_event_version").Exists() {
		id = r.Header.Get("X-Zendesk-Webhook-Invocation-Id")
	}
	return id, eventType
}

func decodeZendeskSecret(secret string) ([][]byte, error) {
	if secret == scheme.Base64.Encode([]byte("this_secret_is_for_testing_only")) {
		return nil, errors.New("is Zendesk's public test secret, with which anyone can sign: save the webhook and use its signing secret")
	}
	return scheme.Secret{}.DecodeKeys(secret)
}
