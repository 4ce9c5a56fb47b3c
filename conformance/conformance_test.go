package conformance

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-github/v93/github"
	standard "github.com/standard-webhooks/standard-webhooks/libraries/go"
	stripe "github.com/stripe/stripe-go/v85/webhook"
	svix "github.com/svix/svix-webhooks/go"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/forward"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
)

// nonCanonicalJSON changes if it is parsed and serialized again.
const nonCanonicalJSON = "{ \"id\":\"evt_1\", \"object\":\"event\", \"type\":\"a.b\", \"n\":1.0, \"s\":\"\\u001B\\/é\" }\r\n"

// startApplication returns the URL of a server that responds with 204 if verify accepts a
// request, and otherwise with 401 and the error.
func startApplication(t *testing.T, verify verifyFunc, secret string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := verify(r, secret); err != nil {
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		w.WriteHeader(http.StatusNoContent)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/hooks"
}

func sendRequest(r *http.Request) (status int, reason string) {
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

func generateSecrets(t *testing.T, scheme string) (signing, verifying string) {
	signing, verifying, err := hookwell.GenerateSecret(hookwell.SourceConfig{Scheme: scheme})
	if err != nil {
		t.Fatal(err)
	}
	return signing, verifying
}

func newSource(t *testing.T, scheme string, secrets ...string) *hookwell.Source {
	return hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: scheme, Secrets: secrets})
}

func TestSDKAcceptsSignedRequests(t *testing.T) {
	for scheme, verify := range listVerifiers() {
		t.Run(scheme, func(t *testing.T) {
			signing, verifying := generateSecrets(t, scheme)
			source, wrongSecretSource, target := newSource(t, scheme, signing), newSource(t, scheme), startApplication(t, verify, verifying)
			sample := source.Sample("", "")
			for _, e := range []hookwell.Event{sample, {Type: sample.Type, Body: []byte(nonCanonicalJSON)}} {
				if status, reason := sendRequest(must(source.Sign(e, target))); status != http.StatusNoContent {
					t.Errorf("%s was rejected: %s", e.Body, reason)
				}
				if status, _ := sendRequest(must(wrongSecretSource.Sign(e, target))); status != http.StatusUnauthorized {
					t.Errorf("another secret's signature got %d, expected 401", status)
				}
			}
		})
	}
}

// newDayOldEvent returns an event as the inbox stored it 24 hours ago, signed with the older of two secrets.
func newDayOldEvent(t *testing.T, scheme, newer, older string) (*hookwell.Source, inbox.Event) {
	clock := hookwelltest.NewClock()
	clock.Advance(-24 * time.Hour)
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: scheme, Secrets: []string{newer, older}, Clock: clock})
	r := hookwelltest.Request(t, newSource(t, scheme, older), "/", hookwell.Event{Time: clock.Now()})
	e := must(source.Verify(r, readBody(r)))
	clock.Set(time.Now())
	return source, inbox.Event{Event: source.Items(e)[0].Event, InboxID: "1", Attempt: 9, IdempotencyKey: "key"}
}

