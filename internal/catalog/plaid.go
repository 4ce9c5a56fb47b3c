package catalog

import (
	"github.com/go-hookwell/hookwell/internal/remote"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

func definePlaid() []scheme.Def {
	return []scheme.Def{{
		Name: "plaid", Algorithm: scheme.ECDSASHA256, Secret: scheme.Secret{Optional: true}, Hooks: scheme.Hooks{Custom: remote.NewPlaid},
		Signature: "header.Plaid-Verification", Credentials: []string{"query.token"},
		Options: []scheme.Option{
			{Name: "url_token", Required: true, Secret: true, Example: "an-unguessable-value", Doc: "16 characters or more of your choice, which the webhook's URL contains as ?token="},
			{Name: "client_id", Doc: "the API client ID, with which keys are fetched"},
			{Name: "api_secret", Secret: true, Doc: "the API secret, with which keys are fetched"},
			{Name: "environment", Example: "production", Doc: "production (the default) or sandbox"},
		},
		Type: "body.webhook_type+body.webhook_code",
		Doc: scheme.Doc{
			Title: "Plaid", Summary: "Plaid webhooks",
			Setup:      "Set `client_id` and `api_secret`. Choose a `url_token`, and register the URL with `?token=` and that value." + fetchedKeysSetup,
			Signed:     "an ES256 JWT with the body's SHA-256 and the time, verified with a key from Plaid's API",
			Notes:      "Plaid's signature does not identify the customer, so only the token in the URL rejects other customers' webhooks.",
			Collisions: "Plaid sends no event ID, so the key is the body and the signed time. Two notifications share it only if their bodies are identical and were signed in the same second.",
			Retries:    "Yes. A retry with a new signed time is stored again, because different events can have identical bodies.",
			Forwarding: "Only Plaid has the signing key, so a URL destination needs its own `secret`, and the application verifies Standard Webhooks instead of Plaid's JWT. The body is unchanged, and the `token` query parameter is not forwarded.",
			Checked:    "the provider's documentation", Link: "https://plaid.com/docs/api/webhooks/webhook-verification/",
		},
		Sample: scheme.Sample{
			Type: "TRANSACTIONS.SYNC_UPDATES_AVAILABLE",
			Body: `{"webhook_type":"{{subject}}","webhook_code":"{{action}}","item_id":"{{id}}","initial_update_complete":true,"historical_update_complete":false,"environment":"{{option.environment}}"}`,
		},
	}}
}
