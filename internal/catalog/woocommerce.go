package catalog

import (
	"html"
	"net/http"
	"regexp"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineWooCommerce() []scheme.Def {
	return []scheme.Def{{
		Name:      "woocommerce",
		Signature: "header.X-WC-Webhook-Signature", Encoding: scheme.Base64, Secret: scheme.Secret{Decode: decodeWooCommerceSecret},
		// The delivery ID is a hash of the current second, which different events share.
		Type:  "header.X-WC-Webhook-Topic",
		Hooks: scheme.Hooks{Probe: handleWooCommerceProbe},
		Doc: scheme.Doc{
			Title: "WooCommerce", Summary: "WooCommerce stores", Setup: "Choose a secret and enter it in the webhook's settings.",
			Handshake:  "The unsigned ping `webhook_id=N` gets 200.",
			Collisions: noKeyCollisions + " `X-WC-Webhook-Delivery-ID` is not used, because the events of one second share it.",
			Retries:    "Not applicable: WooCommerce does not retry a failed delivery.",
		},
		Sample: scheme.Sample{NumericID: true, Type: "order.created", Body: `{"id":1042,"number":"{{id}}","status":"processing"}`},
	}}
}

// decodeWooCommerceSecret also tries the secret with its HTML entities decoded, as WooCommerce does before it signs.
func decodeWooCommerceSecret(secret string) ([][]byte, error) {
	keys, err := scheme.Secret{}.DecodeKeys(secret)
	if decoded := html.UnescapeString(secret); decoded != secret {
		keys = append(keys, []byte(decoded))
	}
	return keys, err
}

var woocommercePingPattern = regexp.MustCompile(`^webhook_id=[0-9]{1,20}$`)

func handleWooCommerceProbe(r *scheme.Request) *scheme.Response {
	return respondOKIf(r.Method == http.MethodPost && woocommercePingPattern.Match(r.Body))
}
