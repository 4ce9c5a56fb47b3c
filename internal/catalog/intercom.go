package catalog

import (
	"net/http"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineIntercom() []scheme.Def {
	return []scheme.Def{{
		Name: "intercom", Algorithm: scheme.HMACSHA1,
		Signature: "header.X-Hub-Signature", Format: "sha1={sig}",
		ID: "body.id", Type: "body.topic",
		Hooks:         scheme.Hooks{Probe: newReachabilityProbe(http.MethodHead)},
		Discriminator: []string{"type", "body.app_id"},
		Doc: scheme.Doc{
			Title: "Intercom", Summary: "Intercom conversations and contacts", Setup: "Use the app's client secret.", Handshake: headProbeDoc,
			Collisions: "No: each notification has its own ID (unconfirmed). The topic and the workspace are compared too.",
			Retries:    "No: a retry keeps the ID (unconfirmed), and `delivery_attempts` is ignored. A `ping` has no ID and is always stored.",
		},
		Sample: scheme.Sample{IDPrefix: "notif_", Type: "conversation.user.created", Body: `{"type":"notification_event","id":"{{id}}","topic":"{{type}}"}`},
	}}
}
