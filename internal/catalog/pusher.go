package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func definePusher() []scheme.Def {
	return []scheme.Def{{
		Name:      "pusher",
		Signature: "header.X-Pusher-Signature",
		Batch:     "events", Type: "item.name",
		Doc: scheme.Doc{
			Title: "Pusher Channels", Summary: "Pusher Channels presence and client events", Setup: "Use the secret of the app's oldest active key.",
			Collisions: noKeyCollisions,
			Retries:    "Yes: items have no ID, and two client events can be identical. Pusher retries for 5 minutes.",
			Forwarding: batchForwarding,
		},
		Sample: scheme.Sample{Type: "channel_occupied", Body: `{"time_ms":{{unix}}000,"events":[{"name":"{{type}}","channel":"{{id}}"}]}`},
	}}
}
