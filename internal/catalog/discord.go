package catalog

import (
	"net/http"
	"time"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineDiscord() []scheme.Def {
	interactions := scheme.Def{
		Name: "discord", Mode: "interactions", Algorithm: scheme.Ed25519,
		Signature: "header.X-Signature-Ed25519", Content: "{ts}{body}", Time: "header.X-Signature-Timestamp",
		Secret: scheme.Secret{Encoding: scheme.Hex},
		ID:     "body.id", Type: "body.event.type|body.data.name|body.data.custom_id",
		Success:       *newJSONResponse(map[string]int{"type": 5}), // deferred response
		Hooks:         scheme.Hooks{Handshake: handleDiscordHandshake},
		Discriminator: []string{"type", "body.application_id"},
		Doc: scheme.Doc{
			Title: "Discord", Summary: "Discord interactions and webhook events",
			Setup:       "Use the application's public key. This mode is for the interactions endpoint URL.",
			Handshake:   "A signed PING gets the response that its endpoint type requires.",
			Synchronous: "Autocomplete, modals, and updates to a component's own message. The inbox defers every interaction, and the handler has 15 minutes to follow up.",
			Link:        "https://github.com/discord/discord-api-docs",
			Collisions:  "No: the interaction ID, the type and the application must all match.",
			Retries:     "No: a duplicate has the same ID. Interactions are not retried (unconfirmed).",
		},
		Sample: newDiscordSample(),
	}
	events := deriveMode(interactions, "events", "Use the application's public key. This mode is for the webhook events URL.")
	events.ID, events.IDAdded, events.Discriminator = "body.event.data.id|body.event.timestamp", true, []string{"body"}
	events.Describe = requireEventTime("event.timestamp")
	events.MaxRetryAge = 15 * time.Minute // Discord retries for 10 minutes.
	events.Doc.Synchronous = ""
	events.Doc.Collisions = "No. The ID is that of the event's object, or else its time, so the body, which contains `event.timestamp`, must match too."
	events.Doc.Retries = bodyRetries
	events.Success = newDiscordEmptyResponse()
	events.Sample = scheme.Sample{NumericID: true, Type: "ENTITLEMENT_CREATE",
		Body: `{"version":1,"application_id":"1042","type":1,"event":{"type":"{{type}}","timestamp":"{{time}}","data":{"id":"{{id}}"}}}`}

	return []scheme.Def{interactions, events}
}

// newDiscordEmptyResponse sets the Content-Type that Discord requires on an empty response.
func newDiscordEmptyResponse() scheme.Response {
	return scheme.Response{Status: http.StatusNoContent, ContentType: "application/json"}
}

// handleDiscordHandshake distinguishes the two PING types from a webhook event, which also has type 1.
func handleDiscordHandshake(r *scheme.Request) *scheme.Response {
	switch payloadType := r.JSON("type").Raw; {
	case payloadType == "0":
		return new(newDiscordEmptyResponse())
	case payloadType == "1" && !r.JSON("event").Exists():
		return newJSONResponse(map[string]int{"type": 1})
	}
	return nil
}

func newDiscordSample() scheme.Sample {
	return scheme.Sample{
		NumericID: true, Type: "order",
		Body: `{"id":"{{id}}","application_id":"1042000000000000001","type":2,"version":1,"token":"example","guild_id":"1042000000000000002","channel_id":"1042000000000000003",` +
			`"locale":"en-US","member":{"user":{"id":"1042000000000000004","username":"example"},"roles":[]},` +
			`"data":{"id":"1042000000000000005","name":"{{type}}","type":1,"options":[{"name":"number","type":4,"value":1042}]}}`,
	}
}
