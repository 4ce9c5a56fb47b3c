package catalog

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell/internal/remote"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

func definePubSub() []scheme.Def {
	return []scheme.Def{{
		Name: "pubsub", Algorithm: scheme.RSASHA256, Secret: scheme.Secret{Optional: true},
		Hooks:     scheme.Hooks{Custom: remote.NewPubSub, Discriminate: discriminatePubSubMessage},
		Signature: "header.Authorization", Format: "Bearer {sig}",
		Options: []scheme.Option{
			{Name: "service_account", Required: true, Example: "push@example.iam.gserviceaccount.com", Doc: "the email address of the subscription's service account"},
			{Name: "audience", Doc: "the subscription's audience, if that is not the public URL"},
		},
		ID: "body.message.messageId|header.X-Goog-Pubsub-Message-Id",
		// An unwrapped body is the publisher's, and may have a message.messageId of its own.
		Identity: []string{"header.X-Goog-Pubsub-Subscription-Name|body.subscription", "header.X-Goog-Pubsub-Message-Id"},
		MaxBody:  16 * mib,
		Doc: scheme.Doc{
			Title: "Google Cloud Pub/Sub", Summary: "Google Cloud Pub/Sub push subscriptions",
			Setup:      "Enable authentication for the subscription, and set `service_account` to its service account." + fetchedKeysSetup,
			Signed:     "an RS256 JWT with the service account, the audience and an expiry, verified with Google's published keys",
			Notes:      "The token does not cover the body and is reused for many messages for up to an hour, so only HTTPS protects it. It is never stored.",
			Collisions: "No: the message ID is unique within a topic, and the subscription and the data must match too. An unwrapped payload without metadata can have its own `message.messageId`, so its whole body must match.",
			Retries:    "A redelivery keeps its message ID. An unwrapped message without metadata has no ID, and a publisher's retry gets a new one, so each is stored again.",
			Forwarding: "Only Google has the signing key, so a URL destination needs its own `secret`, and the application verifies Standard Webhooks instead of the ID token. The body is unchanged, and the token is not forwarded.",
			Checked:    "the provider's documentation", Link: "https://docs.cloud.google.com/pubsub/docs/authenticate-push-subscriptions",
		},
		Sample: scheme.Sample{
			NumericID: true,
			Body:      `{"message":{"attributes":{"kind":"order"},"data":"eyJvcmRlciI6MTA0Mn0=","messageId":"{{id}}","publishTime":"{{time}}"},"subscription":"projects/example/subscriptions/orders"}`,
		},
	}}
}

// discriminatePubSubMessage returns the publisher's data, unless the ID is known to be Google's.
// An envelope is not compared whole, because deliveryAttempt changes on each redelivery.
func discriminatePubSubMessage(r *scheme.Request, _, _ string) []string {
	switch {
	case r.Header.Get("X-Goog-Pubsub-Message-Id") != "":
		return nil
	case isPubSubEnvelope(r.JSON("@this")):
		return []string{r.JSON("message.data").Str}
	}
	return []string{r.BodyDigest()}
}

// isPubSubEnvelope reports whether document has the top-level fields of a wrapped message, and no others.
func isPubSubEnvelope(document gjson.Result) bool {
	hasSubscription := false
	for key, value := range document.ForEach {
		switch key.Str {
		case "subscription":
			hasSubscription = strings.HasPrefix(value.Str, "projects/")
		case "message", "deliveryAttempt":
		default:
			return false
		}
	}
	return hasSubscription
}
