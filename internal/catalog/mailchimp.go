package catalog

import (
	"net/http"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineMailchimp() []scheme.Def {
	return []scheme.Def{{
		Name: "mailchimp", Algorithm: scheme.Token, Signature: "query.secret",
		ID: "form.data[id]", Type: "form.type", IDAdded: true, Discriminator: []string{"body"},
		Hooks: scheme.Hooks{Probe: newReachabilityProbe(http.MethodGet, http.MethodHead), Describe: describeMailchimpEvent},
		Doc: scheme.Doc{
			Title: "Mailchimp", Summary: "Mailchimp Marketing audiences",
			Setup:      "Choose a secret and add it to the callback URL as `?secret=`.",
			Handshake:  "A GET or HEAD gets 200.",
			Link:       "https://mailchimp.com/developer/marketing/guides/sync-audience-data-webhooks/",
			Collisions: "Only if two events have the same body, including the second in `fired_at`. `data[id]` alone identifies a member or campaign.",
			Retries:    "Not if a retry has the same body, which is unconfirmed. An event without `data[id]`, such as `cleaned`, is stored again.",
		},
		Sample: scheme.Sample{Type: "subscribe", ContentType: scheme.FormType, Body: "type={{type}}&fired_at=2026-01-15+09%3A30%3A00&data%5Bid%5D={{id}}&data%5Bemail%5D=ada%40example.com"},
	}}
}

// describeMailchimpEvent clears the ID if fired_at is absent: two events could then have equal bodies.
func describeMailchimpEvent(r *scheme.Request, id, eventType string) (string, string) {
	if form, _ := r.Form(); form.Get("fired_at") == "" {
		id = ""
	}
	return id, eventType
}
