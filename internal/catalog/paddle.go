package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func definePaddle() []scheme.Def {
	return []scheme.Def{{
		Name: "paddle",
		// Paddle's SDKs read one h1 only, so only one is written.
		Signature: "header.Paddle-Signature", Format: "ts={ts};h1={sig}", Separator: ";", Content: "{ts}:{body}",
		Secret: scheme.Secret{Prefix: "pdl_ntfset_"},
		ID:     "body.event_id", Type: "body.event_type", MaxBody: 2 * mib,
		Discriminator: []string{"type"},
		Doc: scheme.Doc{
			Title: "Paddle", Summary: "Paddle Billing",
			Setup:      "Use the notification destination's secret key, including its prefix.",
			Notes:      "Paddle Classic uses another signature format, which this scheme does not verify.",
			Collisions: "No: the ID and the type must both match. An event sent to two notification destinations of one source is stored once.",
			Retries:    "Not if a retry or replay keeps `event_id`, which is unconfirmed. `notification_id` is ignored.",
		},
		Sample: newPaddleSample(),
	}}
}

func newPaddleSample() scheme.Sample {
	return scheme.Sample{
		IDPrefix: "evt_", Type: "transaction.completed",
		Body: `{"event_id":"{{id}}","event_type":"{{type}}","occurred_at":"{{time}}","notification_id":"ntf_1042",` +
			`"data":{"id":"txn_1042","status":"completed","customer_id":"ctm_77","subscription_id":"sub_9","currency_code":"USD","origin":"web",` +
			`"items":[{"price":{"id":"pri_monthly","product_id":"pro_team"},"quantity":1}],"details":{"totals":{"subtotal":"3800","tax":"400","total":"4200"}}}}`,
	}
}
