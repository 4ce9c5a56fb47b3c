package catalog

import (
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

func defineX() []scheme.Def {
	return []scheme.Def{{
		Name:      "x",
		Signature: "header.X-Twitter-Webhooks-Signature", Format: "sha256={sig}", Encoding: scheme.Base64,
		ID: "body.data.event_uuid|body.tweet_create_events.0.id_str|body.favorite_events.0.id|body.direct_message_events.0.id", IDAdded: true,
		Type:          "body.data.event_type",
		Hooks:         scheme.Hooks{Probe: handleXProbe, Discriminate: discriminateXEvent, Check: checkXBody, Describe: describeXEvent},
		Discriminator: []string{"type"},
		Doc: scheme.Doc{
			Title: "X", Summary: "X Activity API and Account Activity API", Setup: "Use the app's consumer secret. While rotating, list the current one first: it signs the challenge response.",
			Handshake:  "The response to a GET with `crc_token` is that token's signature. A token must be short base64 and an event must be a JSON object, so no response is an event's signature.",
			Notes:      "For the Account Activity API, the type is the body's top-level key that ends in `_events` or `_event`.",
			Collisions: "No: the Activity API's type, filter and tag are compared too. The Account Activity API sends one ID to several users, so its whole body is compared.",
			Retries:    "Yes, for an Account Activity event without an ID: any type except posts, likes and direct messages. It is unconfirmed that other retries keep the compared values.",
		},
		Sample: scheme.Sample{Type: "tweet_create_events", Body: `{"for_user_id":"1042","{{type}}":[{"id_str":"{{id}}"}]}`},
	}}
}

// checkXBody rejects every body that handleXProbe would sign.
func checkXBody(r *scheme.Request) error {
	if !r.JSON("@this").IsObject() {
		return scheme.NewFailure(scheme.SignatureMalformed, "the signature is valid, but the body is not a JSON object")
	}
	return nil
}

func describeXEvent(r *scheme.Request, id, eventType string) (string, string) {
	if eventType != "" {
		return id, eventType
	}
	r.JSON("@this").ForEach(func(key, _ gjson.Result) bool {
		if strings.HasSuffix(key.Str, "_events") || strings.HasSuffix(key.Str, "_event") {
			eventType = strings.Clone(key.Str)
		}
		return eventType == ""
	})
	return id, eventType
}

// discriminateXEvent returns the subscription of an Activity API event, or else the body's digest.
func discriminateXEvent(r *scheme.Request, _, _ string) []string {
	if data := r.JSON("data"); data.Get("event_uuid").Exists() {
		return []string{data.Get("filter|@ugly").Raw, data.Get("tag").Str}
	}
	return []string{r.BodyDigest()}
}

func handleXProbe(r *scheme.Request) *scheme.Response {
	if r.Method != http.MethodGet || !r.Params().Has("crc_token") {
		return nil
	}
	token := r.Params().Get("crc_token")
	if !challengeTokenPattern.MatchString(token) {
		return rejectChallenge()
	}
	return newJSONResponse(map[string]string{"response_token": "sha256=" + scheme.Base64.Encode(r.MAC([]byte(token)))})
}