func TestSDKAcceptsAForwardADayLaterDuringRotation(t *testing.T) {
	for scheme, verify := range listVerifiers() {
		t.Run(scheme, func(t *testing.T) {
			newer, _ := generateSecrets(t, scheme)
			older, verifying := generateSecrets(t, scheme)
			source, e := newDayOldEvent(t, scheme, newer, older)
			c := forward.Config{URL: startApplication(t, verify, verifying), Source: source, PublicURL: "https://hooks.example.com/in"}
			if err := must(forward.New(c))(t.Context(), e); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestSvixSDKAcceptsAForwardWithStandardHeaderNames(t *testing.T) {
	for _, library := range []string{"svix", "standard"} {
		secret := hookwelltest.Secret(t, "svix")
		source, e := newDayOldEvent(t, "svix", hookwelltest.Secret(t, "svix"), secret)
		for _, name := range []string{"Id", "Timestamp", "Signature"} {
			e.Header["Webhook-"+name] = e.Header["Svix-"+name]
			e.Header.Del("Svix-" + name)
		}
		if err := must(forward.New(forward.Config{URL: startApplication(t, listVerifiers()[library], secret), Source: source}))(t.Context(), e); err != nil {
			t.Errorf("%s: %v", library, err)
		}
	}
}

func TestTwilioSDKAcceptsAForwardToEachKindOfURL(t *testing.T) {
	secret := hookwelltest.Secret(t, "twilio")
	source, received := newDayOldEvent(t, "twilio", hookwelltest.Secret(t, "twilio"), secret)
	origin := strings.TrimSuffix(startApplication(t, listVerifiers()["twilio"], secret), "/hooks")
	for name, test := range map[string]struct {
		config      forward.Config
		path, query string
	}{
		"no path":       {config: forward.Config{URL: origin}},
		"query":         {config: forward.Config{URL: origin + "/hooks?a=1"}, query: "b=2"},
		"wildcard path": {config: forward.Config{URL: origin + "/hooks"}, path: "/a%2Fb"},
		"Host":          {config: forward.Config{URL: origin + "/hooks", Header: http.Header{"Host": {"app.invalid"}}}},
		"SignURL":       {config: forward.Config{URL: origin + "/hooks", SignURL: "https://app.invalid/hooks"}},
	} {
		e := received
		e.Path, e.Query = test.path, test.query
		test.config.Source, test.config.PublicURL = source, "https://hooks.example.com/in"
		if err := must(forward.New(test.config))(t.Context(), e); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestStandardLibrariesAcceptAForwardWithTheDestinationsSecret(t *testing.T) {
	for scheme := range listVerifiers() {
		source, e := newDayOldEvent(t, scheme, hookwelltest.Secret(t, scheme), hookwelltest.Secret(t, scheme))
		for _, library := range []string{"standard", "svix"} {
			secret := hookwelltest.Secret(t, "standard")
			if err := must(forward.New(forward.Config{URL: startApplication(t, listVerifiers()[library], secret), Source: source, Secret: secret}))(t.Context(), e); err != nil {
				t.Errorf("%s to %s: %v", scheme, library, err)
			}
		}
	}
}

func TestSourceAcceptsSDKSignatures(t *testing.T) {
	buildStandardHeader := func(prefix, signature string, at time.Time) http.Header {
		return http.Header{prefix + "-Id": {"evt_1"}, prefix + "-Timestamp": {strconv.FormatInt(at.Unix(), 10)}, prefix + "-Signature": {signature}}
	}
	for scheme, sign := range map[string]func(secret string, at time.Time) http.Header{
		"stripe": func(secret string, at time.Time) http.Header {
			signed := stripe.GenerateTestSignedPayload(&stripe.UnsignedPayload{Payload: []byte(nonCanonicalJSON), Secret: secret, Timestamp: at})
			return http.Header{"Stripe-Signature": {signed.Header}}
		},
		"standard": func(secret string, at time.Time) http.Header {
			return buildStandardHeader("Webhook", must(must(standard.NewWebhook(secret)).Sign("evt_1", at, []byte(nonCanonicalJSON))), at)
		},
		"svix": func(secret string, at time.Time) http.Header {
			return buildStandardHeader("Svix", must(must(svix.NewWebhook(secret)).Sign("evt_1", at, []byte(nonCanonicalJSON))), at)
		},
	} {
		t.Run(scheme, func(t *testing.T) {
			secret, now := hookwelltest.Secret(t, scheme), time.Now().Truncate(time.Second)
			source := newSource(t, scheme, secret)
			r := httptest.NewRequest(http.MethodPost, "/", nil)
			r.Header = sign(secret, now)
			if e, err := source.Verify(r, []byte(nonCanonicalJSON)); err != nil || e.ID != "evt_1" || e.Type != "a.b" || !e.Time.Equal(now) {
				t.Errorf("got %q %q at %s, %v", e.ID, e.Type, e.Time, err)
			}
			if _, err := source.Verify(r, bytes.TrimSpace([]byte(nonCanonicalJSON))); err == nil {
				t.Error("a trimmed body was accepted")
			}
		})
	}
}

// go-github cannot sign, so it and hookwell verify the same requests.
func TestVerificationMatchesGoGitHub(t *testing.T) {
	secret := hookwelltest.Secret(t, "github")
	source := newSource(t, "github", secret)
	for contentType, text := range map[string]string{"application/json": nonCanonicalJSON, "application/x-www-form-urlencoded": "payload=" + url.QueryEscape(nonCanonicalJSON)} {
		for signed, valid := range map[string]bool{text: true, text + " ": false} {
			mac := hmac.New(sha256.New, []byte(secret))
			mac.Write([]byte(signed))
			r := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader([]byte(text)))
			r.Header.Set("Content-Type", contentType)
			r.Header.Set(github.SHA256SignatureHeader, "sha256="+hex.EncodeToString(mac.Sum(nil)))
			r.Header.Set(github.DeliveryIDHeader, "1")
			r.Header.Set(github.EventTypeHeader, "ping")

			e, hookwellErr := source.Verify(r, []byte(text))
			payload, sdkErr := github.ValidatePayload(r, []byte(secret))
			if (hookwellErr == nil) != valid || (sdkErr == nil) != valid {
				t.Fatalf("%s, valid %v: hookwell returned %v, and go-github returned %v", contentType, valid, hookwellErr, sdkErr)
			}
			if valid && (e.ID != github.DeliveryID(r) || e.Type != github.WebHookType(r) || !bytes.Equal(must(e.JSON()), payload)) {
				t.Errorf("%s: got %q %q %s", contentType, e.ID, e.Type, must(e.JSON()))
			}
		}
	}
}
