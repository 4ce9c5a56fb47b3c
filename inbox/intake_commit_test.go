package inbox_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

// postBatch queues a request for each ID behind a commit in flight, and returns their status codes.
// Their own commits go to hook.
func (f *fixture) postBatch(hook func(storeCall) error, ids ...string) (statuses []int) {
	t := f.T
	t.Helper()
	release := f.store.blockCalls("Append")
	first := f.postAsync(hookwell.Event{ID: "first"})
	var responses []<-chan int
	for _, id := range ids {
		responses = append(responses, f.postAsync(hookwell.Event{ID: id}))
	}
	for _, response := range responses {
		inboxtest.RequireEqual(t, "responses before the commit", len(response), 0)
	}
	defer f.store.interceptCalls("Append", hook)()
	release()
	inboxtest.RequireEqual(t, "the first response", <-first, 204)
	for _, response := range responses {
		statuses = append(statuses, <-response)
	}
	return statuses
}

func TestGroupCommit(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{})
		var sizes []int
		statuses := f.postBatch(func(c storeCall) error {
			sizes = append(sizes, len(c.records))
			return c.invoke()
		}, "a", "b", "a", "first")
		inboxtest.RequireEqual(t, "responses", statuses, []int{204, 204, 204, 204})
		inboxtest.RequireEqual(t, "commits", sizes, []int{4})
		f.requireStoredIDs("first", "a", "b")
	})
}

func TestIsolatesFailingEventInBatch(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{})
		ids := generateIDs(200)
		statuses := f.postBatch(func(c storeCall) error {
			time.Sleep(100 * time.Millisecond) // A commit for each request would miss the deadline.
			if slices.ContainsFunc(c.records, func(record driver.Record) bool { return record.Event.ProviderID == "77" }) {
				return errDisk
			}
			return c.invoke()
		}, ids...)
		expected := slices.Repeat([]int{204}, len(ids))
		expected[77] = 503
		inboxtest.RequireEqual(t, "responses", statuses, expected)
		f.requireStoredIDs(append([]string{"first"}, slices.Delete(ids, 77, 78)...)...)
		inboxtest.RequireNoError(t, f.Ready(t.Context()))
	})
}

func TestFailedCommitAcknowledgesNoDuplicate(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{})
		inboxtest.RequireEqual(t, "responses", f.postBatch(func(storeCall) error { return errDisk }, "a", "a", "a"), []int{503, 503, 503})
		f.requireStoredIDs("first")
		f.sendIDs("a")
		f.requireStoredIDs("first", "a")
	})
}

func TestFailedCommitReturns503WithoutDetails(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{})
		restore := f.store.failCalls("")
		for range 20 {
			w := inboxtest.Serve(f, f.NewRequest(hookwell.Event{ID: "a"}))
			inboxtest.RequireEqual(t, "response", []any{w.Code, w.Header().Get("Retry-After"), w.Body.String()}, []any{503, "5", `{"error":"not_stored"}`})
		}
		inboxtest.RequireEqual(t, "log lines", f.Logs.Count(errDisk.Error()), 1)
		inboxtest.RequireErrorContains(t, f.Inbox.Inbox.Drain(t.Context()), errDisk.Error())
		restore()
		f.Drain()
		inboxtest.RequireEqual(t, "counts, which survive the failure", f.listCounterTotals(), []string{"unstored pay  20"})
	})
}

func TestDeduplicatesResendAfterUnacknowledgedCommit(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var recorder attemptRecorder
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: recorder.Wrap(nil)})
		restore := f.store.interceptCalls("Append", func(c storeCall) error {
			inboxtest.RequireNoError(t, c.invoke())
			return errDisk
		})
		inboxtest.RequireEqual(t, "response", f.postEvent(hookwell.Event{ID: "a"}), 503)
		restore()
		f.sendIDs("a")
		f.Drain()
		recorder.requireAttempts(t, "a#1")
	})
}

