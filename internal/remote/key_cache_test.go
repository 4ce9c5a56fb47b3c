package remote_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/internal/remote"
)

func TestFailedFetchReturns503AndIsNotCached(t *testing.T) {
	for name, handler := range map[string]http.HandlerFunc{
		"error":    func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) },
		"redirect": http.RedirectHandler("https://example.com/a.pem", http.StatusFound).ServeHTTP,
		"not PEM":  func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") },
		"too long": func(w http.ResponseWriter, r *http.Request) {
			serveCertificate("sns.amazonaws.com", getNextYear())(w, r)
			fmt.Fprint(w, strings.Repeat(" ", 1<<20))
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newMockProvider(t, "sns", nil, handler)
			assertRead(t, p.source, newSNSRequest(nil), hookwell.ReasonKeyUnavailable)
			p.assertFetchCount(1)
			p.handler = serveCertificate("sns.amazonaws.com", getNextYear())
			assertRead(t, p.source, newSNSRequest(nil), "")
		})
	}
}

func TestForgedRequestsDoNotEvictVerifiedKey(t *testing.T) {
	p := newSNSProvider(t) // serves a certificate at every URL
	assertRead(t, p.source, newSNSRequest(nil), "")
	forged := mergeFields(newSNSMessage(nil), fields{"Message": "forged"})
	for i := range 80 {
		if i < 70 {
			p.clock.Advance(10 * time.Second)
		}
		forged["SigningCertURL"] = fmt.Sprintf("https://sns.us-east-1.amazonaws.com/%d.pem", i)
		if _, err := p.source.Verify(newRequest("/", ""), []byte(encodeJSON(forged))); err == nil {
			t.Fatal("a forgery verified")
		}
	}
	assertRead(t, p.source, newSNSRequest(nil), "")
}

func TestRemovedCertificateIsUsableForOneDay(t *testing.T) {
	p := newSNSProvider(t)
	assertRead(t, p.source, newSNSRequest(nil), "")
	p.handler = http.NotFound
	p.clock.Advance(2 * time.Hour)
	for range 3 {
		assertRead(t, p.source, newSNSRequest(nil), "")
	}
	p.assertFetchCount(2)
	p.clock.Advance(23 * time.Hour)
	assertRead(t, p.source, newSNSRequest(nil), hookwell.ReasonKeyUnavailable)
}

func TestForgedRequestsDoNotStarveFetchOfNewKey(t *testing.T) {
	for _, s := range listFetchingSchemes() {
		t.Run(s.name, func(t *testing.T) {
			p := s.newProvider(t)
			if s.subject != "" {
				p.handler = http.NotFound
			}
			for i := range 50 {
				if _, err := p.source.Read(httptest.NewRecorder(), s.newRequest(fmt.Sprint("forged", i), p.clock.Now()), nil); err == nil {
					t.Fatal("an unknown key verified a request")
				}
			}
			p.handler = s.serveKey
			assertRead(t, p.source, s.newRequest("real", p.clock.Now()), "")
			if s.name == "pubsub" {
				p.assertFetchCount(5)
			}
		})
	}
}

func TestFetchQueueIsBoundedAndServesRealRequest(t *testing.T) {
	s := getFetchingScheme("sns")
	synctest.Test(t, func(t *testing.T) {
		var inFlightCount atomic.Int64
		p := newMockProvider(t, "sns", nil, func(w http.ResponseWriter, r *http.Request) {
			if count := inFlightCount.Add(1); count > remote.MaxConcurrentFetches {
				t.Errorf("%d concurrent fetches, expected at most %d", count, remote.MaxConcurrentFetches)
			}
			defer inFlightCount.Add(-1)
			time.Sleep(100 * time.Millisecond)
			if strings.Contains(r.URL.Path, "forged") {
				http.NotFound(w, r)
			} else {
				s.serveKey(w, r)
			}
		})
		p.clock.Set(getRootCA().NotAfter.AddDate(-10, 0, 0)) // synctest starts in 2000
		assertRead(t, p.source, s.newRequest("cached", p.clock.Now()), "")
		var group sync.WaitGroup
		for i := range 1000 {
			group.Go(func() {
				assertRead(t, p.source, s.newRequest(fmt.Sprint("forged", i), p.clock.Now()), hookwell.ReasonKeyUnavailable)
			})
		}
		synctest.Wait()
		start := time.Now()
		assertRead(t, p.source, s.newRequest("cached", p.clock.Now()), "")
		if delay := time.Since(start); delay != 0 {
			t.Errorf("a request with a cached key waited %s", delay)
		}
		assertRead(t, p.source, s.newRequest("real", p.clock.Now()), "")
		group.Wait()
	})
}

func TestUsableAgeDuringOutage(t *testing.T) {
	for _, s := range listFetchingSchemes() {
		t.Run(s.name, func(t *testing.T) {
			p := s.newProvider(t)
			assertRead(t, p.source, s.newRequest("real", p.clock.Now()), "")
			p.handler = respondUnavailable
			p.clock.Advance(30 * 24 * time.Hour)
			if s.subject == "" {
				assertRead(t, p.source, s.newRequest("real", p.clock.Now()), hookwell.ReasonKeyUnavailable)
				return
			}
			assertRead(t, p.source, s.newRequest("real", p.clock.Now()), "")
			p.clock.Advance(365 * 24 * time.Hour)
			assertRead(t, p.source, s.newRequest("real", p.clock.Now()), hookwell.ReasonSignatureMismatch)
		})
	}
}
