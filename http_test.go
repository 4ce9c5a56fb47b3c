package hookwell_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/internal/testutil/logtest"
)

func TestMiddlewarePreservesBodyAndPassesDuplicates(t *testing.T) {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "stripe"})
	const body = `{"id":"evt_1","note":"ç 🎉"}`
	calls := 0
	handler := source.Middleware(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls++
		e, ok := hookwell.FromContext(r.Context())
		if again := must(io.ReadAll(r.Body)); !ok || e.ID != "evt_1" || string(again) != body {
			t.Errorf("got %+v and %s", e, again)
		}
		source.Acknowledge(w, e)
	}))
	for range 2 {
		r, w := hookwelltest.Request(t, source, "/", hookwell.Event{Body: []byte(body)}), httptest.NewRecorder()
		r.Body, r.ContentLength = io.NopCloser(iotest.OneByteReader(r.Body)), -1
		if handler.ServeHTTP(w, r); w.Code != http.StatusNoContent {
			t.Errorf("status %d", w.Code)
		}
	}
	handler.ServeHTTP(httptest.NewRecorder(), newPostRequest(body))
	if _, ok := hookwell.FromContext(t.Context()); ok || calls != 2 {
		t.Errorf("%d calls", calls)
	}
}

func TestDetectsConsumedBody(t *testing.T) {
	signed := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "github"})
	// With a token, an emptied body would verify, and the event would be lost.
	token := hookwelltest.NewSource(t, hookwell.SourceConfig{Custom: &hookwell.Scheme{Algorithm: "token", Signature: "header.X-Token"}})
	form := hookwell.Event{Body: []byte("payload=%7B%7D"), Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}}
	for _, source := range []*hookwell.Source{signed, token} {
		for _, consume := range []func(*http.Request){
			func(r *http.Request) { _ = r.ParseForm() },
			func(r *http.Request) { r.ContentLength = -1; _ = r.ParseForm() },
			func(r *http.Request) { _, _ = io.ReadAll(r.Body) },
			func(r *http.Request) { _, _ = r.Body.Read(make([]byte, 3)) },
		} {
			r := hookwelltest.Request(t, source, "/", form)
			consume(r)
			if w := assertRejected(t, source, r, hookwell.ReasonBodyConsumed); w.Body.String() != unauthorizedBody {
				t.Errorf("response body %s", w.Body)
			}
		}
	}
}

func TestBodyLimitIsExact(t *testing.T) {
	for name, limit := range map[string]int{"stripe": 1 << 20, "github": 25 << 20} {
		source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: name})
		server := httptest.NewServer(source.Handler(func(w http.ResponseWriter, _ *http.Request, e hookwell.Event) { source.Acknowledge(w, e) }))
		t.Cleanup(server.Close)
		for _, chunked := range []bool{false, true} {
			r := hookwelltest.Request(t, source, server.URL, hookwell.Event{Body: make([]byte, limit)})
			oversized := newPostRequest("")
			infinite := &infiniteReader{}
			oversized.Body, oversized.ContentLength = io.NopCloser(infinite), int64(limit+1)
			if chunked {
				r.ContentLength, oversized.ContentLength = -1, -1
			}
			status := sendRequest(t, server, r)
			w := assertRejected(t, source, oversized, hookwell.ReasonBodyTooLarge)
			if status != http.StatusNoContent || w.Code != http.StatusRequestEntityTooLarge || infinite.byteCount > limit+1 || !chunked && infinite.byteCount > 0 {
				t.Errorf("%s, chunked %v: %d at the limit, %d past it after %d bytes", name, chunked, status, w.Code, infinite.byteCount)
			}
		}
		if _, err := source.Verify(newPostRequest(""), make([]byte, limit+1)); getReason(err) != hookwell.ReasonBodyTooLarge {
			t.Errorf("Verify returned %v", err)
		}
	}
}

// infiniteReader never returns EOF.
type infiniteReader struct{ byteCount int }

func (c *infiniteReader) Read(p []byte) (int, error) {
	c.byteCount += len(p)
	return len(p), nil
}

