package catalog

import (
	"time"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineZoom() []scheme.Def {
	return []scheme.Def{{
		Name:      "zoom",
		Signature: "header.X-Zm-Signature", Format: "v0={sig}", Content: "v0:{ts}:{body}",
		Time: "header.X-Zm-Request-Timestamp", TimeUnit: scheme.SecondsOrMillis, MaxRetryAge: 2 * time.Hour,
		ID: "body.payload.object.uuid|body.payload.object.id|body.event_ts", Type: "body.event", IDAdded: true, Discriminator: []string{"body"},
		Hooks: scheme.Hooks{Handshake: handleZoomHandshake, Describe: requireEventTime("event_ts")},
		Doc: scheme.Doc{
			Title: "Zoom", Summary: "Zoom meetings, recordings and users",
			Setup:      "Use the app's secret token.",
			Handshake:  "A signed `endpoint.url_validation` gets its token's signature. A token that could be the signed text of an event gets 400.",
			Collisions: "No. The ID is that of the meeting or other object, or else `event_ts`, so the body, which contains `event_ts` in milliseconds, must match too.",
			Retries:    bodyRetries,
		},
		Sample: newZoomSample(),
	}}
}

func handleZoomHandshake(r *scheme.Request) *scheme.Response {
	if r.JSON("event").Str != "endpoint.url_validation" {
		return nil
	}
	token := r.JSON("payload.plainToken").Str
	if !challengeTokenPattern.MatchString(token) {
		return rejectChallenge()
	}
	return newJSONResponse(map[string]string{"plainToken": token, "encryptedToken": scheme.Hex.Encode(r.MAC([]byte(token)))})
}

func newZoomSample() scheme.Sample {
	return scheme.Sample{
		Type: "meeting.started",
		Body: `{"event":"{{type}}","event_ts":{{unix}}000,"payload":{"account_id":"example","object":{"id":"81042000077","uuid":"{{id}}","host_id":"host77",` +
			`"topic":"Weekly planning","type":2,"start_time":"{{time}}","duration":30,"timezone":"UTC"}}}`,
	}
}
