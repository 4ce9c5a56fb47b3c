package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func definePaystack() []scheme.Def {
	return []scheme.Def{{
		Name: "paystack", Algorithm: scheme.HMACSHA512,
		Signature: "header.X-Paystack-Signature", Secret: scheme.Secret{Prefix: "sk_test_"},
		ID: "body.data.reference", IDAdded: true, Type: "body.event", Identity: []string{"type"},
		Hooks:         scheme.Hooks{Describe: describePaystackEvent},
		Discriminator: []string{"body"},
		Doc: scheme.Doc{
			Title: "Paystack", Summary: "Paystack payments", Setup: "Use the account's secret API key, which starts with `sk_`.",
			Collisions: "No: a reference is the ID only for `charge.success` and `transfer.success`, which occur once for each reference. The body is compared too.",
			Retries:    "Yes, for every other type. It is unconfirmed that retries have identical bodies.",
		},
		Sample: scheme.Sample{Type: "charge.success", Body: `{"event":"{{type}}","data":{"reference":"{{id}}"}}`},
	}}
}

// describePaystackEvent clears the ID unless eventType occurs once for each reference.
func describePaystackEvent(_ *scheme.Request, id, eventType string) (string, string) {
	switch eventType {
	case "charge.success", "transfer.success": // a failed transfer can be retried under its reference
		return id, eventType
	}
	return "", eventType
}
