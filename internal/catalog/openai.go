package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineOpenAI() []scheme.Def {
	openai := deriveDef(newStandardDef(), "openai", "OpenAI", "OpenAI responses, batches and fine-tuning jobs", standardSetup)
	openai.Sample = scheme.Sample{IDPrefix: "wh_", Type: "response.completed",
		Body: `{"id":"evt_{{id}}","object":"event","created_at":{{unix}},"type":"{{type}}","data":{"id":"resp_1042"}}`}
	openai.Discriminator = []string{"type", "body.id"}
	openai.Doc.Collisions = "No: the type and the event's ID in the body are compared as well as the signed `Webhook-Id`."
	openai.Doc.Retries = "No: every attempt has the same `Webhook-Id` (unconfirmed)."
	return []scheme.Def{openai}
}
