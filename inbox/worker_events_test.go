package inbox_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func (f *fixture) countCalls(method string) *atomic.Int32 {
	count := new(atomic.Int32)
	f.store.interceptCalls(method, func(c storeCall) error {
		count.Add(1)
		return c.invoke()
	})
	return count
}

func newDestinations(count int, handler inbox.Handler) (destinations []inbox.Destination) {
	for i := range count {
		destinations = append(destinations, inbox.Destination{Name: "app" + strconv.Itoa(i), Handler: handler})
	}
	return destinations
}

func TestLargeEventIsLoadedOnceForAllDestinations(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		body := make([]byte, 1<<20)
		rand.Read(body)
		f.openInbox(inbox.Config{}, newDestinations(10, func(_ context.Context, e inbox.Event) error {
			if !bytes.Equal(e.Body, body) {
				t.Error("a handler got another body")
			}
			clear(e.Body) // Each attempt has its own copy.
			return nil
		})...)
		f.Send(hookwell.Event{ID: "a", Body: body})
		loads := f.countCalls("LoadEvents")
		f.Drain()
		inboxtest.RequireEqual(t, "done", f.countDone(), "10")
		inboxtest.RequireEqual(t, "loads", loads.Load(), 1)
	})
}

func TestLargeBodiesInFlightAreBoundedAndDelayNoSmallOne(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		const bodySize, maxBytes = 12 << 20, 96 << 20
		f.Source = f.newSource(hookwell.SourceConfig{MaxBody: bodySize})
		var inFlight atomic.Int64
		destinations := newDestinations(6, func(_ context.Context, e inbox.Event) error {
			defer inFlight.Add(-int64(len(e.Body)))
			if total := inFlight.Add(int64(len(e.Body))); total > maxBytes {
				t.Errorf("handlers have %d bytes", total)
			}
			time.Sleep(20 * time.Second) // With the wait for memory, this is longer than the timeout.
			return nil
		})
		for i := range destinations {
			destinations[i].When = func(e inbox.Event) (bool, error) { return e.ID != "small", nil }
		}
		small := inbox.Destination{Name: "small", Handler: inboxtest.NewHandler(nil), When: func(e inbox.Event) (bool, error) { return e.ID == "small", nil }}
		f.openInbox(inbox.Config{}, append(destinations, small)...)
		for _, id := range generateIDs(3) {
			f.Send(hookwell.Event{ID: id, Body: bytes.Repeat([]byte(id), bodySize)})
		}
		f.startWorker()
		f.sendIDs("small")
		advanceTime(0)
		inboxtest.RequireEqual(t, "done at once", f.countDone(), "1")
		advanceTime(3 * time.Minute)
		f.requireAttemptErrors(make([]string, 19)...)
	})
}

func TestFailedLoadSpendsNoAttempt(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var recorder attemptRecorder
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: recorder.Wrap(nil), Retry: inbox.Retry{Attempts: 1}})
		f.sendIDs("a")
		restore := f.store.failCalls("LoadEvents")
		f.startWorker()
		advanceTime(time.Minute)
		restore()
		advanceTime(inbox.DefaultLease)
		recorder.requireAttempts(t, "a#1")
		f.requireStates(driver.Done)
	})
}

func TestOnlyDestinationsWithWorkCostRequests(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		destinations := newDestinations(2000, inboxtest.NewHandler(nil))
		for i := range destinations {
			destinations[i].Types = []string{"type" + strconv.Itoa(i)}
		}
		f.openInbox(inbox.Config{}, destinations...)
		requests := f.countCalls("Work")
		f.startWorker()
		f.Send(hookwell.Event{ID: "a", Type: "type1999"})
		advanceTime(inbox.DefaultLease)
		inboxtest.RequireNoError(t, f.reconfigureDestinations(destinations...))
		advanceTime(inbox.DefaultLease)
		f.requireStates(driver.Done)
		inboxtest.RequireEqual(t, "requests: one claim and one result", requests.Load(), 2)
	})
}

func TestEventCacheRetainsNoLargeBody(t *testing.T) {
	const bodySize, eventCount = 512 << 10, 32
	padding := strings.Repeat("a", bodySize) // It compresses to a small payload.
	getHeapSize := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // This one empties each sync.Pool.
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: inboxtest.NewHandler(nil)})
		f.startWorker()
		before := getHeapSize()
		for _, id := range generateIDs(eventCount) {
			f.Send(hookwell.Event{ID: id, Body: []byte(`{"type":"paid","padding":"` + padding + `"}`)})
		}
		advanceTime(time.Second)
		if growth := getHeapSize() - before; growth > bodySize*eventCount/4 {
			t.Errorf("the heap grew by %d bytes", growth)
		}
	})
}
