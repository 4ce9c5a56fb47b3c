package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineReplicate() []scheme.Def {
	replicate := deriveDef(newStandardDef(), "replicate", "Replicate", "Replicate predictions and trainings",
		"Use the key that the API gives at `/v1/webhooks/default/secret`.")
	replicate.Type, replicate.MaxBody = "body.status", 10*mib // the body can embed input and output files
	replicate.Sample = scheme.Sample{IDPrefix: "msg_", Type: "succeeded", Body: `{"id":"p1042","status":"{{type}}"}`}
	replicate.Discriminator = []string{"type", "body.id"}
	replicate.Doc.Collisions = "No: each update has its own signed ID. The prediction's ID and status are compared too."
	replicate.Doc.Retries = "No: every attempt has the same ID (unconfirmed)."
	return []scheme.Def{replicate}
}
