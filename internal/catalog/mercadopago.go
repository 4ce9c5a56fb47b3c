package catalog

import (
	"crypto/rand"
	"slices"
	"strings"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineMercadoPago() []scheme.Def {
	return []scheme.Def{{
		Name:      "mercadopago",
		Signature: "header.X-Signature", Format: "ts={ts},v1={sig}", Separator: ",", BodyUnsigned: true,
		// Its SDKs disagree on the unit, and by default set no tolerance.
		TimeUnit: scheme.SecondsOrMillis, MaxRetryAge: scheme.Forever,
		Type:  "body.action|body.type",
		Hooks: scheme.Hooks{Parts: buildMercadoPagoParts, Prepare: prepareMercadoPagoRequest, Check: checkMercadoPagoBody},
		Doc: scheme.Doc{
			Title: "Mercado Pago", Summary: "Mercado Pago payments and orders",
			Setup:      "Use the application's secret signature. A proxy must pass `X-Request-Id` on unchanged.",
			Signed:     "the query's `data.id`, `X-Request-Id` and the time, and none of the body",
			Notes:      "Fetch the object that `data.id` identifies, and trust nothing else in the body. QR and IPN notifications are unsigned, and are rejected.",
			Link:       "https://github.com/mercadopago/sdk-go",
			Collisions: "No: only a request with the same signed text and body is a duplicate. The body's `id` is unsigned, so it is not a key.",
			Retries:    "Yes, if it has a new `X-Request-Id` or timestamp, which is unconfirmed.",
			Forwarding: "`X-Request-Id` is new on each attempt, and `data.id` is added to the query if only the body has it.",
		},
		Sample: scheme.Sample{NumericID: true, Type: "payment.updated", Body: `{"type":"{{subject}}","action":"{{type}}","data":{"id":"{{id}}"}}`},
	}}
}

// buildMercadoPagoParts tries data.id in lower case, as documented, and unchanged, as the SDKs do.
func buildMercadoPagoParts(r *scheme.Request) ([]scheme.Part, error) {
	id := r.Params().Get("data.id")
	if len(r.Params()["data.id"]) > 1 || strings.Contains(id, ";") {
		return nil, newMalformedError("query parameter data.id is repeated or contains a semicolon")
	}
	// The first message is the input of the seal key, so it must be case-insensitive.
	// A forward signs the unchanged ID, which is what the SDKs verify.
	ids := removeDuplicates(strings.ToLower(id), id)
	if signing := r.Key != nil; signing {
		slices.Reverse(ids)
	}
	var messages [][]byte
	for _, id := range ids {
		var text []byte
		for _, pair := range [][2]string{{"id", id}, {"request-id", r.Header.Get("X-Request-Id")}, {"ts", r.Timestamp}} {
			if pair[1] != "" {
				text = append(text, pair[0]+":"+pair[1]+";"...)
			}
		}
		messages = append(messages, text)
	}
	return newSinglePart(messages...), nil
}

func prepareMercadoPagoRequest(r *scheme.Request) error {
	r.Header.Set("X-Request-Id", rand.Text())
	if id := scheme.FormatLiteral(r.JSON("data.id")); id != "" && !r.Params().Has("data.id") {
		r.SetParam("data.id", id)
	}
	return nil
}

// checkMercadoPagoBody requires the unsigned body's data.id to equal the signed one.
func checkMercadoPagoBody(r *scheme.Request) error {
	signedID := r.Params().Get("data.id")
	bodyID, isUnique := lookupUniqueText(r.JSON("@this"), "data.id")
	if signedID != "" && (!isUnique || bodyID != "" && !strings.EqualFold(signedID, bodyID)) {
		return scheme.NewFailure(scheme.SignatureMismatch, "the signature is valid, but data.id in the body differs from data.id in the query")
	}
	return nil
}
