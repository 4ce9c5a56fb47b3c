package catalog

import (
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineEventGrid() []scheme.Def {
	return []scheme.Def{{
		Name: "eventgrid", Algorithm: scheme.Token, Signature: "query.token",
		// Publishers choose the IDs, and some reuse them.
		Batch: "@this", ID: "item.id", Type: "item.eventType|item.type", MaxBody: 2 * mib,
		Identity: []string{"type", "item.topic|item.source", "item.subject", "item.eventTime|item.time"},
		Hooks:    scheme.Hooks{Probe: handleCloudEventsProbe, Handshake: handleEventGridHandshake, Discriminate: discriminateEventGridEvent},
		Doc: scheme.Doc{
			Title: "Azure Event Grid", Summary: "Azure Event Grid, in its own schema or as CloudEvents",
			Setup:      "Choose a secret and add it to the endpoint's URL as `?token=`. Microsoft Entra tokens are not verified.",
			Handshake:  "The response to an authenticated `SubscriptionValidation` echoes its code. The response to a CloudEvents OPTIONS request allows its origin.",
			Collisions: "No. Publishers choose IDs and can reuse them, so the type, topic, subject, time and data must match too.",
			Retries:    "No: a retry keeps those fields, in any batch.",
			Forwarding: batchForwarding,
		},
		Sample: scheme.Sample{
			Type: "Microsoft.Storage.BlobCreated", Header: map[string]string{"Aeg-Event-Type": "Notification"},
			Body: `[{"id":"{{id}}","eventType":"{{type}}","subject":"/blobs/report.pdf","eventTime":"{{time}}","data":{}}]`,
		},
	}}
}

func handleCloudEventsProbe(r *scheme.Request) *scheme.Response {
	origin := r.Header.Get("WebHook-Request-Origin")
	if r.Method != http.MethodOptions || origin == "" {
		return nil
	}
	return echoHeader("WebHook-Allowed-Origin", origin)
}

func handleEventGridHandshake(r *scheme.Request) *scheme.Response {
	if r.Header.Get("Aeg-Event-Type") != "SubscriptionValidation" {
		return nil
	}
	return echoJSONField("validationResponse", r.JSON("0.data.validationCode").Str)
}

// discriminateEventGridEvent returns the event's data, because a CloudEvent's subject and time are optional.
func discriminateEventGridEvent(r *scheme.Request, _, _ string) []string {
	return []string{gjson.Get(r.Item, "data").Raw, gjson.Get(r.Item, "data_base64").Raw}
}
