package catalog

import (
	"net/http"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineNotion() []scheme.Def {
	return []scheme.Def{{
		Name:      "notion",
		Signature: "header.X-Notion-Signature", Format: "sha256={sig}", Secret: scheme.Secret{Prefix: "secret_"},
		ID: "body.id", Type: "body.type",
		Options:       []scheme.Option{{Name: "log_token", Example: "true", Doc: "`true` writes an offered verification token to the log; set it only while subscribing"}},
		Hooks:         scheme.Hooks{Probe: handleNotionProbe},
		Discriminator: []string{"type", "body.subscription_id", "body.workspace_id"},
		Doc: scheme.Doc{
			Title: "Notion", Summary: "Notion pages, databases and comments",
			Setup:      "The secret is the verification token, which Notion posts when you subscribe. Start with a random secret and `log_token`, subscribe, and paste the logged token into Notion. Once Notion accepts it, make it the secret and remove the option.",
			Handshake:  "A POST with a `verification_token` gets 200. It is unauthenticated, so the token is never used as the secret automatically.",
			Collisions: "No: the type, subscription and workspace are compared as well as the ID.",
			Retries:    "No: a retry keeps the ID, and `attempt_number` is ignored.",
		},
		Sample: scheme.Sample{Type: "page.created"},
	}}
}

func handleNotionProbe(r *scheme.Request) *scheme.Response {
	if r.Method != http.MethodPost || len(r.Body) > maxChallengeBytes {
		return nil
	}
	switch token := r.JSON("verification_token").Str; {
	case token == "":
		return nil
	case !challengeTokenPattern.MatchString(token):
		return rejectChallenge()
	case r.Option("log_token") == "true":
		return &scheme.Response{Notice: "paste this verification token into Notion, and make it the secret only if Notion accepts it: " + token}
	}
	return &scheme.Response{Notice: "received a verification token: to see it, set the option log_token to true and have Notion resend it"}
}
