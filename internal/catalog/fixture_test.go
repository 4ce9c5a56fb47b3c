package catalog_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/catalog"
	"github.com/go-hookwell/hookwell/internal/scheme"
	"github.com/go-hookwell/hookwell/sqlite"
)

const (
	publicURL     = "https://hooks.example.com/webhooks/test"
	secret        = "a secret made for this test"
	rejectionBody = `{"error":"webhook_signature_invalid"}`
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// formatLabel returns "name" for a scheme's default mode, and "name/mode" for another.
func formatLabel(d scheme.Def) string {
	if d.Mode == findDefinition(d.Name, "").Mode {
		return d.Name
	}
	return d.Name + "/" + d.Mode
}

var definitions = catalog.All()

func findDefinition(name, mode string) scheme.Def {
	return definitions[slices.IndexFunc(definitions, func(d scheme.Def) bool { return d.Name == name && (mode == "" || mode == d.Mode) })]
}

// forEachScheme runs test for each mode of each scheme or, with -short, for the first ten.
func forEachScheme(t *testing.T, test func(*testing.T, *provider)) {
	all := definitions
	if testing.Short() {
		all = all[:10]
	}
	for _, d := range all {
		t.Run(formatLabel(d), func(t *testing.T) {
			t.Parallel()
			test(t, newProvider(t, formatLabel(d)))
		})
	}
}

// provider is a sender, and the source that receives from it.
type provider struct {
	t     *testing.T
	label string
	def   scheme.Def
	clock *hookwelltest.Clock
	// config and source have a receiver's secret: for a public-key scheme, only the public key.
	config         hookwell.SourceConfig
	sender, source *hookwell.Source
}

type offlineTransport struct{}

func (offlineTransport) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("network access is disabled in these tests")
}

// keyPairs caches each scheme's secrets, because RSA key generation is slow.
var keyPairs sync.Map

func newProvider(t *testing.T, label string, changes ...func(*hookwell.SourceConfig)) *provider {
	t.Helper()
	p := &provider{t: t, label: label, clock: hookwelltest.NewClock()}
	name, mode, _ := strings.Cut(label, "/")
	p.def = findDefinition(name, mode).WithDefaults()
	keys, _ := keyPairs.LoadOrStore(label, sync.OnceValues(func() (string, string) {
		signing, verifying, _ := p.def.GenerateSecret() // an empty secret fails below
		return signing, verifying
	}))
	signing, verifying := keys.(func() (string, string))()
	p.config = hookwell.SourceConfig{
		Scheme: name, Mode: mode, Secrets: []string{verifying}, URL: publicURL, Options: map[string]string{},
		Clock: p.clock, Logger: slog.New(slog.DiscardHandler), Client: &http.Client{Transport: offlineTransport{}},
	}
	for _, o := range p.def.Options {
		p.config.Options[o.Name] = o.Example
	}
	for _, change := range changes {
		change(&p.config)
	}
	p.source = hookwelltest.NewSource(t, p.config)
	p.sender = p.source
	if signing != verifying {
		p.sender = p.newSourceWith(withSecrets(signing))
	}
	return p
}

func withSecrets(secrets ...string) func(*hookwell.SourceConfig) {
	return func(c *hookwell.SourceConfig) { c.Secrets = secrets }
}

func withURL(url string) func(*hookwell.SourceConfig) {
	return func(c *hookwell.SourceConfig) { c.URL = url }
}

func (p *provider) newSourceWith(change func(*hookwell.SourceConfig)) *hookwell.Source {
	c := p.config
	change(&c)
	return hookwelltest.NewSource(p.t, c)
}

// testRequest is a request that can be changed and sent any number of times.
type testRequest struct {
	method, query string
	header        http.Header
	body          string
}

func captureRequest(r *http.Request) testRequest {
	return testRequest{r.Method, r.URL.RawQuery, r.Header.Clone(), string(must(io.ReadAll(r.Body)))}
}

