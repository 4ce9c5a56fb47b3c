package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineQuickBooks() []scheme.Def {
	return []scheme.Def{{
		Name:      "quickbooks",
		Signature: "header.Intuit-Signature", Encoding: scheme.Base64,
		Batch: "@this", ID: "item.id", Type: "item.type", Identity: []string{"type", "item.intuitaccountid", "item.intuitentityid"},
		Discriminator: []string{"item.time"},
		Doc: scheme.Doc{
			Title: "QuickBooks", Summary: "QuickBooks Online", Setup: "Use the app's verifier token.",
			Notes:      "Only the CloudEvents format has IDs and types. A body in the legacy format is stored as one event.",
			Collisions: "No: the type, company, entity and event time are compared as well as the ID.",
			Retries:    "Yes, in the legacy format, which has no ID. It is unconfirmed that a CloudEvents retry keeps its ID and time.",
			Forwarding: batchForwarding,
		},
		Sample: scheme.Sample{Type: "qbo.invoice.created.v1", Body: `[{"specversion":"1.0","id":"{{id}}","type":"{{type}}"}]`},
	}}
}
