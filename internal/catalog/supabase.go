package catalog

import (
	"strings"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineSupabase() []scheme.Def {
	auth := deriveDef(newStandardDef(), "supabase", "Supabase", "Supabase Auth hooks and database webhooks",
		"Use the Auth hook's secret, with or without its leading `v1,`.")
	auth.Mode, auth.Type, auth.UnstableID = "auth", "", true // each attempt has a new ID
	decode := newWhsecDecoder("is not a hook's secret, which is v1,whsec_ and base64: for a database webhook, set the mode to database")
	auth.Secret.Decode = func(secret string) ([][]byte, error) { return decode(strings.TrimPrefix(secret, "v1,")) }
	auth.Success = *newJSONResponse(struct{}{})
	auth.Doc.Synchronous = "Hooks whose response has an effect, such as a custom access token or a sign-up decision. The inbox responds with `{}`, which is valid for the hooks that send an email or SMS."
	auth.Discriminator = nil
	auth.Doc.Collisions = "No: only an exact replay of one signed request is a duplicate."
	auth.Doc.Retries = "Yes: each of the 3 attempts has a new `Webhook-Id`, so each one that arrives is stored."
	auth.Sample = scheme.Sample{Body: `{"user":{"id":"{{id}}","email":"ada@example.com"}}`}

	database := deriveTokenMode(auth, "database", "header.Authorization", "Choose a secret and add it to the database webhook as its `Authorization` header.")
	database.ID, database.UnstableID, database.Type = "", false, "body.table+body.type"
	database.Success, database.Doc.Synchronous = scheme.Response{}, ""
	database.Doc.Collisions = noKeyCollisions
	database.Doc.Retries = "Not applicable: database webhooks are not retried (unconfirmed)."
	database.Sample = scheme.Sample{Type: "orders.INSERT", Body: `{"type":"{{action}}","table":"{{subject}}","schema":"public","record":{"id":"{{id}}"}}`}
	return []scheme.Def{auth, database}
}
