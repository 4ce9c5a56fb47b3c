package catalog

import (
	"net/http"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineSlack() []scheme.Def {
	return []scheme.Def{{
		Name:      "slack",
		Signature: "header.X-Slack-Signature", Format: "v0={sig}", Content: "v0:{ts}:{body}", Time: "header.X-Slack-Request-Timestamp",
		ID: "body.event_id", Type: "body.event.type|body.type|form.command",
		Hooks:         scheme.Hooks{Probe: handleSlackProbe, Handshake: handleSlackHandshake},
		Discriminator: []string{"type", "body.api_app_id", "body.team_id"},
		Doc: scheme.Doc{
			Title: "Slack", Summary: "Slack events, slash commands and interactions",
			Setup:       "Use the app's signing secret, not its verification token.",
			Handshake:   "The response to a signed `url_verification` echoes its challenge. An unsigned `ssl_check=1` gets 200.",
			Synchronous: "Menu options (`block_suggestion`), a modal's errors or updates, and anything that uses a `trigger_id`, which lasts 3 seconds. Other commands can respond later to their `response_url`.",
			Collisions:  "No. Two apps can receive one `event_id`, so the type, the app and the workspace must match too.",
			Retries:     "Not if a retry keeps `event_id`, which is unconfirmed. Commands and interactions have no ID, and are not known to be retried.",
		},
		Sample: newSlackSample(),
	}}
}

func handleSlackProbe(r *scheme.Request) *scheme.Response {
	if r.Method != http.MethodGet && !r.IsForm() {
		return nil
	}
	form, _ := r.Form()
	return respondOKIf(form.Get("ssl_check") == "1")
}

func handleSlackHandshake(r *scheme.Request) *scheme.Response {
	if r.JSON("type").Str != "url_verification" {
		return nil
	}
	return echoChallenge(r.JSON("challenge").Str)
}

func newSlackSample() scheme.Sample {
	return scheme.Sample{
		IDPrefix: "Ev", Type: "app_mention",
		Body: `{"team_id":"T0EXAMPLE","api_app_id":"A0EXAMPLE","type":"event_callback","event_id":"{{id}}","event_time":{{unix}},` +
			`"event":{"type":"{{type}}","user":"U0EXAMPLE","channel":"C0EXAMPLE","text":"<@U0BOT> where is order 1042?","ts":"{{unix}}.000100","event_ts":"{{unix}}.000100"},` +
			`"authorizations":[{"team_id":"T0EXAMPLE","user_id":"U0BOT","is_bot":true}]}`,
	}
}
