package catalog

import (
	"time"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineTwitch() []scheme.Def {
	return []scheme.Def{{
		Name:      "twitch",
		Signature: "header.Twitch-Eventsub-Message-Signature", Format: "sha256={sig}", Content: "{id}{ts}{body}",
		Time: "header.Twitch-Eventsub-Message-Timestamp", TimeUnit: scheme.RFC3339, Tolerance: 10 * time.Minute,
		Secret: scheme.Secret{Min: 10},
		ID:     "header.Twitch-Eventsub-Message-Id", Type: "body.subscription.type",
		Hooks:         scheme.Hooks{Handshake: handleTwitchHandshake, Describe: describeTwitchEvent},
		Discriminator: []string{"type", "body.subscription.id"},
		Doc: scheme.Doc{
			Title: "Twitch", Summary: "Twitch EventSub",
			Setup:      "Choose a secret of 10 to 100 characters and give it when you subscribe.",
			Handshake:  "The response to a signed verification request echoes its challenge.",
			Notes:      "A revoked subscription has the type `revocation`. A batch of `drop.entitlement.grant` is one event.",
			Collisions: "No: the message ID, the type and the subscription must all match.",
			Retries:    "Not if a retry keeps its message ID, which is unconfirmed.",
		},
		Sample: scheme.Sample{
			Type: "stream.online", Header: map[string]string{"Twitch-Eventsub-Message-Type": "notification"},
			Body: `{"subscription":{"type":"{{type}}","status":"enabled"},"event":{"broadcaster_user_id":"1042"}}`,
		},
	}}
}

// describeTwitchEvent reads the signed body, because the Message-Type header is unsigned.
func describeTwitchEvent(r *scheme.Request, id, eventType string) (string, string) {
	status := r.JSON("subscription.status").Str
	if status != "" && status != "enabled" && !r.JSON("event").Exists() && !r.JSON("events").Exists() && !r.JSON("challenge").Exists() {
		eventType = "revocation"
	}
	return id, eventType
}

func handleTwitchHandshake(r *scheme.Request) *scheme.Response {
	if challenge := r.JSON("challenge"); challenge.Exists() {
		return echoChallenge(challenge.Str)
	}
	return nil
}
