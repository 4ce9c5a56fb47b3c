package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineMollie() []scheme.Def {
	mollie := scheme.Def{
		Name: "mollie", Mode: "signature",
		Signature: "header.X-Mollie-Signature", Format: "sha256={sig}", Separator: ",", MultiSignature: scheme.InRepeatedHeader,
		ID: "body.id", Type: "body.type",
		Discriminator: []string{"type", "body.entityId"},
		Doc: scheme.Doc{
			Title: "Mollie", Summary: "Mollie payments", Setup: "Use the secret of a next-generation webhook.",
			Collisions: "No: each event has its own ID. The type and the entity are compared too.",
			Retries:    "No: a retry keeps the ID (unconfirmed).",
		},
		Sample: scheme.Sample{IDPrefix: "event_", Type: "payment-link.paid"},
	}
	mollieClassic := deriveTokenMode(mollie, "classic", "query.token", "Choose a secret and add it to each payment's `webhookUrl` as `?token=`.")
	mollieClassic.ID, mollieClassic.Type = "", ""
	mollieClassic.Doc.Notes = "The body contains only a payment ID. Fetch the payment to get its status."
	mollieClassic.Discriminator = nil
	mollieClassic.Doc.Collisions = noKeyCollisions + " Do not set `dedupe_body`: every status change of a payment has the same body."
	mollieClassic.Doc.Retries = "Yes: a retry cannot be distinguished from the next status change."
	mollieClassic.Sample = scheme.Sample{ContentType: scheme.FormType, Body: "id=tr_{{id}}"}

	return []scheme.Def{mollie, mollieClassic}
}
