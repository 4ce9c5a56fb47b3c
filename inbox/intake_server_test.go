package inbox_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

// flushingWriter is a middleware's writer that has Flush, even if the underlying writer does not.
type flushingWriter struct{ http.ResponseWriter }

func (w flushingWriter) Flush() { w.ResponseWriter.(http.Flusher).Flush() }

// unsizedWriter removes Content-Length, as compression middleware does.
type unsizedWriter struct{ flushingWriter }

func (w unsizedWriter) WriteHeader(status int) {
	w.Header().Del("Content-Length")
	w.flushingWriter.WriteHeader(status)
}

// The 503 must reach the client while the store still blocks, whatever wraps the ResponseWriter.
func TestCommitTimeoutReturns503OverHTTP(t *testing.T) {
	noMiddleware := func(next http.Handler) http.Handler { return next }
	for name, c := range map[string]struct {
		http2      bool
		middleware func(next http.Handler) http.Handler
	}{
		"HTTP/1": {false, noMiddleware},
		"HTTP/2": {true, noMiddleware},
		"a response that ends with its handler": {false, func(next http.Handler) http.Handler {
			return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				next.ServeHTTP(unsizedWriter{flushingWriter{w}}, request)
			})
		}},
		"a Flush that panics": {false, func(next http.Handler) http.Handler {
			inner := func(w http.ResponseWriter, request *http.Request) { next.ServeHTTP(&flushingWriter{w}, request) }
			return http.TimeoutHandler(http.HandlerFunc(inner), time.Hour, "")
		}},
		"a writer that cannot flush": {false, func(next http.Handler) http.Handler { return http.TimeoutHandler(next, time.Hour, "") }},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.openInbox(inbox.Config{CommitTimeout: 50 * time.Millisecond})
			gate := make(chan struct{})
			f.store.interceptCalls("Append", func(c storeCall) error {
				<-gate
				return c.invoke()
			})
			server := httptest.NewUnstartedServer(c.middleware(f.Inbox))
			server.EnableHTTP2 = c.http2
			server.StartTLS()
			defer server.Close()
			defer close(gate)
			client := server.Client()
			client.Timeout = time.Minute
			for _, attempt := range []string{"the first response", "the response to a resend"} {
				request := hookwelltest.Request(t, f.Source, server.URL+"/pay", hookwell.Event{ID: "a"})
				response, err := client.Do(request)
				inboxtest.RequireNoError(t, err)
				body, err := io.ReadAll(response.Body)
				inboxtest.RequireNoError(t, errors.Join(err, response.Body.Close()))
				inboxtest.RequireEqual(t, attempt, []string{response.Status, response.Header.Get("Retry-After"), string(body)},
					[]string{"503 Service Unavailable", "5", `{"error":"not_stored"}`})
			}
			inboxtest.RequireErrorContains(t, f.Ready(t.Context()), "could not be stored")
		})
	}
}

func TestStorePanicDoesNotBlockNextRequest(t *testing.T) {
	f := newFixture(t)
	f.openInbox(inbox.Config{})
	server := httptest.NewServer(f)
	defer server.Close()
	restore := f.store.interceptCalls("Append", func(storeCall) error { panic(http.ErrAbortHandler) })
	request := hookwelltest.Request(t, f.Source, server.URL+"/pay", hookwell.Event{ID: "a"})
	if response, err := server.Client().Do(request); err == nil {
		response.Body.Close()
		t.Fatalf("the response is %s, expected none", response.Status)
	}
	restore()
	f.sendIDs("b")
	f.requireStoredIDs("b")
	inboxtest.RequireEqual(t, "lines about a 503", f.Logs.Count("recorder 503"), 0)
}
