package forward_test

import (
	"bytes"
	"context"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/forward"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/handlertest"
)

func startServer(t testing.TB, h http.HandlerFunc) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}

type recordedRequest struct {
	*http.Request
	body []byte
}

// startRecordingServer starts a server that records requests, and responds with statuses in order.
func startRecordingServer(t *testing.T, statuses ...int) (string, <-chan recordedRequest) {
	requests := make(chan recordedRequest, len(statuses))
	var calls atomic.Int32
	return startServer(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		requests <- recordedRequest{r.Clone(t.Context()), body}
		w.WriteHeader(statuses[calls.Add(1)-1])
	}), requests
}

func newHandler(t testing.TB, c forward.Config) inbox.Handler {
	t.Helper()
	h, err := forward.New(c)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func newStripeSource(t testing.TB) *hookwell.Source {
	return hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "stripe"})
}

// newFixture uses a stopped clock, so that a failure is retried only when the test advances it.
func newFixture(t *testing.T, c forward.Config) *handlertest.Fixture {
	t.Helper()
	if c.Source == nil {
		c.Source = newStripeSource(t)
	}
	if c.Clock == nil {
		c.Clock = hookwelltest.NewClock()
	}
	return handlertest.New(t, c.Source, inbox.Config{
		Clock: c.Clock, Destinations: []inbox.Destination{{Name: "app", Handler: newHandler(t, c)}},
	})
}

func runAttempt(t *testing.T, c forward.Config, e hookwell.Event) driver.Result {
	t.Helper()
	r := newFixture(t, c)
	r.Send(e)
	return r.Result()
}

func TestRetryADayLaterHasTheSameBodyAndANewSignature(t *testing.T) {
	for _, scheme := range []string{"stripe", "standard", "github"} {
		t.Run(scheme, func(t *testing.T) {
			clock := hookwelltest.NewClock()
			source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: scheme, Clock: clock})
			url, requests := startRecordingServer(t, 500, 200)
			r := newFixture(t, forward.Config{URL: url + "/in?tenant=1", Source: source, Clock: clock})
			body := []byte("{\n  \"id\": \"evt_1\",\r\n  \"type\": \"paid\", \"n\": 1.0, \"s\": \"\\/ç\xff\"\n}\n")
			r.Send(hookwell.Event{ID: "evt_1", Type: "paid", Body: body})
			r.Result()
			clock.Advance(24 * time.Hour)
			if result := r.Result(); result.State != driver.Done {
				t.Fatalf("the retry failed: %+v", result.Attempt)
			}

			first, second := <-requests, <-requests
			if e, err := source.Verify(second.Request, second.body); err != nil || e.ID != "evt_1" || e.Type != "paid" {
				t.Errorf("the application sees id %q, type %q, error %v", e.ID, e.Type, err)
			}
			if !bytes.Equal(second.body, body) || second.ContentLength != int64(len(body)) {
				t.Errorf("body %q, length %d", second.body, second.ContentLength)
			}
			if got := "http://" + second.Host + second.RequestURI; got != url+"/in?tenant=1" {
				t.Errorf("sent to %s", got)
			}
			for _, name := range []string{"Idempotency-Key", "Hookwell-Event"} {
				if a, b := first.Header.Get(name), second.Header.Get(name); a == "" || a != b {
					t.Errorf("%s was %q and then %q", name, a, b)
				}
			}
			if got := first.Header.Get("Hookwell-Attempt") + second.Header.Get("Hookwell-Attempt"); got != "12" {
				t.Errorf("attempts were numbered %q", got)
			}
		})
	}
}

func TestSenderCannotSetReservedOrProxyHeaders(t *testing.T) {
	sent := http.Header{"X-Provider": {"kept"}, "Connection": {"X-Hop, Hookwell-Event"}}
	for name := range strings.FieldsSeq(`Hookwell-Event Hookwell-Attempt Hookwell-Other Hookwell_event Idempotency-Key
		X-Forwarded-Proto X-Forwarded-For X-Forwarded-Host X_forwarded_for Forwarded X-Real-Ip Via Proxy X-Original-Url
		X-Http-Method-Override Authorization Proxy-Authorization Cookie Keep-Alive Upgrade Te Expect X-Hop Traceparent
		X-Tenant X_tenant`) {
		sent[name] = []string{"spoofed"}
	}
	url, requests := startRecordingServer(t, 200)
	runAttempt(t, forward.Config{URL: url, PublicURL: "https://hooks.example.com", Header: http.Header{"x-tenant": {"configured"}}},
		hookwell.Event{Header: sent})

	header := (<-requests).Header
	for name, values := range header {
		if strings.Contains(strings.Join(values, ""), "spoofed") {
			t.Errorf("the sender's %s was forwarded", name)
		}
	}
	for name, expected := range map[string]string{
		"X-Provider": "kept", "X-Forwarded-Proto": "https", "X-Tenant": "configured", "Hookwell-Attempt": "1", "Connection": "",
	} {
		if got := header.Get(name); got != expected {
			t.Errorf("%s is %q, expected %q", name, got, expected)
		}
	}
}

