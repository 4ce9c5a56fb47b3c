package catalog

import (
	"encoding/json"
	"net/http"
	"regexp"
	"slices"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

const (
	headProbeDoc      = "A HEAD gets 200."
	emptyBatchDoc     = "A signed request with no events gets 200."
	maxChallengeBytes = 2048
)

// challengeTokenPattern excludes the punctuation of JSON and of signed content that starts with "v0:", so that a challenge is not a signing oracle.
var challengeTokenPattern = regexp.MustCompile(`^[A-Za-z0-9+/=_-]{1,256}$`)

func rejectChallenge() *scheme.Response { return &scheme.Response{Status: http.StatusBadRequest} }

func respondOKIf(condition bool) *scheme.Response {
	if !condition {
		return nil
	}
	return &scheme.Response{}
}

func newJSONResponse(value any) *scheme.Response {
	body, _ := json.Marshal(value) // Encoding strings and numbers cannot fail.
	return &scheme.Response{ContentType: "application/json", Body: string(body)}
}

// echoChallenge returns challenge as plain text.
func echoChallenge(challenge string) *scheme.Response {
	if challenge == "" || len(challenge) > maxChallengeBytes {
		return rejectChallenge()
	}
	return &scheme.Response{Body: challenge}
}

// echoJSONField returns challenge as the only field of a JSON object.
func echoJSONField(field, challenge string) *scheme.Response {
	if response := echoChallenge(challenge); response.Body == "" {
		return response
	}
	return newJSONResponse(map[string]string{field: challenge})
}

// echoHeader returns challenge in a response header.
func echoHeader(name, challenge string) *scheme.Response {
	if response := echoChallenge(challenge); response.Body == "" {
		return response
	}
	return &scheme.Response{Header: http.Header{name: {challenge}}}
}

func newEchoParamProbe(method, name string) func(*scheme.Request) *scheme.Response {
	return func(r *scheme.Request) *scheme.Response {
		if r.Method != method || !r.Params().Has(name) {
			return nil
		}
		return echoChallenge(r.Params().Get(name))
	}
}

// newReachabilityProbe returns a Probe hook that responds with 200 to a reachability check by one of methods.
func newReachabilityProbe(methods ...string) func(*scheme.Request) *scheme.Response {
	return func(r *scheme.Request) *scheme.Response { return respondOKIf(slices.Contains(methods, r.Method)) }
}

func handleEmptyBatch(r *scheme.Request) *scheme.Response {
	events := r.JSON("events")
	return respondOKIf(events.IsArray() && !events.Get("0").Exists())
}
