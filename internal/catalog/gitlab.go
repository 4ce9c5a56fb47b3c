package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineGitLab() []scheme.Def {
	signature := deriveDef(newStandardDef(), "gitlab", "GitLab", "GitLab projects and groups",
		"Use the webhook's signing token, which starts with `whsec_`. For a secret token, use mode `token`.")
	signature.Mode, signature.Type, signature.MaxBody = "signature", "header.X-Gitlab-Event|body.object_kind", 25*mib
	signature.Credentials = []string{"header.X-Gitlab-Token"}
	signature.Secret.Decode = newWhsecDecoder("is not a signing token, which is whsec_ and base64: for a secret token, set the mode to token")
	signature.Doc.Notes = "GitLab does not retry a failed delivery. Resend it from the webhook's recent events."
	signature.Discriminator = []string{"body.object_kind", "body.project.id"}
	signature.Doc.Collisions = "No: GitLab generates a random ID for each event and webhook. The object kind and the project are compared too."
	signature.Doc.Retries = "No: a resend has the same ID."
	signature.Doc.Forwarding = "`X-Gitlab-Token` is not stored, so a forward has only the signature."
	signature.Sample = newGitLabSample()

	token := deriveTokenMode(signature, "token", "header.X-Gitlab-Token", "Choose a secret and enter it as the webhook's secret token.")
	token.ID = "header.Idempotency-Key" // X-Gitlab-Event-UUID is shared by the events of recursive webhooks
	token.Doc.Forwarding = ""
	token.Discriminator = nil
	token.Doc.Collisions = "No: GitLab generates a random `Idempotency-Key` for each event and webhook."
	token.Doc.Retries = "Only on versions that send no `Idempotency-Key` (before 17.4, unconfirmed). Otherwise a resend has the same key."
	return []scheme.Def{signature, token}
}

func newGitLabSample() scheme.Sample {
	const commit = `"8d1f0c4be2a97365d04c7b1e5f3a92c6d7e80b14"`
	return scheme.Sample{
		Type: "Push Hook",
		Body: `{"object_kind":"push","event_name":"push","ref":"refs/heads/main","before":"2c9e71a05b3d48f6a1e07c52d9b4f8360e1a7d95","after":` + commit + `,"checkout_sha":` + commit +
			`,"user_username":"example","project_id":1042,"project":{"id":1042,"name":"shop","path_with_namespace":"example/shop","default_branch":"main"},` +
			`"commits":[{"id":` + commit + `,"message":"Sample {{id}}","timestamp":"{{time}}","added":[],"modified":["README.md"],"removed":[]}],"total_commits_count":1}`,
	}
}
