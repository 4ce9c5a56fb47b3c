package forward_test

import (
	"bytes"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/forward"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/handlertest"
)

func TestRedirectIsNotFollowedAndFailsUnlessListed(t *testing.T) {
	url := startServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/login" {
			t.Error("the redirect was followed")
			return
		}
		http.Redirect(w, r, "/login", http.StatusFound)
	})
	if r := runAttempt(t, forward.Config{URL: url}, hookwell.Event{}); r.State != driver.Waiting || r.Attempt.Status != 302 || !strings.Contains(r.Attempt.Error, "302") {
		t.Errorf("state %d, %+v", r.State, r.Attempt)
	}
	if r := runAttempt(t, forward.Config{URL: url, SuccessStatuses: []int{302}}, hookwell.Event{}); r.State != driver.Done {
		t.Errorf("with 302 listed: %+v", r.Attempt)
	}
}

func TestRetryAfterIsCapped(t *testing.T) {
	clock := hookwelltest.NewClock()
	for value, expected := range map[string]time.Duration{
		"120": 2 * time.Minute,
		clock.Now().Add(time.Hour).UTC().Format(http.TimeFormat): time.Hour,
		"99999999999999999999999":                                driver.MaxRequestedDelay,
		// These get the default initial delay.
		"0": time.Second, "-5": time.Second, "soon": time.Second,
		clock.Now().Add(-time.Hour).UTC().Format(http.TimeFormat): time.Second,
	} {
		url := startServer(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", value)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		if got := runAttempt(t, forward.Config{URL: url, Clock: clock}, hookwell.Event{}).Delay; (got - expected).Abs() > 100*time.Millisecond {
			t.Errorf("Retry-After %q gave a delay of %s, expected %s", value, got, expected)
		}
	}
}

func TestOnlyUnavailabilityOpensTheCircuitBreaker(t *testing.T) {
	const eventCount = 20
	for status, breakerOpens := range map[int]bool{429: true, 502: true, 503: true, 504: true, 0: true, 400: false, 500: false} {
		source := newStripeSource(t)
		url := startServer(t, func(w http.ResponseWriter, _ *http.Request) {
			if status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.WriteHeader(status)
		})
		r := handlertest.New(t, source, inbox.Config{Clock: hookwelltest.NewClock(), Destinations: []inbox.Destination{
			{Name: "app", Concurrency: 1, Handler: newHandler(t, forward.Config{URL: url, Source: source})},
		}})
		for range eventCount {
			r.Send(hookwell.Event{})
		}
		if n := len(r.Results()); n < eventCount != breakerOpens {
			t.Errorf("status %d: %d of %d events were attempted immediately", status, n, eventCount)
		}
	}
}

func TestSlowDestinationTimesOutWithoutAffectingOthers(t *testing.T) {
	source := newStripeSource(t)
	newDestination := func(name string, timeout time.Duration, h http.HandlerFunc) inbox.Destination {
		return inbox.Destination{Name: name, Timeout: timeout, Handler: newHandler(t, forward.Config{URL: startServer(t, h), Source: source})}
	}
	hang := func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}
	r := handlertest.New(t, source, inbox.Config{Clock: hookwelltest.NewClock(), Destinations: []inbox.Destination{
		newDestination("hangs", 200*time.Millisecond, hang),
		newDestination("stalls", 200*time.Millisecond, func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusInternalServerError)
			http.NewResponseController(w).Flush()
			hang(w, r)
		}),
		newDestination("streams", time.Minute, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusInternalServerError)
			for _, err := io.WriteString(w, "start "); err == nil; {
				_, err = w.Write(make([]byte, 1024))
			}
		}),
		newDestination("good", time.Minute, func(http.ResponseWriter, *http.Request) {}),
	}})
	r.Send(hookwell.Event{})

	attempts := map[string]*driver.Attempt{}
	for _, result := range r.Results() {
		attempts[result.Destination] = result.Attempt
	}
	for _, name := range []string{"hangs", "stalls"} {
		if !strings.Contains(attempts[name].Error, "timeout") {
			t.Errorf("%s: %+v", name, attempts[name])
		}
	}
	if a := attempts["streams"]; a.Status != 500 || !strings.HasPrefix(a.Output, "start ") || strings.Contains(a.Error, "timeout") {
		t.Errorf("streams: status %d, error %q, output %.20q", a.Status, a.Error, a.Output)
	}
	if a := attempts["good"]; a.Error != "" || a.Status != 200 {
		t.Errorf("good: %+v", a)
	}
}

func TestSecretsAreRedactedFromErrorsOutputAndLogs(t *testing.T) {
	closed := httptest.NewServer(nil)
	closed.Close()
	signatures := make(chan string, 1)
	for name, url := range map[string]string{
		"refused": closed.URL,
		"echoes the request": startServer(t, func(w http.ResponseWriter, r *http.Request) {
			signatures <- r.Header.Get("Stripe-Signature")
			_, password, _ := r.BasicAuth()
			w.WriteHeader(http.StatusNotFound)
			fmt.Fprintln(w, "Cannot POST", r.RequestURI, password, r.URL.Query(), r.Header)
		}),
		"malformed response": startServer(t, func(w http.ResponseWriter, r *http.Request) {
			conn, _, _ := http.NewResponseController(w).Hijack()
			defer conn.Close()
			fmt.Fprintf(conn, "%s\r\n", r.RequestURI)
		}),
	} {
		var log bytes.Buffer
		clock := hookwelltest.NewClock()
		source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "stripe", Clock: clock})
		r := handlertest.New(t, source, inbox.Config{
			Clock: clock, Logger: slog.New(slog.NewTextHandler(&log, nil)),
			Destinations: []inbox.Destination{{Name: "app", Handler: newHandler(t, forward.Config{
				URL:    strings.Replace(url, "//", "//user:marker-password@", 1) + "/marker-path?key=marker-query",
				Source: source, Header: http.Header{"X-Key": {"Bearer marker-header"}},
			})}},
		})
		r.Send(hookwell.Event{Header: http.Header{"Authorization": {"marker-sender"}}})
		clock.Advance(time.Minute)
		a := r.Result().Attempt
		if all := a.Error + a.Output + log.String(); a.Error == "" || log.Len() == 0 || strings.Contains(all, "marker") {
			t.Errorf("%s: %s", name, all)
		}
		if a.Status == 404 && (!strings.HasPrefix(a.Output, "Cannot POST") || strings.Contains(a.Output, <-signatures)) {
			t.Errorf("%s: the output is %s", name, a.Output)
		}
	}
}
