package hookwelltest_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

func TestRequestVerifiesForEveryScheme(t *testing.T) {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	defer server.Close()
	for _, info := range hookwell.Schemes() {
		source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: info.Name, Secrets: []string{hookwelltest.Secret(t, info.Name)}})
		mux.Handle("/"+info.Name, source.Handler(func(w http.ResponseWriter, _ *http.Request, _ hookwell.Event) { w.WriteHeader(http.StatusTeapot) }))
		response, err := server.Client().Do(hookwelltest.Request(t, source, server.URL+"/"+info.Name, hookwell.Event{}))
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != http.StatusTeapot {
			t.Errorf("%s: status %d", info.Name, response.StatusCode)
		}
	}
}

func TestHeadersDefaultToRandomIDAndSourceTime(t *testing.T) {
	clock := hookwelltest.NewClock()
	clock.Set(time.Unix(1e9, 0))
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "standard", Clock: clock})
	body, seen := []byte(`{"type":"a"}`), map[string]bool{"": true}
	for range 2 {
		r := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
		r.Header = hookwelltest.Headers(t, source, hookwell.Event{Body: body})
		e, err := source.Verify(r, body)
		if err != nil || seen[e.ID] || !e.Time.Equal(clock.Now()) {
			t.Errorf("got %+v and %v", e, err)
		}
		seen[e.ID] = true
		clock.Advance(time.Hour)
		if _, err := source.Verify(r, body); err == nil {
			t.Error("accepted an hour later")
		}
	}
}

// failureRecorder records a fatal error instead of ending the test.
type failureRecorder struct {
	testing.TB
	failed bool
}

func (f *failureRecorder) Fatalf(string, ...any) { f.failed = true }

func TestHeadersFailsForASignatureInTheBody(t *testing.T) {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "mailgun"})
	spy := &failureRecorder{TB: t}
	if hookwelltest.Headers(spy, source, hookwell.Event{Body: []byte("{}")}); !spy.failed {
		t.Error("returned headers that sign nothing")
	}
}
