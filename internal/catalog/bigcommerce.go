package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineBigCommerce() []scheme.Def {
	bigcommerce := deriveDef(newStandardDef(), "bigcommerce", "BigCommerce", "BigCommerce stores", "Use the app's client secret.")
	bigcommerce.Mode, bigcommerce.Secret, bigcommerce.Type = "signature", scheme.Secret{}, "body.scope"
	bigcommerce.Sample = scheme.Sample{Type: "store/order/created", Body: `{"scope":"{{type}}","data":{"type":"order","id":1042}}`}
	bigcommerce.Discriminator = []string{"type", "body.producer", "body.hash"}
	bigcommerce.Doc.Collisions = "No: the scope, the store and the body's `hash` are compared as well as the signed ID. `hash` alone repeats for different events."
	bigcommerce.Doc.Retries = "Possibly: it is unconfirmed that every attempt has the same `Webhook-Id`."
	bigcommerceToken := deriveTokenMode(bigcommerce, "token", "header.Authorization",
		"Choose a secret and give it as `Authorization` in the webhook's `headers`.")
	bigcommerceToken.Discriminator = nil
	bigcommerceToken.Doc.Collisions = "No, provided that each `Webhook-Id` is unique (unconfirmed). A request without that header is always stored."
	bigcommerceToken.Doc.Retries = "Yes, if the request has no `Webhook-Id`. It is unconfirmed that every attempt has the same one."
	return []scheme.Def{bigcommerce, bigcommerceToken}
}
