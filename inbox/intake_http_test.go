package inbox_test

import (
	"net/http"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func TestHandlerRejectsAnotherSourceWithTheSameName(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{})
		other := f.newSource(hookwell.SourceConfig{})
		handler := f.Handler(other)
		for _, signer := range []*hookwell.Source{f.Source, other} {
			inboxtest.RequireEqual(t, "status", inboxtest.Serve(handler, hookwelltest.Request(t, signer, "/", hookwell.Event{})).Code, http.StatusServiceUnavailable)
		}
		inboxtest.RequireEqual(t, "log line count", f.Logs.Count("Config.Sources"), 1)
		f.requireStates()

		f.Source = other
		inboxtest.RequireNoError(t, f.reconfigureDestinations())
		inboxtest.RequireEqual(t, "status after Reconfigure adds the source", inboxtest.Serve(handler, f.NewRequest(hookwell.Event{})).Code, http.StatusNoContent)
		inboxtest.RequireNoError(t, f.Reconfigure(nil, nil, inbox.Retention{}))
		inboxtest.RequireEqual(t, "status after Reconfigure removes the source", inboxtest.Serve(handler, f.NewRequest(hookwell.Event{})).Code, http.StatusNotFound)
	})
}

func TestEndpointSetsEventPath(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var received []string
		f.Source = f.newSource(hookwell.SourceConfig{Methods: []string{http.MethodPost, http.MethodPut}})
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: inboxtest.NewHandler(nil), When: func(e inbox.Event) (bool, error) {
			received = append(received, e.Method+" "+e.Path)
			return true, nil
		}})
		endpoint, err := f.Endpoint(f.Source, "/bank/*")
		inboxtest.RequireNoError(t, err)
		for _, c := range []struct {
			method, target string
			status         int
		}{
			{"POST", "/bank", 204}, {"PUT", "/bank/a%2Fb/c", 204}, {"POST", "/bank//d/", 204},
			{"PATCH", "/bank/a", 405}, {"POST", "/bank/%2e%2e/a", 404}, {"POST", "/bank/a/../b", 404}, {"POST", "/other", 404},
		} {
			request := hookwelltest.Request(t, f.Source, c.target, hookwell.Event{})
			request.Method = c.method
			inboxtest.RequireEqual(t, "status of "+c.method+" "+c.target, inboxtest.Serve(endpoint, request).Code, c.status)
		}
		inboxtest.RequireEqual(t, "methods and paths", received, []string{"POST ", "PUT /a%2Fb/c", "POST /d/"})

		_, err = f.Endpoint(f.newSource(hookwell.SourceConfig{Scheme: "twilio", URL: "https://example.com/sms"}), "/sms/*")
		inboxtest.RequireErrorContains(t, err, "signs the URL")
	})
}

func TestReceiveAcceptsOnlyCurrentAndReplacedSources(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{})
		replaced := f.Source
		f.Source = f.newSource(hookwell.SourceConfig{})
		_, err := f.Receive(t.Context(), f.Source, hookwell.Event{ID: "a"})
		inboxtest.RequireErrorContains(t, err, "Config.Sources")
		f.requireStates()

		inboxtest.RequireNoError(t, f.reconfigureDestinations())
		_, err = f.Receive(t.Context(), replaced, hookwell.Event{ID: "a"})
		inboxtest.RequireNoError(t, err)
		inboxtest.RequireEqual(t, "status", inboxtest.Serve(f.Handler(replaced), f.NewRequest(hookwell.Event{})).Code, http.StatusNoContent)
	})
}
