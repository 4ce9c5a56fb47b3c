package inbox_test

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func TestDeliversBodyUnchanged(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var recorder attemptRecorder
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: recorder.Wrap(nil), OrderBy: inbox.InOrder})
		bodies := []string{"", "plain text", "{ \"b\":1.0, \"a\":\"\\u001B\\/\" }\r\n", `{"type":{"not":"text"}}`, "\x00\xff\xed\xa0\x80", `{"type":"a\u0000b\ud800"}`}
		for i, body := range bodies {
			inboxtest.RequireEqual(t, "response", f.postEvent(hookwell.Event{ID: strconv.Itoa(i), Body: []byte(body)}), http.StatusNoContent)
		}
		f.Drain()
		inboxtest.RequireEqual(t, "deliveries", len(recorder.Calls()), len(bodies))
		for i, e := range recorder.Calls() {
			inboxtest.RequireEqual(t, "body", string(e.Body), bodies[i])
		}
	})
}

func TestHandlerReceivesRequestWithoutCredentials(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var recorder attemptRecorder
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: recorder.Wrap(nil)})
		sent := time.Now()
		f.postEvent(hookwell.Event{ID: "a", Type: "invoice.paid", Query: "b=1&a=%20", Header: http.Header{
			"X-Note": {"one", "two"}, "Authorization": {"Bearer marker"}, "Cookie": {"session=marker"},
		}})
		advanceTime(24 * time.Hour) // It is not verified again.
		f.Drain()
		e := recorder.Calls()[0]
		inboxtest.RequireEqual(t, "event", []string{e.Source, e.ID, e.Type, e.Method, e.Query, e.Destination, e.SecretID},
			[]string{"pay", "a", "invoice.paid", "POST", "b=1&a=%20", "app", f.Source.SecretIDs()[0]})
		inboxtest.RequireEqual(t, "times", e.Time.Equal(sent) && e.ReceivedAt.Equal(sent), true)
		inboxtest.RequireEqual(t, "header", e.Header["X-Note"], []string{"one", "two"})
		inboxtest.RequireEqual(t, "payloads with a credential", f.queryColumn(`SELECT id FROM @events WHERE instr(payload, CAST('marker' AS BLOB))`), nil)
	})
}

func TestUnmatchedEventIsUnrouted(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{}, inbox.Destination{Types: []string{"invoice.*"}, Handler: inboxtest.NewHandler(nil)})
		inboxtest.RequireEqual(t, "response", f.postEvent(hookwell.Event{Type: "brand.new"}), http.StatusNoContent)
		f.Drain()
		f.requireStates(driver.Unrouted)
	})
}

func TestServesPathsWithoutRedirect(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{})
		for path, expected := range map[string]int{
			"/webhooks/pay": 204, "/webhooks/pay/": 204, "//webhooks/pay": 204, "/webhooks//pay//": 204, "/api/hooks/pay": 204,
			"/webhooks/": 404, "/": 404, "/webhooks/other": 404, "/webhooks/pay/more": 404, "/webhooks/@pay": 404,
		} {
			request := f.NewRequest(hookwell.Event{})
			request.URL.Path = path
			inboxtest.RequireEqual(t, path, inboxtest.Serve(f, request).Code, expected)
			request = f.NewRequest(hookwell.Event{})
			request.URL.Path = path
			inboxtest.RequireEqual(t, path+" of the source's own handler", inboxtest.Serve(f.Handler(f.Source), request).Code, 204)
		}
		inboxtest.RequireEqual(t, "GET", inboxtest.Serve(f, httptest.NewRequest(http.MethodGet, "/webhooks/pay", nil)).Code, 405)
	})
}

func TestInboxRoutesAreCSRFExempt(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{})
		mux := http.NewServeMux()
		mux.Handle("/webhooks/", f.Inbox)
		mux.Handle("/pay", f.Handler(f.Source))
		mux.Handle("/account", http.NotFoundHandler())
		for path, expected := range map[string]bool{"/webhooks/pay": true, "/pay": true, "/account": false} {
			inboxtest.RequireEqual(t, path, hookwell.VerifiedRoutes(mux)(httptest.NewRequest(http.MethodPost, path, nil)), expected)
		}
	})
}

func TestCountsRejectedRequestsWithoutStoring(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{})
		inboxtest.RequireEqual(t, "at the limit", f.postEvent(hookwell.Event{ID: "fits", Body: make([]byte, 1<<20)}), 204)
		inboxtest.RequireEqual(t, "over it", f.postEvent(hookwell.Event{Body: make([]byte, 1<<20+1)}), 413)
		chunked := f.NewRequest(hookwell.Event{Body: make([]byte, 1<<20+1)})
		chunked.ContentLength = -1
		inboxtest.RequireEqual(t, "over it in chunks", inboxtest.Serve(f, chunked).Code, 413)
		truncated := f.NewRequest(hookwell.Event{})
		truncated.Body = io.NopCloser(io.MultiReader(io.LimitReader(truncated.Body, 5), iotest.ErrReader(io.ErrUnexpectedEOF)))
		inboxtest.RequireEqual(t, "truncated body", inboxtest.Serve(f, truncated).Code, 400)
		forged := hookwelltest.Request(t, f.newSource(hookwell.SourceConfig{}), "/webhooks/pay", hookwell.Event{ID: "later"})
		inboxtest.RequireEqual(t, "another secret", inboxtest.Serve(f, forged).Code, 401)

		advanceTime(time.Second)
		f.sendIDs("later", "later")
		f.Drain()
		f.requireStoredIDs("fits", "later")
		inboxtest.RequireEqual(t, "counts", f.listCounterTotals(), []string{
			"accepted pay  2", "refused pay body_incomplete 1", "refused pay body_too_large 2", "refused pay signature_mismatch 1",
			"repeated pay  1", "secret pay " + f.Source.SecretIDs()[0] + " 3",
		})
	})
}

