package hookwell_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

func TestOnlyBasicSchemesSendChallenge(t *testing.T) {
	for _, c := range []struct {
		config   hookwell.SourceConfig
		expected bool
	}{
		{hookwell.SourceConfig{Scheme: "postmark"}, true},
		{hookwell.SourceConfig{Custom: &hookwell.Scheme{Algorithm: "basic"}}, true},
		{hookwell.SourceConfig{Scheme: "stripe"}, false},
	} {
		response := assertRejected(t, hookwelltest.NewSource(t, c.config), newPostRequest("{}"), hookwell.ReasonSignatureMissing)
		if challenge := response.Header().Get("WWW-Authenticate"); strings.HasPrefix(challenge, "Basic realm=") != c.expected {
			t.Errorf("%q: got challenge %q", c.config.Scheme, challenge)
		}
	}
}

func TestSecretWithoutPrefixVerifies(t *testing.T) {
	configs := []hookwell.SourceConfig{{Custom: &hookwell.Scheme{Signature: "header.X-Signature", SecretPrefix: "whsec_", SecretEncoding: "base64"}}}
	for _, name := range []string{"standard", "svix", "clerk", "resend", "openai", "replicate"} {
		configs = append(configs, hookwell.SourceConfig{Scheme: name})
	}
	for _, c := range configs {
		secret, _, err := hookwell.GenerateSecret(c)
		_, unprefixed, found := strings.Cut(secret, "whsec_")
		if err != nil || !found {
			t.Fatalf("%q: the generated secret has no prefix: %v", c.Scheme, err)
		}
		c.Secrets = []string{secret}
		request := hookwelltest.Request(t, hookwelltest.NewSource(t, c), "/", hookwell.Event{})
		c.Secrets = []string{unprefixed}
		assertAccepted(t, hookwelltest.NewSource(t, c), request)
	}
}

func TestSourceMethodsReplaceSchemeMethods(t *testing.T) {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "github", Methods: []string{"put", "PATCH", "PUT"}})
	assertAccepted(t, source, hookwelltest.Request(t, source, "/", hookwell.Event{Method: http.MethodPut}))
	response := assertRejected(t, source, hookwelltest.Request(t, source, "/", hookwell.Event{Method: http.MethodPost}), hookwell.ReasonMethod)
	if allowed := response.Header().Get("Allow"); allowed != "PUT, PATCH" {
		t.Errorf("got Allow: %s", allowed)
	}
}

func TestSourceMethodsAreValidated(t *testing.T) {
	for _, c := range []struct {
		scheme, method string
		isValid        bool
	}{
		{"github", "", false}, {"github", "POST, PUT", false}, {"github", "HEAD", false},
		{"github", "GET", false}, {"mailchimp", "GET", false}, {"twilio", "GET", true}, {"revenuecat", "GET", true},
	} {
		_, err := hookwell.NewSource(hookwell.SourceConfig{
			Name: "a", Scheme: c.scheme, Secrets: []string{hookwelltest.Secret(t, c.scheme)}, URL: "https://example.com/a", Methods: []string{c.method},
		})
		if invalid, ok := errors.AsType[*hookwell.ConfigError](err); c.isValid && err != nil || !c.isValid && (!ok || invalid.Field != "Methods") {
			t.Errorf("%s with %q: got %v", c.scheme, c.method, err)
		}
	}
}

func TestValidationReadsDecodedBody(t *testing.T) {
	var validated string
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "standard", Validate: func(e hookwell.Event) error {
		data, err := e.JSON()
		validated = string(data)
		return err
	}})
	e := hookwell.Event{Header: http.Header{"Content-Encoding": {"gzip"}}, Body: []byte(gzipWithID)}
	if assertAccepted(t, source, hookwelltest.Request(t, source, "/", e)); validated != `{"id":"a"}` {
		t.Errorf("validated %q", validated)
	}
	e.Body = e.Body[:20]
	assertRejected(t, source, hookwelltest.Request(t, source, "/", e), hookwell.ReasonNotJSON)
}

func TestCustomSchemeVerifiesBodySignedBeforeCompression(t *testing.T) {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Custom: &hookwell.Scheme{Signature: "header.X-Signature", SignsDecodedBody: true, ID: "body.id"}})
	signature := hookwelltest.Headers(t, source, hookwell.Event{Body: []byte(`{"id":"a"}`)}).Get("X-Signature")
	e := assertAccepted(t, source, newPostRequest(gzipWithID, "X-Signature", signature, "Content-Encoding", "gzip"))
	if e.ID != "a" || string(e.Body) != gzipWithID {
		t.Errorf("got ID %q and body %q", e.ID, e.Body)
	}
	if forwarded := must(source.Sign(e, "")).Header.Get("X-Signature"); forwarded != signature {
		t.Errorf("the forward's signature is %s, expected %s", forwarded, signature)
	}
}

func TestDiagnoseFindsCompressionAfterSigning(t *testing.T) {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "github"})
	request := hookwelltest.Request(t, source, "/", hookwell.Event{Header: http.Header{"Content-Encoding": {"gzip"}}, Body: []byte(`{"id":"a"}`)})
	if hint := source.Diagnose(request, []byte(gzipWithID)); !strings.Contains(hint, "compressed after it was signed") {
		t.Errorf("got hint %q", hint)
	}
}
