package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineAirtable() []scheme.Def {
	return []scheme.Def{{
		Name:      "airtable",
		Signature: "header.X-Airtable-Content-MAC", Format: "hmac-sha256={sig}", Secret: scheme.Secret{Encoding: scheme.Base64},
		Doc: scheme.Doc{
			Title: "Airtable", Summary: "Changes in Airtable bases", Setup: "Use the `macSecretBase64` that creating the webhook returns.",
			Notes:      "A body is a notification without data. Fetch the changes from the webhook's payloads.",
			Checked:    "third-party quotations of Airtable's documentation for the signature, and that documentation for the body and response",
			Link:       "https://airtable.com/developers/web/api/webhooks-overview",
			Collisions: noKeyCollisions,
			Retries:    "Yes: a notification has no ID. A duplicate causes only one more fetch from the cursor.",
		},
		Sample: scheme.Sample{Body: `{"base":{"id":"app1042"},"webhook":{"id":"ach{{id}}"},"timestamp":"{{time}}"}`},
	}}
}
