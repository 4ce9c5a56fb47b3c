package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineXero() []scheme.Def {
	return []scheme.Def{{
		Name:      "xero",
		Signature: "header.X-Xero-Signature", Encoding: scheme.Base64,
		Batch: "events", Type: "item.eventCategory+item.eventType", EmptyRefusalBody: true,
		ID: "item.resourceId", IDAdded: true, Identity: []string{"type", "item.eventDateUtc"},
		Hooks:         scheme.Hooks{Handshake: handleEmptyBatch, Describe: requireItemTime("eventDateUtc")},
		Discriminator: []string{"item.tenantId"},
		Doc: scheme.Doc{
			Title: "Xero", Summary: "Xero contacts and invoices", Setup: "Use the webhook key as it is shown.",
			Handshake: "For the intent to receive, a signed request with no events gets 200, and one with an invalid signature gets 401.",
			Notes:     "A 401 response has no body, as Xero requires.", Link: "https://developer.xero.com/documentation/webhooks/configuring-your-server",
			Collisions: "Only two changes of one type to one resource in the same millisecond, whose items are identical.",
			Retries:    "No: the envelope's `entropy` and sequence numbers are ignored. It is unconfirmed that a retry keeps `eventDateUtc`.",
			Forwarding: batchForwarding,
		},
		Sample: scheme.Sample{Type: "INVOICE.CREATE", Body: `{"events":[{"resourceId":"{{id}}","eventDateUtc":"{{time}}","eventCategory":"{{subject}}","eventType":"{{action}}"}],"firstEventSequence":1,"lastEventSequence":1}`},
	}}
}