func TestValidatesAfterSignatureCheck(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.Source = f.newSource(hookwell.SourceConfig{Validate: func(e hookwell.Event) error {
			if e.Type == "" {
				return errors.New("no type")
			}
			return nil
		}})
		f.openInbox(inbox.Config{})
		forged := hookwelltest.Request(t, f.newSource(hookwell.SourceConfig{}), "/webhooks/pay", hookwell.Event{Body: []byte("{")})
		inboxtest.RequireEqual(t, "an unauthenticated client", inboxtest.Serve(f, forged).Code, 401)
		inboxtest.RequireEqual(t, "not JSON", f.postEvent(hookwell.Event{ID: "a", Body: []byte("{")}), 400)
		inboxtest.RequireEqual(t, "invalid", f.postEvent(hookwell.Event{ID: "a", Body: []byte("{}")}), 422)
		f.requireStoredIDs()
		f.sendIDs("a")
		f.requireStoredIDs("a")
	})
}

func TestDistinctEventsAreNotDeduplicated(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.Source = f.newSource(hookwell.SourceConfig{Scheme: "stripe"})
		other := f.newSource(hookwell.SourceConfig{Name: "other", Scheme: "stripe"})
		f.openInbox(inbox.Config{Sources: []*hookwell.Source{other}})
		long := strings.Repeat("x", 2000)
		bodies := []string{
			`{"id":9007199254740992}`, `{"id":9007199254740993}`, `{"id":"evt"}`, `{"id":"EVT"}`,
			`{"id":"` + long + `1"}`, `{"id":"` + long + `2"}`, `{"id":""}`, `{"id":""}`, `{"id":null}`, `{"id":null}`,
		}
		for _, body := range bodies {
			advanceTime(time.Second)
			f.postEvent(hookwell.Event{Body: []byte(body)})
			inboxtest.Serve(f, hookwelltest.Request(t, other, "/webhooks/other", hookwell.Event{Body: []byte(body)}))
		}
		inboxtest.RequireEqual(t, "events", len(f.queryColumn(`SELECT id FROM @events`)), 2*len(bodies))
	})
}

func TestDeduplicatesAcrossInstancesAfterPruning(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var recorder attemptRecorder
		app := inbox.Destination{Handler: recorder.Wrap(nil)}
		f.openInbox(inbox.Config{}, app)
		first := inboxtest.Serve(f, f.NewRequest(hookwell.Event{ID: "a"}))
		f.Drain()
		advanceTime(inbox.DefaultRetention + time.Hour)
		f.Drain()
		f.requireStoredIDs()

		peer := f.newPeer(inbox.Config{}, app)
		inboxtest.RequireEqual(t, "the response to a duplicate", inboxtest.Serve(peer, f.NewRequest(hookwell.Event{ID: "a", Body: []byte(`{"type":"invoice.paid","changed":true}`)})), first)
		peer.Drain()
		recorder.requireAttempts(t, "a#1")
		inboxtest.RequireEqual(t, "duplicate log lines", f.Logs.Count("only a replay runs an event again"), 1)
	})
}

func TestDeduplicatesGitHubPushWithChangedIDOrType(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var recorder attemptRecorder
		f.Source = f.newSource(hookwell.SourceConfig{Scheme: "github"})
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: recorder.Wrap(nil), OrderBy: inbox.InOrder})
		push := append([]byte(`{"after":"`), append(bytes.Repeat([]byte("f"), 5<<20), `"}`...)...)
		for _, e := range []hookwell.Event{
			{ID: "push", Type: "push", Body: push},
			{ID: "new id", Type: "push", Body: push},
			{ID: "new type", Type: "workflow_dispatch", Body: push},
			{ID: "none", Type: "push", Body: push},
			{ID: "run 1", Type: "workflow_dispatch", Body: []byte(`{}`)},
			{ID: "run 2", Type: "workflow_dispatch", Body: []byte(`{}`)},
		} {
			request := f.NewRequest(e)
			if e.ID == "none" {
				request.Header.Del("X-GitHub-Delivery")
			}
			inboxtest.RequireEqual(t, e.ID, inboxtest.Serve(f, request).Code, 204)
		}
		f.Drain()
		recorder.requireAttempts(t, "push#1", "run 1#1", "run 2#1")
	})
}

func TestReceiveStoresVerifiedEvent(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{})
		var isNewResults []bool
		h := f.Source.Handler(func(_ http.ResponseWriter, request *http.Request, e hookwell.Event) {
			isNew, err := f.Receive(request.Context(), f.Source, e)
			inboxtest.RequireNoError(t, err)
			isNewResults = append(isNewResults, isNew)
		})
		inboxtest.Serve(h, f.NewRequest(hookwell.Event{ID: "a"}))
		inboxtest.Serve(h, f.NewRequest(hookwell.Event{ID: "a"}))
		f.sendIDs("a")
		inboxtest.RequireEqual(t, "isNew", isNewResults, []bool{true, false})
		f.requireStoredIDs("a")

		_, err := f.Receive(t.Context(), f.newSource(hookwell.SourceConfig{Name: "other"}), hookwell.Event{})
		inboxtest.RequireErrorContains(t, err, `source "other" is not one of this inbox's`)
	})
}

func TestRespondsBeforeDelivery(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: newSlowHandler(time.Minute)})
		f.startWorker()
		startedAt := time.Now()
		f.sendIDs(generateIDs(100)...)
		inboxtest.RequireEqual(t, "response time", time.Since(startedAt), 0)
	})
}
