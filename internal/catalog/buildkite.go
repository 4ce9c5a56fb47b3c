package catalog

import "github.com/go-hookwell/hookwell/internal/scheme"

func defineBuildkite() []scheme.Def {
	buildkite := scheme.Def{
		Name: "buildkite", Mode: "signature",
		Signature: "header.X-Buildkite-Signature", Format: "timestamp={ts},signature={sig}", Separator: ",", Content: "{ts}.{body}",
		Type: "body.event|header.X-Buildkite-Event", Credentials: []string{"header.X-Buildkite-Token"},
		Doc: scheme.Doc{
			Title: "Buildkite", Summary: "Buildkite builds and jobs",
			Setup:      "Use the webhook's token, and choose to send it as a signature.",
			Collisions: "No: there is no ID, so only an exact copy of a signed request is a duplicate.",
			Retries:    "Yes, if it is signed again. No automatic retries are documented.",
		},
		Sample: scheme.Sample{Type: "build.finished", Body: `{"event":"{{type}}","build":{"id":"{{id}}"}}`, Header: map[string]string{"X-Buildkite-Event": "{{type}}"}},
	}
	buildkiteToken := deriveTokenMode(buildkite, "token", "header.X-Buildkite-Token", "Use the webhook's token. By default Buildkite sends the token itself.")
	buildkiteToken.Doc.Collisions = noKeyCollisions
	buildkiteToken.Doc.Retries = "Yes: every request is a new event. No automatic retries are documented."

	return []scheme.Def{buildkite, buildkiteToken}
}
