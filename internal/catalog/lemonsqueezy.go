package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineLemonSqueezy() []scheme.Def {
	return []scheme.Def{{
		Name:      "lemonsqueezy",
		Signature: "header.X-Signature", Secret: scheme.Secret{Min: 6},
		Type: "body.meta.event_name",
		Doc: scheme.Doc{
			Title: "Lemon Squeezy", Summary: "Lemon Squeezy orders and subscriptions", Setup: "Choose a signing secret. Six characters are accepted; use 32.",
			Collisions: noKeyCollisions,
			Retries:    "Yes: `data.id` identifies the object and there is no event ID (unconfirmed), so each retry that arrives is stored.",
		},
		Sample: scheme.Sample{Type: "order_created", Body: `{"meta":{"event_name":"{{type}}"},"data":{"type":"orders","id":"{{id}}"}}`},
	}}
}
