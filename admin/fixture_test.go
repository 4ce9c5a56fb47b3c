package admin_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/admin"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

type closableStore interface {
	inbox.Store
	io.Closer
}

const prefix = "/ops/hooks"

// fixture is an inbox with a dashboard under a prefix. Its one destination fails until handlerSucceeds is set.
type fixture struct {
	*inboxtest.Fixture
	store           closableStore
	admin           *admin.Handler
	token           string
	url             string
	handlerSucceeds atomic.Bool
}

func newFixture(t *testing.T) *fixture { return newFixtureWithStore(t, hookwelltest.NewStore(t)) }

func newFixtureWithStore(t *testing.T, store closableStore) *fixture {
	f := &fixture{store: store, token: rand.Text()}
	f.Fixture = inboxtest.New(t, inbox.Config{
		Store: f.store, Sources: []*hookwell.Source{hookwelltest.NewSource(t, hookwell.SourceConfig{Name: "payments", Scheme: "stripe"})},
		Destinations: []inbox.Destination{{Name: "billing", Retry: inbox.Retry{Attempts: 1}, Handler: f.handleEvent}},
	})
	f.startAdmin()
	return f
}

// startAdmin serves a new handler over f.Ops.
func (f *fixture) startAdmin() {
	t := f.T
	var err error
	f.admin, err = admin.New(admin.Config{
		Ops: f.Ops, Token: f.token, Logger: f.Logs.Logger(),
		Metrics: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hookwell_up 1") }),
	})
	inboxtest.RequireNoError(t, err)
	mux := http.NewServeMux()
	mux.Handle(prefix+"/", http.StripPrefix(prefix, f.admin))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	f.url = server.URL + prefix
}

func (f *fixture) handleEvent(_ context.Context, e inbox.Event) error {
	if f.handlerSucceeds.Load() {
		return nil
	}
	e.Report(http.StatusInternalServerError, e.Body)
	return errors.New("the ledger is locked: " + e.Type)
}

// receiveAndDrain stores the events, and runs what is due.
func (f *fixture) receiveAndDrain(events ...hookwell.Event) {
	f.T.Helper()
	f.Send(events...)
	f.Drain()
}

func (f *fixture) countEvents(state ops.State) int {
	f.T.Helper()
	n, err := f.Ops.Count(f.T.Context(), ops.Filter{State: state}, 0)
	inboxtest.RequireNoError(f.T, err)
	return n.Events
}

type httpResponse struct {
	*http.Response
	text string
}

// sendRequest makes a request such as "GET /api/events", with a form after a second space
// and headers as name, value. It follows no redirect.
func (f *fixture) sendRequest(line string, header ...string) httpResponse {
	f.T.Helper()
	parts := strings.SplitN(line+" ", " ", 3)
	request, err := http.NewRequestWithContext(f.T.Context(), parts[0], f.url+parts[1], strings.NewReader(strings.TrimSpace(parts[2])))
	inboxtest.RequireNoError(f.T, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	resp, err := http.DefaultTransport.RoundTrip(request)
	inboxtest.RequireNoError(f.T, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	inboxtest.RequireNoError(f.T, err)
	return httpResponse{resp, string(text)}
}

// sendAuthenticated is sendRequest with the admin token.
func (f *fixture) sendAuthenticated(line string, header ...string) httpResponse {
	f.T.Helper()
	return f.sendRequest(line, append(header, "Authorization", "Bearer "+f.token)...)
}

// fetchJSON is sendAuthenticated for a response that must be 200 and JSON.
func fetchJSON[T any](f *fixture, line string) (body T) {
	f.T.Helper()
	response := f.sendAuthenticated(line)
	if response.StatusCode != http.StatusOK {
		f.T.Fatalf("%s: %d %s", line, response.StatusCode, response.text)
	}
	inboxtest.RequireNoError(f.T, json.Unmarshal([]byte(response.text), &body))
	return body
}
