package catalog

import (
	"github.com/go-hookwell/hookwell/internal/remote"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

func definePayPal() []scheme.Def {
	return []scheme.Def{{
		Name: "paypal", Algorithm: scheme.RSASHA256, Secret: scheme.Secret{Optional: true}, Hooks: scheme.Hooks{Custom: remote.NewPayPal},
		Signature: "header.Paypal-Transmission-Sig", Encoding: scheme.Base64, BodyUnsigned: true,
		Content:         "{header.Paypal-Transmission-Id}|{ts}|{option.webhook_id}|{crc32}",
		RequiredHeaders: map[string]string{"Paypal-Auth-Algo": "SHA256withRSA"},
		Time:            "header.Paypal-Transmission-Time", TimeUnit: scheme.RFC3339, MaxRetryAge: 4 * day,
		Options: []scheme.Option{{Name: "webhook_id", Required: true, Example: "8PT597110X687430L", Doc: "the webhook's ID, from the app's page in the developer dashboard"}},
		ID:      "body.id", Type: "body.event_type",
		Discriminator: []string{"type"},
		Doc: scheme.Doc{
			Title: "PayPal", Summary: "PayPal REST webhooks",
			Setup: "Set `webhook_id` to the webhook's ID." + fetchedKeysSetup,
			Notes: "The certificate is fetched over HTTPS from PayPal's API hosts. It must have PayPal's subject name and chain to a trusted root; revocation is not checked. " +
				"The signature covers only a CRC-32 of the body, so use the inbox, which rejects a captured signature with another body.",
			Collisions: "No. `id` is unique to an event, and the discriminator contains `event_type`.",
			Retries:    "No. A retry or a manual resend keeps `id`, and the transmission headers are not part of the key.",
			Forwarding: "Only PayPal has the signing key, so a URL destination needs its own `secret`, and the application verifies Standard Webhooks instead of calling PayPal's SDK. The body is unchanged.",
			Checked:    "the source of PayPal-Java-SDK and PayPal-Python-SDK", Link: "https://github.com/paypal/PayPal-Java-SDK",
		},
		Sample: scheme.Sample{
			IDPrefix: "WH-", Type: "PAYMENT.CAPTURE.COMPLETED",
			Body: `{"id":"{{id}}","event_version":"1.0","create_time":"{{time}}","resource_type":"capture","event_type":"{{type}}","summary":"Payment completed for $42.00 USD","resource":{"id":"3C679366HH908993F","status":"COMPLETED","amount":{"currency_code":"USD","value":"42.00"}}}`,
		},
	}}
}
