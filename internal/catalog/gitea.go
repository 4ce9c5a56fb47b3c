package catalog

import (
	"bytes"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineGitea() []scheme.Def {
	return []scheme.Def{{
		Name:      "gitea",
		Signature: "header.X-Gitea-Signature",
		ID:        "header.X-Gitea-Delivery", Type: "header.X-Gitea-Event", MaxBody: 25 * mib,
		Hooks:         scheme.Hooks{Parts: buildGiteaParts},
		Discriminator: []string{"body"},
		Doc: scheme.Doc{
			Title: "Gitea", Summary: "Gitea repositories and organizations",
			Setup:      "Choose a secret and enter it in the webhook's settings. Use POST, with either content type.",
			Signed:     "the body or, for a form, its decoded `payload`",
			Collisions: "No: each delivery has its own UUID, and the body must match too.",
			Retries:    "Gitea does not retry a failed delivery. A replay from the webhook's recent deliveries is stored as a new event if it has a new UUID.",
		},
		Sample: scheme.Sample{Type: "push", Body: `{"ref":"refs/heads/main","after":"{{id}}"}`},
	}}
}

func buildGiteaParts(r *scheme.Request) ([]scheme.Part, error) {
	if !r.IsForm() || !bytes.HasPrefix(r.Body, []byte("payload=")) {
		return newSinglePart(r.Body), nil
	}
	form, err := parseExactForm(r, "payload")
	return newSinglePart([]byte(form.Get("payload"))), err
}
