package catalog

import (
	"errors"
	"net/http"
	"strings"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineStandard() []scheme.Def {
	noContent := scheme.Response{Status: http.StatusNoContent}

	symmetric := newStandardDef()
	symmetric.Mode, symmetric.Success = "hmac", noContent
	symmetric.Doc = scheme.Doc{
		Title: "Standard Webhooks", Summary: "Any sender that follows the Standard Webhooks specification",
		Setup:      "Use the sender's signing secret, which starts with `whsec_`.",
		Link:       "https://github.com/standard-webhooks/standard-webhooks",
		Collisions: "No: the specification requires a unique ID for each message. If a sender reuses an ID for another type, both events are stored.",
		Retries:    "No: the specification requires the same ID on every attempt.",
	}
	asymmetric := symmetric
	asymmetric.Mode, asymmetric.Algorithm, asymmetric.Format = "ed25519", scheme.Ed25519, "v1a,{sig}"
	asymmetric.Secret = scheme.Secret{Prefix: "whpk_", Encoding: scheme.Base64}
	asymmetric.Doc.Setup = "Use the sender's public key, which starts with `whpk_`."

	return []scheme.Def{symmetric, asymmetric}
}

const standardSetup = "Use the endpoint's signing secret, which starts with `whsec_`."

// newStandardDef returns the Standard Webhooks definition that other schemes derive from.
func newStandardDef() scheme.Def {
	return scheme.Def{
		Name:      "standard",
		Signature: "header.Webhook-Signature", Format: "v1,{sig}", Separator: " ", MultiSignature: scheme.InList,
		Encoding: scheme.Base64, Content: "{id}.{ts}.{body}", Time: "header.Webhook-Timestamp",
		Secret: scheme.Secret{Prefix: "whsec_", Encoding: scheme.Base64, Min: 24},
		ID:     "header.Webhook-Id", Type: "body.type", Discriminator: []string{"type"},
		Sample: scheme.Sample{
			IDPrefix: "msg_", Type: "invoice.paid",
			Body: `{"type":"{{type}}","timestamp":"{{time}}","data":{"id":"inv_1042","customer":"cus_77","amount":4200,"currency":"usd"}}`,
		},
	}
}

// deriveDef returns a copy of d, with a new name and Doc, for a sender that uses the same signature format.
func deriveDef(d scheme.Def, name, title, summary, setup string) scheme.Def {
	d.Name, d.Doc = name, scheme.Doc{Title: title, Summary: summary, Setup: setup}
	return d
}

// newWhsecDecoder decodes a Standard Webhooks secret, and returns errorMessage if the secret is malformed.
// It requires the prefix, because a token meant for the scheme's other mode can also be valid base64.
func newWhsecDecoder(errorMessage string) func(string) ([][]byte, error) {
	return func(secret string) ([][]byte, error) {
		keys, err := newStandardDef().Secret.DecodeKeys(secret)
		if err != nil || !strings.HasPrefix(secret, "whsec_") {
			return nil, errors.New(errorMessage)
		}
		return keys, nil
	}
}