func TestConfigIsAppliedToTheRequest(t *testing.T) {
	url, requests := startRecordingServer(t, 200)
	runAttempt(t, forward.Config{
		URL:       strings.Replace(url, "//", "//user:p%40ss@", 1) + "?role=app",
		Header:    http.Header{"Host": {"app.internal"}},
		Propagate: func(_ context.Context, h http.Header) { h.Set("Traceparent", "configured") },
	}, hookwell.Event{Query: "role=admin&shop=7"})

	r := <-requests
	if user, password, _ := r.BasicAuth(); user != "user" || password != "p@ss" {
		t.Errorf("basic authentication is %q, %q", user, password)
	}
	if r.Host != "app.internal" || r.URL.RawQuery != "role=app&shop=7" || r.Header.Get("Traceparent") != "configured" {
		t.Errorf("host %q, query %q, headers %v", r.Host, r.URL.RawQuery, r.Header)
	}
}

func TestDestinationSecretSignsAsStandardWebhooks(t *testing.T) {
	secret := hookwelltest.Secret(t, "standard")
	url, requests := startRecordingServer(t, 200)
	runAttempt(t, forward.Config{URL: url, Secret: secret},
		hookwell.Event{Header: http.Header{"Webhook-Id": {"spoofed"}, "Svix-Signature": {"stale"}}})

	r := <-requests
	app := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "standard", Secrets: []string{secret}})
	if e, err := app.Verify(r.Request, r.body); err != nil || e.ID != r.Header.Get("Idempotency-Key") || r.Header.Get("Svix-Signature") != "" {
		t.Errorf("error %v, headers %v", err, r.Header)
	}
}

func TestPublicKeySourceNeedsADestinationSecret(t *testing.T) {
	_, public, err := hookwell.GenerateSecret(hookwell.SourceConfig{Scheme: "discord"})
	if err != nil {
		t.Fatal(err)
	}
	c := forward.Config{URL: "http://127.0.0.1/", Source: hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "discord", Secrets: []string{public}})}
	if _, err := forward.New(c); err == nil || !strings.Contains(err.Error(), "give the destination a secret") {
		t.Errorf("with no secret: %v", err)
	}
	c.Secret = hookwelltest.Secret(t, "standard")
	newHandler(t, c)
}

func TestPrivateCA(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	if a := runAttempt(t, forward.Config{URL: server.URL}, hookwell.Event{}).Attempt; !strings.Contains(a.Error, "certificate") {
		t.Errorf("with an unknown certificate: %+v", a)
	}
	roots := x509.NewCertPool()
	roots.AddCert(server.Certificate())
	if a := runAttempt(t, forward.Config{URL: server.URL, RootCAs: roots}, hookwell.Event{}).Attempt; a.Error != "" {
		t.Errorf("with its CA: %+v", a)
	}
}

func TestConnectionsAreReusedAtFullConcurrency(t *testing.T) {
	const concurrency = 40
	var connectionCount atomic.Int32
	var barrier sync.WaitGroup
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		barrier.Done()
		barrier.Wait()
		_, _ = io.WriteString(w, "ok")
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connectionCount.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	h := newHandler(t, forward.Config{URL: server.URL, Source: newStripeSource(t)})
	for range 3 {
		var calls sync.WaitGroup
		barrier.Add(concurrency)
		for range concurrency {
			calls.Go(func() {
				if err := h(t.Context(), inbox.Event{}); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
	}
	if n := connectionCount.Load(); n >= 2*concurrency {
		t.Errorf("three rounds of %d requests opened %d connections", concurrency, n)
	}
}

func TestNewRejectsInvalidConfig(t *testing.T) {
	source := newStripeSource(t)
	const validURL = "http://127.0.0.1/marker"
	for expected, c := range map[string]forward.Config{
		"must start with http://": {URL: "ftp://u:marker@host/", Source: source},
		"and a host":              {URL: "http:///marker", Source: source},
		"malformed":               {URL: "http://u:marker@host/%zz", Source: source},
		"the URL to sign":         {URL: validURL, SignURL: "marker", Source: source},
		"signing key is required": {URL: validURL},
		"Standard Webhooks":       {URL: validURL, Secret: "marker"},
		"is out of range":         {URL: validURL, Source: source, SuccessStatuses: []int{30}},
		"line break":              {URL: validURL, Source: source, Header: http.Header{"X-Key": {"marker\r\nX: y"}}},
		"header name":             {URL: validURL, Source: source, Header: http.Header{"X-Key: marker": nil}},
		"cannot be set":           {URL: validURL, Source: source, Header: http.Header{"idempotency-key": {"marker"}}},
		"one host name":           {URL: validURL, Source: source, Header: http.Header{"Host": {"http://marker"}}},
	} {
		if _, err := forward.New(c); err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "marker") {
			t.Errorf("got %v, expected an error that contains %q and no configured value", err, expected)
		}
	}
}

func BenchmarkForward(b *testing.B) {
	source := newStripeSource(b)
	h := newHandler(b, forward.Config{Source: source, URL: startServer(b, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })})
	e := inbox.Event{Event: source.Sample("", ""), InboxID: "hw_0", IdempotencyKey: "hw_0_1", Attempt: 1}
	b.ReportAllocs()
	for b.Loop() {
		if err := h(b.Context(), e); err != nil {
			b.Fatal(err)
		}
	}
}
