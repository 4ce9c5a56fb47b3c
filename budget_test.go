package hookwell_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/internal/testutil/logtest"
)

type budgetFixture struct {
	*httptest.Server
	t      *testing.T
	source *hookwell.Source
	budget *hookwell.Budget
}

func newBudgetFixture(t *testing.T, size int64, waitTimeout, idleTimeout time.Duration) budgetFixture {
	b := budgetFixture{t: t, budget: hookwell.NewBudget(size)}
	b.budget.SetTimeouts(waitTimeout, idleTimeout)
	b.source = hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "github", Logger: new(logtest.Buffer).Logger()})
	b.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if e, err := b.source.Read(w, r, b.budget); err == nil {
			b.source.Acknowledge(w, e)
		}
	}))
	t.Cleanup(b.Close)
	return b
}

// startStalledUpload declares a Content-Length of 24 MiB and sends only sentBytes of it.
func (b budgetFixture) startStalledUpload(sentBytes int) net.Conn {
	conn := must(net.Dial("tcp", b.Listener.Addr().String()))
	b.t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "POST / HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", 24<<20, make([]byte, sentBytes))
	return conn
}

func (b budgetFixture) sendBody(size int) int {
	w := httptest.NewRecorder()
	if _, err := b.source.Read(w, hookwelltest.Request(b.t, b.source, "/", hookwell.Event{Body: make([]byte, size)}), b.budget); err != nil {
		return w.Code
	}
	return http.StatusNoContent
}

func (b budgetFixture) waitForUploads(expected int) (availableBytes int64) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(time.Millisecond) {
		if uploads, availableBytes := b.budget.GetUsage(); uploads == expected {
			return availableBytes
		}
	}
	b.t.Fatalf("timed out waiting for %d uploads", expected)
	return 0
}

func TestContentLengthReservesNoMemory(t *testing.T) {
	b := newBudgetFixture(t, 8<<20, 0, time.Hour)
	for range 200 {
		b.startStalledUpload(100)
	}
	if status := b.sendBody(5 << 20); status != http.StatusNoContent {
		t.Errorf("status %d", status)
	}
}

func TestExhaustedBudgetRejectsOnlyLargeBodies(t *testing.T) {
	b := newBudgetFixture(t, 0, 0, time.Hour)
	conn := b.startStalledUpload(100 << 10)
	b.waitForUploads(1)
	if large, small := b.sendBody(1<<20), b.sendBody(64<<10); large != http.StatusServiceUnavailable || small != http.StatusNoContent {
		t.Errorf("a large body got %d, and a small one %d", large, small)
	}
	conn.Close()
	if availableBytes := b.waitForUploads(0); availableBytes != 0 || b.sendBody(1<<20) != http.StatusNoContent {
		t.Errorf("the budget did not recover: %d bytes available", availableBytes)
	}
}

func TestStalledUploadIsAborted(t *testing.T) {
	b := newBudgetFixture(t, 0, time.Minute, 50*time.Millisecond)
	conn := b.startStalledUpload(100 << 10)
	b.waitForUploads(1)
	if status := b.sendBody(1 << 20); status != http.StatusNoContent {
		t.Errorf("status %d", status)
	}
	_ = conn.SetReadDeadline(time.Now().Add(30 * time.Second))
	if _, err := io.ReadAll(conn); err != nil {
		t.Errorf("the stalled connection was not closed: %v", err)
	}
}

func TestBurstLargerThanBudgetSucceeds(t *testing.T) {
	const size = 1 << 20
	b := newBudgetFixture(t, size, time.Minute, time.Minute)
	var group sync.WaitGroup
	for range 20 {
		group.Go(func() {
			status := sendRequest(t, b.Server, hookwelltest.Request(t, b.source, b.URL, hookwell.Event{Body: make([]byte, size)}))
			if _, availableBytes := b.budget.GetUsage(); status != http.StatusNoContent || availableBytes < -size {
				t.Errorf("status %d, %d bytes available", status, availableBytes)
			}
		})
	}
	group.Wait()
	if availableBytes := b.waitForUploads(0); availableBytes != size {
		t.Errorf("%d bytes available at the end", availableBytes)
	}
}

func TestNewestUploadPrecedesStalledUploads(t *testing.T) {
	b := newBudgetFixture(t, 0, time.Hour, time.Hour)
	first := b.startStalledUpload(100 << 10)
	b.waitForUploads(1)
	for range 20 {
		b.startStalledUpload(65 << 10)
	}
	b.waitForUploads(21)
	status := make(chan int)
	go func() { status <- b.sendBody(1 << 20) }()
	b.waitForUploads(22)
	first.Close()
	if got := <-status; got != http.StatusNoContent {
		t.Errorf("status %d", got)
	}
}

// deadlineRecorder records the read deadlines that a handler sets.
type deadlineRecorder struct {
	http.ResponseWriter
	deadlines []time.Time
}

func (d *deadlineRecorder) SetReadDeadline(t time.Time) error {
	d.deadlines = append(d.deadlines, t)
	return nil
}

func TestReadDeadlineIsClearedAfterUpload(t *testing.T) {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "github"})
	seen := make(chan []time.Time, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d := &deadlineRecorder{ResponseWriter: w}
		_, _ = source.Read(d, r, nil)
		seen <- d.deadlines
	}))
	defer server.Close()
	sendRequest(t, server, hookwelltest.Request(t, source, server.URL, hookwell.Event{}))
	if set := <-seen; len(set) != 2 || set[0].IsZero() || time.Until(set[0]) > time.Minute || !set[1].IsZero() {
		t.Errorf("deadlines %v", set)
	}
}

func TestHTTP2UploadsWithSharedWindow(t *testing.T) {
	const size = 2 << 20
	for name, test := range map[string]struct {
		limitBytes     int64
		allowsOverload bool
	}{"within three times the limit": {3 * size, false}, "above it": {size / 2, true}} {
		t.Run(name, func(t *testing.T) {
			source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "github", Logger: new(logtest.Buffer).Logger()})
			budget := hookwell.NewBudget(test.limitBytes)
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if e, err := source.Read(w, r, budget); err == nil {
					source.Acknowledge(w, e)
				}
			}))
			server.EnableHTTP2 = true
			server.StartTLS()
			defer server.Close()
			upload := func(bodySize int) {
				status := sendRequest(t, server, hookwelltest.Request(t, source, server.URL, hookwell.Event{Body: make([]byte, bodySize)}))
				if status != http.StatusNoContent && (!test.allowsOverload || status != http.StatusServiceUnavailable) {
					t.Errorf("status %d", status)
				}
				if _, availableBytes := budget.GetUsage(); availableBytes < -2*test.limitBytes-size {
					t.Errorf("%d bytes available", availableBytes)
				}
			}
			upload(1) // opens the connection that the others share
			var uploads sync.WaitGroup
			for range 8 {
				uploads.Go(func() { upload(size) })
			}
			uploads.Wait()
		})
	}
}