// toHTTPRequest returns w as a proxy forwards it: over plain HTTP, to another host and path.
func (w testRequest) toHTTPRequest() *http.Request {
	r := httptest.NewRequest(w.method, "http://127.0.0.1:8080/test?"+w.query, strings.NewReader(w.body))
	r.Header = w.header.Clone()
	if r.Header == nil {
		r.Header = http.Header{}
	}
	r.Header.Set("X-Forwarded-Host", "elsewhere.example.com")
	return r
}

func (w testRequest) withHeader(name, value string) testRequest {
	if w.header = w.header.Clone(); w.header == nil {
		w.header = http.Header{}
	}
	w.header.Set(name, value)
	return w
}

// replaceInBody changes the body, which must contain old.
func (w testRequest) replaceInBody(t *testing.T, old, replacement string) testRequest {
	t.Helper()
	if !strings.Contains(w.body, old) {
		t.Fatalf("%q is not in %s", old, w.body)
	}
	w.body = strings.Replace(w.body, old, replacement, 1)
	return w
}

func (w testRequest) verifyWith(source *hookwell.Source) (hookwell.Event, error) {
	return source.Verify(w.toHTTPRequest(), []byte(w.body))
}

func (p *provider) signEvent(e hookwell.Event) testRequest {
	p.t.Helper()
	r, err := p.sender.Sign(e, "")
	if err != nil {
		p.t.Fatal(err)
	}
	return captureRequest(r)
}

func (p *provider) signSample(id string) testRequest { return p.signEvent(p.sender.Sample(id, "")) }

func (p *provider) signBody(body string) testRequest {
	return p.signEvent(hookwell.Event{Body: []byte(body)})
}

// receiver is an inbox on SQLite with one destination.
type receiver struct {
	t             *testing.T
	rejectionBody string
	inbox         *inbox.Inbox
	mu            sync.Mutex
	events        []inbox.Event
}

func (p *provider) newReceiver() *receiver {
	store := must(sqlite.OpenMemory(p.t.Context()))
	p.t.Cleanup(func() { store.Close() })
	r := &receiver{t: p.t, rejectionBody: rejectionBody}
	if p.label == "xero" { // Xero requires an empty body
		r.rejectionBody = ""
	}
	r.inbox = must(inbox.New(inbox.Config{
		Store: store, Sources: []*hookwell.Source{p.source}, Logger: p.config.Logger,
		Destinations: []inbox.Destination{{
			Name: "recorder", Source: p.source.Name(), Concurrency: 1,
			Handler: func(_ context.Context, e inbox.Event) error {
				r.mu.Lock()
				defer r.mu.Unlock()
				e.Body = bytes.Clone(e.Body)
				r.events = append(r.events, e)
				return nil
			},
		}},
	}))
	return r
}

func (r *receiver) sendRequest(w testRequest) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	r.inbox.ServeHTTP(response, w.toHTTPRequest())
	return response
}

func (r *receiver) assertAccepted(requests ...testRequest) {
	r.t.Helper()
	for i, w := range requests {
		if response := r.sendRequest(w); response.Code/100 != 2 {
			r.t.Fatalf("request %d got %d %s", i+1, response.Code, response.Body)
		}
	}
}

func (r *receiver) assertRejected(description string, w testRequest) {
	r.t.Helper()
	if response := r.sendRequest(w); response.Code != http.StatusUnauthorized || response.Body.String() != r.rejectionBody {
		r.t.Errorf("%s: got %d %s, expected the uniform 401", description, response.Code, response.Body)
	}
}

// assertHandled drains the inbox, checks that n events were handled in total, and returns them.
func (r *receiver) assertHandled(n int) []inbox.Event {
	r.t.Helper()
	if err := r.inbox.Drain(r.t.Context()); err != nil {
		r.t.Fatal(err)
	}
	if len(r.events) != n {
		r.t.Fatalf("%d events were handled, expected %d", len(r.events), n)
	}
	return r.events
}
