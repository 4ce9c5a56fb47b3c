package catalog

import (
	"net/http"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineMeta() []scheme.Def {
	return []scheme.Def{{
		Name:      "meta",
		Signature: "header.X-Hub-Signature-256", Format: "sha256={sig}",
		Batch: "entry", Type: "body.object", MaxBody: 4 * mib,
		// A message's statuses share its ID, and so do the copies for a sender and a recipient.
		ID:      "item.changes.0.value.messages.0.id|item.changes.0.value.statuses.0.id|item.messaging.0.message.mid|item.messaging.0.postback.mid",
		IDAdded: true, Identity: []string{"item.id", "item.changes.0.value.statuses.0.status"},
		Options: []scheme.Option{{
			Name: "verify_token", Secret: true, Example: "a-token-that-you-choose",
			Doc: "the verify token that you enter with the callback URL, without which the URL cannot be registered",
		}},
		Hooks:         scheme.Hooks{Probe: handleMetaProbe, Prepare: updateHubSHA1Signature},
		Discriminator: []string{"body"},
		Doc: scheme.Doc{
			Title: "Meta", Summary: "WhatsApp, Messenger, Instagram and Facebook",
			Setup:      "Use the app secret. The verify token is an option, and not the secret.",
			Handshake:  "The response to a GET with the correct `hub.verify_token` is its `hub.challenge`.",
			Collisions: "No: a message's statuses share its ID, so a duplicate must also have an identical entry.",
			Retries:    "Yes, for an entry without a message ID, such as an account or feed change. WhatsApp's retries have identical bodies; for Messenger and Instagram that is unconfirmed.",
			Forwarding: batchForwarding,
		},
		Sample: scheme.Sample{
			IDPrefix: "wamid.", Type: "whatsapp_business_account",
			Body: `{"object":"{{type}}","entry":[{"id":"104200000000001","changes":[{"field":"messages","value":{"messaging_product":"whatsapp",` +
				`"metadata":{"display_phone_number":"12025550177","phone_number_id":"104200000000002"},"contacts":[{"profile":{"name":"Example"},"wa_id":"12025550142"}],` +
				`"messages":[{"from":"12025550142","id":"{{id}}","timestamp":"{{unix}}","type":"text","text":{"body":"Where is order 1042?"}}]}}]}]}`,
		},
	}}
}

func handleMetaProbe(r *scheme.Request) *scheme.Response {
	if r.Method != http.MethodGet || r.Params().Get("hub.mode") != "subscribe" {
		return nil
	}
	if !r.HasToken("hub.verify_token", "verify_token") {
		return &scheme.Response{Status: http.StatusForbidden, Notice: "rejected a subscription: the option verify_token is unset, or is not the token entered at Meta"}
	}
	return echoChallenge(r.Params().Get("hub.challenge"))
}