func TestRejectsTruncatedUpload(t *testing.T) {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "github"})
	r := hookwelltest.Request(t, source, "/", hookwell.Event{})
	r.Body = io.NopCloser(io.MultiReader(r.Body, iotest.ErrReader(io.ErrUnexpectedEOF)))
	if w := assertRejected(t, source, r, hookwell.ReasonBodyIncomplete); w.Code != http.StatusBadRequest {
		t.Errorf("status %d", w.Code)
	}
}

func TestUnsupportedMethodReturns405(t *testing.T) {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "github"})
	w := assertRejected(t, source, hookwelltest.Request(t, source, "/", hookwell.Event{Method: http.MethodPut}), hookwell.ReasonMethod)
	if w.Code != http.StatusMethodNotAllowed || w.Header().Get("Allow") != "POST" {
		t.Errorf("got %d %v", w.Code, w.Header())
	}
}

func TestRejectionLogIsThrottledAndOmitsRequestData(t *testing.T) {
	var log logtest.Buffer
	secret, marker, clock := rand.Text(), rand.Text(), hookwelltest.NewClock()
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "github", Secrets: []string{secret}, Clock: clock, Logger: log.Logger(), Explain: true})
	forgedSignature := computeHMACHex("other", marker)
	sendForgedRequest := func() {
		r := newPostRequest(marker, "X-Hub-Signature-256", "sha256="+forgedSignature, "X-GitHub-Delivery", marker, "Authorization", marker)
		r.URL.RawQuery = marker
		assertRejected(t, source, r, hookwell.ReasonSignatureMismatch)
	}
	for range 1000 {
		sendForgedRequest()
	}
	assertRejected(t, source, newPostRequest(marker, "X-Sig-"+marker, "sha256="+computeHMACHex(secret, marker)), hookwell.ReasonSignatureMissing)
	clock.Advance(10 * time.Second)
	sendForgedRequest()
	text := log.String()
	if strings.Count(text, "\n") != 7 || strings.Count(text, "hint=") != 7 || !strings.Contains(text, "not_logged=995") || !strings.Contains(text, "signature_missing") {
		t.Errorf("logged:\n%s", text)
	}
	for _, sensitive := range []string{secret, marker, forgedSignature, computeHMACHex(secret, marker)} {
		if bytes.Contains(bytes.ToLower([]byte(text)), bytes.ToLower([]byte(sensitive))) {
			t.Errorf("the log contains %s", sensitive)
		}
	}
}

func TestVerifiedRoutesMatchesMuxRouting(t *testing.T) {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "github"})
	plain := http.NotFoundHandler()
	mux, inner := http.NewServeMux(), http.NewServeMux()
	mux.Handle("POST /hook", source.Middleware(plain))
	mux.Handle("DELETE /hook", plain)
	mux.Handle("/api/", inner)
	mux.Handle("/", plain)
	inner.Handle("/api/hook", source.Middleware(plain))
	inner.Handle("/api/profile", plain)
	for route, expected := range map[string]bool{
		"POST /hook": true, "POST /api/hook": true,
		"DELETE /hook": false, "POST /api/profile": false, "POST /hook/../profile": false, "POST /hook%2F": false, "POST /profile?/hook": false,
	} {
		method, target, _ := strings.Cut(route, " ")
		if got := hookwell.VerifiedRoutes(mux)(httptest.NewRequest(method, target, nil)); got != expected {
			t.Errorf("%s: got %v", route, got)
		}
	}
}

func TestVerifyReturnsSignedHandshakeAsEvent(t *testing.T) {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "sns"})
	confirmation := source.Sample("", "")
	confirmation.Body = bytes.Replace(confirmation.Body, []byte(`"Notification"`), []byte(`"SubscriptionConfirmation"`), 1)
	r := hookwelltest.Request(t, source, "/", confirmation)
	// The caller needs the event to confirm the subscription itself.
	if e, err := source.Verify(r, peekBody(r)); err != nil || !bytes.Contains(e.Body, []byte("SubscriptionConfirmation")) {
		t.Errorf("Verify returned %s, %v", e.Body, err)
	}
	if _, err := source.Read(httptest.NewRecorder(), r, nil); !errors.Is(err, hookwell.ErrHandshake) {
		t.Errorf("Read returned %v, expected ErrHandshake", err)
	}
}
