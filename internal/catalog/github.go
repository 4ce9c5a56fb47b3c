package catalog

import (
	"net/http"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineGitHub() []scheme.Def {
	return []scheme.Def{{
		Name:      "github",
		Signature: "header.X-Hub-Signature-256", Format: "sha256={sig}",
		ID: "header.X-GitHub-Delivery", Type: "header.X-GitHub-Event",
		// Each of these bodies contains a commit, or the ID and time of a change. Check events are
		// excluded: a second click on "re-run" can send the same bytes.
		UniqueBodies: []string{
			"push", "release", "deployment", "deployment_status", "pull_request", "pull_request_review",
			"pull_request_review_comment", "issues", "issue_comment", "commit_comment", "discussion",
			"discussion_comment", "status", "workflow_run", "workflow_job",
			"package", "registry_package", "page_build", "fork",
		},
		MaxBody: 25 * mib, Success: scheme.Response{Status: http.StatusNoContent},
		Hooks:         scheme.Hooks{Prepare: updateHubSHA1Signature},
		Discriminator: []string{"body"},
		Doc: scheme.Doc{
			Title: "GitHub", Summary: "GitHub repositories, organisations and apps",
			Setup:      "Choose a secret of 16 characters or more and enter it in the webhook's settings. Either content type works.",
			Notes:      "GitHub does not retry a failed delivery. Redeliver it from the webhook's Recent Deliveries.",
			Link:       "https://github.com/github/docs/tree/main/content/webhooks",
			Collisions: "Two apps or webhooks receive one event under the same ID. The body is compared too, so both are stored unless their bodies are identical.",
			Retries:    "No: a redelivery has the same ID and, unconfirmed, the same body.",
		},
		Sample: scheme.Sample{
			Type: "push",
			Body: `{"ref":"refs/heads/main","before":"6113728f27ae82c7b1a177c8d03f9e96e0adf246","after":"59b20b8d5c6ff8d09518454d4dd8b7b30f095ab5","created":false,"deleted":false,"forced":false,"repository":{"id":1042,"name":"shop","full_name":"example/shop","default_branch":"main"},"pusher":{"name":"example"},"head_commit":{"id":"59b20b8d5c6ff8d09518454d4dd8b7b30f095ab5","message":"Sample {{id}}","timestamp":"{{time}}"}}`,
		},
	}}
}
