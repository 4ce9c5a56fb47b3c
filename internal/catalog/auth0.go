package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineAuth0() []scheme.Def {
	return []scheme.Def{{
		Name: "auth0", Algorithm: scheme.Token, Signature: "header.Authorization",
		Batch: scheme.Lines, ID: "item.log_id", Type: "item.data.type", MaxBody: 5 * mib,
		Discriminator: []string{"type"},
		Doc: scheme.Doc{
			Title: "Auth0", Summary: "Auth0 log streams, in any of their three formats",
			Setup:      authorizationSetup,
			Collisions: "No: `log_id` identifies one log entry, and the type must match too.",
			Retries:    "No: a resent entry keeps its `log_id`, in any batch. An entry without one is stored again.",
			Forwarding: batchForwarding,
		},
		Sample: scheme.Sample{NumericID: true, Type: "s", Body: `[{"log_id":"{{id}}","data":{"type":"{{type}}","date":"{{time}}"}}]`},
	}}
}
