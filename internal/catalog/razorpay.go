package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineRazorpay() []scheme.Def {
	return []scheme.Def{{
		Name:      "razorpay",
		Signature: "header.X-Razorpay-Signature",
		ID:        "header.X-Razorpay-Event-Id", Type: "body.event",
		Discriminator: []string{"type", "body.account_id"},
		Doc: scheme.Doc{
			Title: "Razorpay", Summary: "Razorpay payments", Setup: "Choose a secret and enter it in the webhook's settings.",
			Notes:      "After a change of secret, retries of older events still use the old one. Keep both for a day.",
			Collisions: "No: each event has its own ID. The type and the account are compared too.",
			Retries:    "No: a retry keeps the ID.",
		},
		Sample: scheme.Sample{Type: "payment.captured", Body: `{"entity":"event","event":"{{type}}","payload":{"payment":{"entity":{"id":"pay_{{id}}"}}}}`},
	}}
}
