package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineRevenueCat() []scheme.Def {
	return []scheme.Def{{
		Name: "revenuecat", Algorithm: scheme.Token, Signature: "header.Authorization",
		ID: "body.event.id", Type: "body.event.type",
		Discriminator: []string{"type", "body.event.app_id"},
		Doc: scheme.Doc{
			Title: "RevenueCat", Summary: "RevenueCat purchases and subscriptions",
			Setup:      authorizationSetup,
			Collisions: "No: the ID, the type and the app must all match.",
			Retries:    "No: a retry keeps `event.id`.",
		},
		Sample: scheme.Sample{Type: "INITIAL_PURCHASE", Body: `{"api_version":"1.0","event":{"id":"{{id}}","type":"{{type}}"}}`},
	}}
}
