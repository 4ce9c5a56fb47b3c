package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineLINE() []scheme.Def {
	return []scheme.Def{{
		Name:      "line",
		Signature: "header.X-Line-Signature", Encoding: scheme.Base64,
		Batch: "events", ID: "item.webhookEventId", Type: "item.type",
		Hooks:         scheme.Hooks{Handshake: handleEmptyBatch},
		Discriminator: []string{"type", "body.destination"},
		Doc: scheme.Doc{
			Title: "LINE", Summary: "LINE Messaging API", Setup: "Use the channel secret, and turn on webhook redelivery.",
			Handshake:  emptyBatchDoc,
			Collisions: "No: each item has its own ID. The type and the destination bot are compared too.",
			Retries:    "No: a redelivery keeps `webhookEventId`, and `deliveryContext` is ignored.",
			Forwarding: batchForwarding,
		},
		Sample: scheme.Sample{Type: "message", Body: `{"destination":"U1042","events":[{"type":"{{type}}","webhookEventId":"{{id}}","timestamp":{{unix}}000}]}`},
	}}
}
