package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func definePolar() []scheme.Def {
	polar := deriveDef(newStandardDef(), "polar", "Polar", "Polar orders, subscriptions and benefits",
		"Use the endpoint's complete secret. An older secret is the key as text and a newer one is base64-decoded; both keys are tried.")
	polar.Secret.Decode = decodePolarSecret
	polar.Sample.Type = "order.paid"
	polar.Doc.Collisions = "No: each event has its own signed ID."
	polar.Doc.Retries = "No: every attempt has the same ID."
	return []scheme.Def{polar}
}

// decodePolarSecret returns the text key first, so that it signs forwards: every Polar SDK accepts it.
func decodePolarSecret(secret string) ([][]byte, error) {
	keys, err := scheme.Secret{}.DecodeKeys(secret)
	if decoded, decodeErr := newStandardDef().Secret.DecodeKeys(secret); decodeErr == nil {
		keys = append(keys, decoded...)
	}
	return keys, err
}
