package catalog

import (
	"time"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineTailscale() []scheme.Def {
	return []scheme.Def{{
		Name:      "tailscale",
		Signature: "header.Tailscale-Webhook-Signature", Format: "t={ts},v1={sig}", Separator: ",", MultiSignature: scheme.InList, Content: "{ts}.{body}",
		MaxRetryAge: 25 * time.Hour, // t is the time of the event, and Tailscale retries hourly for 24 hours.
		Batch:       "@this", Type: "item.type",
		Doc: scheme.Doc{
			Title: "Tailscale", Summary: "Tailscale nodes, users and policy",
			Setup:      "Use the endpoint's secret, including its `tskey-webhook-` prefix.",
			Collisions: "No: there is no ID, so only an item with the same bytes and signed time is a duplicate.",
			Retries:    "Not if a retry keeps `t`, the event's time, which is unconfirmed. A retry with a new `t` is stored as a new event.",
			Forwarding: batchForwarding,
		},
		Sample: scheme.Sample{Type: "nodeCreated", Body: `[{"timestamp":"{{time}}","version":1,"type":"{{type}}","data":{"nodeID":"{{id}}"}}]`},
	}}
}