func TestRetriesSingleRequestCommitOnce(t *testing.T) {
	runInBubble(t, func(_ *testing.T, f *fixture) {
		f.openInbox(inbox.Config{})
		var restore func()
		restore = f.store.interceptCalls("Append", func(storeCall) error {
			restore()
			return errDisk
		})
		f.sendIDs("a")
		f.requireStoredIDs("a")
	})
}

func TestCommitTimeoutReturns503(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{})
		release := f.store.blockCalls("Append")
		first := f.postAsync(hookwell.Event{ID: "a"})
		advanceTime(3 * time.Second)
		second := f.postAsync(hookwell.Event{ID: "b"})
		advanceTime(time.Second)
		third := f.postAsync(hookwell.Event{ID: "c"})
		advanceTime(time.Second)
		inboxtest.RequireEqual(t, "responses after five seconds", []int{len(first), len(second)}, []int{1, 0})
		advanceTime(3 * time.Second)
		inboxtest.RequireEqual(t, "responses", []int{<-first, <-second, len(third)}, []int{503, 503, 0})
		inboxtest.RequireErrorContains(t, f.Ready(t.Context()), "could not be stored")
		release()
		inboxtest.RequireEqual(t, "the request that still had time", <-third, 204)
		f.requireStoredIDs("c")
	})
}

func TestMaxWaitingCountsUncompressedBytes(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{MaxWaiting: 250 << 10})
		body := []byte(strings.Repeat("a", 100<<10))
		release := f.store.blockCalls("Append")
		first, second := f.postAsync(hookwell.Event{Body: body}), f.postAsync(hookwell.Event{Body: body})
		third := f.postAsync(hookwell.Event{Body: body})
		inboxtest.RequireEqual(t, "responses at once", []int{len(first), len(second), len(third)}, []int{0, 0, 1})
		release()
		inboxtest.RequireEqual(t, "responses", []int{<-first, <-second, <-third}, []int{204, 204, 503})
		inboxtest.RequireEqual(t, "a single body over MaxWaiting", f.postEvent(hookwell.Event{Body: make([]byte, 1<<20)}), 204)
	})
}

func TestStoresEventAfterClientDisconnects(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{})
		release := f.store.blockCalls("Append")
		ctx, disconnect := context.WithCancel(t.Context())
		go inboxtest.Serve(f, f.NewRequest(hookwell.Event{ID: "a"}).WithContext(ctx))
		synctest.Wait()
		received := make(chan error)
		go func() {
			_, err := f.Receive(ctx, f.Source, hookwell.Event{ID: "b"})
			received <- err
		}()
		synctest.Wait()
		connected := f.postAsync(hookwell.Event{ID: "c"})
		disconnect()
		inboxtest.RequireErrorContains(t, <-received, "context canceled")
		release()
		inboxtest.RequireEqual(t, "the other in the batch", <-connected, http.StatusNoContent)
		f.requireStoredIDs("a", "b", "c")
	})
}

func TestReadyReflectsStoreAndCachesProbe(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{})
		var writes atomic.Int32
		f.store.interceptCalls("AddCounters", func(c storeCall) error {
			writes.Add(1)
			return c.invoke()
		})
		for range 50 {
			inboxtest.RequireNoError(t, f.Ready(t.Context()))
		}
		inboxtest.RequireEqual(t, "writes", writes.Load(), 1)

		f.store.failCalls("AddCounters")
		advanceTime(time.Second)
		inboxtest.RequireErrorContains(t, f.Ready(t.Context()), errDisk.Error())
		release := f.store.blockCalls("AddCounters")
		advanceTime(time.Second)
		inboxtest.RequireErrorContains(t, f.Ready(t.Context()), "did not commit in time")
		release()
		advanceTime(time.Second)
		inboxtest.RequireNoError(t, f.Ready(t.Context()))

		restore := f.store.failCalls("Append") // As on a full disk, where a small write may still fit.
		f.postEvent(hookwell.Event{})
		inboxtest.RequireErrorContains(t, f.Ready(t.Context()), "could not be stored")
		restore()
		f.sendIDs("a")
		inboxtest.RequireNoError(t, f.Ready(t.Context()))
	})
}
