package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineCalCom() []scheme.Def {
	return []scheme.Def{{
		Name:      "calcom",
		Signature: "header.X-Cal-Signature-256",
		Type:      "body.triggerEvent",
		Doc: scheme.Doc{
			Title: "Cal.com", Summary: "Cal.com bookings", Setup: "Choose a secret and enter it in the webhook's settings.",
			Collisions: noKeyCollisions,
			Retries:    "Yes, if Cal.com retries (unconfirmed): `payload.uid` identifies the booking, and there is no event ID.",
		},
		Sample: scheme.Sample{Type: "BOOKING_CREATED", Body: `{"triggerEvent":"{{type}}","createdAt":"{{time}}","payload":{"uid":"{{id}}"}}`},
	}}
}
