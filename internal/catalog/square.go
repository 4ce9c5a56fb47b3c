package catalog

import (
	"crypto/hmac"
	"crypto/sha1"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineSquare() []scheme.Def {
	return []scheme.Def{{
		Name:      "square",
		Signature: "header.X-Square-HmacSha256-Signature", Encoding: scheme.Base64, Content: "{url}{body}",
		ID: "body.event_id", Type: "body.type",
		Hooks:         scheme.Hooks{Check: checkQueryBoundary, Prepare: refreshSquareLegacySignature},
		Discriminator: []string{"type", "body.merchant_id"},
		Doc: scheme.Doc{
			Title: "Square", Summary: "Square payments, orders and customers",
			Setup:      "Use the subscription's signature key.",
			Collisions: "No: the ID, the type and the merchant must all match.",
			Retries:    "Not if a retry keeps `event_id`, which is unconfirmed.",
			Forwarding: "The SHA-1 `X-Square-Signature` is computed again too, if the request had it.",
		},
		Sample: newSquareSample(),
	}}
}

func newSquareSample() scheme.Sample {
	return scheme.Sample{
		Type: "payment.updated",
		Body: `{"merchant_id":"MEXAMPLE","type":"{{type}}","event_id":"{{id}}","created_at":"{{time}}","data":{"type":"payment","id":"pay1042",` +
			`"object":{"payment":{"id":"pay1042","order_id":"order1042","location_id":"LEXAMPLE","status":"COMPLETED","source_type":"CARD","amount_money":{"amount":4200,"currency":"USD"},"version":2}}}}`,
	}
}

// refreshSquareLegacySignature recomputes the HMAC-SHA1 signature, which covers the URL too.
func refreshSquareLegacySignature(r *scheme.Request) error {
	const header = "X-Square-Signature"
	if r.Header.Get(header) == "" {
		return nil
	}
	content, err := r.Content()
	if err != nil {
		return err
	}
	mac := hmac.New(sha1.New, r.Key.Bytes)
	mac.Write(content)
	r.Header.Set(header, scheme.Base64.Encode(mac.Sum(nil)))
	return nil
}
