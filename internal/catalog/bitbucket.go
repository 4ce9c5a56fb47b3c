package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineBitbucket() []scheme.Def {
	return []scheme.Def{{
		Name:      "bitbucket",
		Signature: "header.X-Hub-Signature", Format: "sha256={sig}",
		ID: "header.X-Request-UUID|header.X-Request-Id", Type: "header.X-Event-Key", MaxBody: 25 * mib,
		Discriminator: []string{"body"},
		Doc: scheme.Doc{
			Title: "Bitbucket", Summary: "Bitbucket Cloud and Data Center",
			Setup:      "Choose a secret and enter it in the webhook's settings.",
			Checked:    "Atlassian's documentation of Cloud's ID and type headers, and third-party copies of its documentation of the signature and of Data Center",
			Link:       "https://support.atlassian.com/bitbucket-cloud/docs/event-payloads",
			Collisions: "No: the request ID and the body must both match.",
			Retries:    "Possibly: it is unconfirmed that a retry keeps its request ID and body. One that changes either is stored as a new event.",
		},
		Sample: scheme.Sample{Type: "repo:push", Body: `{"repository":{"full_name":"example/shop"},"push":{"changes":[{"new":{"name":"{{id}}"}}]}}`},
	}}
}
