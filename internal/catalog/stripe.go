package catalog

import (
	"net/http"
	"strings"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineStripe() []scheme.Def {
	return []scheme.Def{{
		Name:      "stripe",
		Signature: "header.Stripe-Signature", Format: "t={ts},v1={sig}", Separator: ",", MultiSignature: scheme.InList,
		Content: "{ts}.{body}", Secret: scheme.Secret{Prefix: "whsec_"},
		ID: "body.id", Type: "body.type", Success: scheme.Response{Status: http.StatusNoContent},
		Hooks:         scheme.Hooks{Discriminate: discriminateStripeEvent},
		Discriminator: []string{"type", "body.account"},
		Doc: scheme.Doc{
			Title: "Stripe", Summary: "Stripe, and senders that use its signature format",
			Setup:      "Use the endpoint's signing secret, including its `whsec_` prefix. Each endpoint and `stripe listen` has its own.",
			Notes:      "If another sender has its event ID in a field other than `id`, set the source's `id` to that field.",
			Link:       "https://github.com/stripe/stripe-go",
			Collisions: "No: the type and the connected account are compared too, because test events share `evt_00000000000000`. An ID without `evt_` may be an object's, so the whole body is compared.",
			Retries:    "Not from Stripe, whose retries keep the ID and type (unconfirmed). A retry with an ID without `evt_` is stored again if its body changed.",
		},
		Sample: scheme.Sample{
			IDPrefix: "evt_", Type: "invoice.paid",
			Body: `{"id":"{{id}}","object":"event","api_version":"2026-05-27.dahlia","created":{{unix}},"data":{"object":{"id":"in_1042","object":"invoice","amount_due":4200,"amount_paid":4200,"currency":"usd","customer":"cus_77","status":"paid"}},"livemode":false,"pending_webhooks":1,"type":"{{type}}"}`,
		},
	}}
}

// discriminateStripeEvent returns the body's digest if id may be an object's ID. Stripe's
// own events are exempt, because pending_webhooks changes between their retries.
func discriminateStripeEvent(r *scheme.Request, id, _ string) []string {
	if strings.HasPrefix(id, "evt_") {
		return nil
	}
	return []string{r.BodyDigest()}
}
