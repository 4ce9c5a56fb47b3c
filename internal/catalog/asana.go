package catalog

import (
	"net/http"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineAsana() []scheme.Def {
	return []scheme.Def{{
		Name:      "asana",
		Signature: "header.X-Hook-Signature", Credentials: []string{"header.X-Hook-Secret"},
		Batch: "events", Type: "item.resource.resource_type+item.action",
		ID: "item.resource.gid", IDAdded: true, Identity: []string{"type", "item.created_at"},
		Hooks:         scheme.Hooks{Probe: handleAsanaProbe, Handshake: handleEmptyBatch, Describe: requireItemTime("created_at")},
		Discriminator: []string{"body"},
		Doc: scheme.Doc{
			Title: "Asana", Summary: "Asana tasks and projects",
			Setup:      "Start with a random secret and create the webhook. Then use the `X-Hook-Secret` in the response to that call.",
			Handshake:  "The response to a POST with `X-Hook-Secret` echoes that header; the value is never logged or used as a secret. A signed heartbeat with no events gets 200.",
			Collisions: "Only identical items, which describe the same change to one resource in the same millisecond.",
			Retries:    "Yes, for an item without `created_at`. It is unconfirmed that a retried item is identical.",
			Forwarding: batchForwarding,
		},
		Sample: scheme.Sample{Type: "task.changed", Body: `{"events":[{"action":"{{action}}","created_at":"{{time}}","resource":{"gid":"{{id}}","resource_type":"{{subject}}"}}]}`},
	}}
}

func handleAsanaProbe(r *scheme.Request) *scheme.Response {
	secret := r.Header.Get("X-Hook-Secret")
	if r.Method != http.MethodPost || secret == "" || r.Header.Get("X-Hook-Signature") != "" {
		return nil
	}
	return echoHeader("X-Hook-Secret", secret)
}
