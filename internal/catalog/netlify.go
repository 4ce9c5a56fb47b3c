package catalog

import (
	"github.com/go-hookwell/hookwell/internal/remote"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineNetlify() []scheme.Def {
	return []scheme.Def{{
		Name: "netlify", Hooks: scheme.Hooks{Custom: remote.NewNetlify},
		Signature: "header.X-Webhook-Signature", Type: "header.X-Netlify-Event",
		Doc: scheme.Doc{
			Title: "Netlify", Summary: "Netlify deploy notifications",
			Setup:      "Choose a secret of 16 characters or more, and enter it as the notification's JWS secret token.",
			Signed:     "an HS256 JWT with the body's SHA-256",
			Collisions: "No. There is no dedupe key: the body's `id` identifies the deploy, not the event.",
			Retries:    "Yes. Netlify sends no event ID or signed time, so a resend is stored again.",
			Forwarding: "The body is unchanged, and the JWT is signed again with the same claims. It has no expiry.",
			Checked:    "third-party copies of Netlify's documentation of the signature, the source of Netlify's GoTrue, and third-party source code for the type header",
			Link:       "https://github.com/netlify/gotrue",
		},
		Sample: scheme.Sample{Type: "deploy_created", Body: `{"id":"{{id}}","name":"shop","state":"ready","branch":"main","context":"production","created_at":"{{time}}"}`},
	}}
}
