package catalog

import (
	"net/http"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineDropbox() []scheme.Def {
	return []scheme.Def{{
		Name:      "dropbox",
		Signature: "header.X-Dropbox-Signature", Secret: scheme.Secret{Min: 15},
		Hooks: scheme.Hooks{Probe: newEchoParamProbe(http.MethodGet, "challenge")},
		Doc: scheme.Doc{
			Title: "Dropbox", Summary: "Changes in Dropbox accounts", Setup: "Use the app secret.",
			Handshake:  "The response to a GET is its `challenge`.",
			Notes:      "A body only lists the accounts that changed, so different changes have identical bodies. Do not set `dedupe_body`.",
			Collisions: noKeyCollisions,
			Retries:    "Yes: a retry cannot be distinguished from the next change.",
		},
		Sample: scheme.Sample{Body: `{"list_folder":{"accounts":["dbid:{{id}}"]}}`},
	}}
}
