package inbox_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func TestRateLimitAcrossInstances(t *testing.T) {
	for _, n := range []int{2, 50, 120} {
		runInBubble(t, func(t *testing.T, f *fixture) {
			var recorder attemptRecorder
			app := inbox.Destination{Handler: recorder.Wrap(nil), Rate: inbox.Rate{N: n, Per: time.Second}}
			f.openInbox(inbox.Config{}, app)
			f.sendIDs(generateIDs(n + n/4 + 2)...)
			f.startWorker()
			f.newPeer(inbox.Config{}, app).startWorker()
			advanceTime(time.Second - time.Microsecond)
			if started := len(recorder.Calls()); started < n || started > n+n/50 {
				t.Fatalf("%d attempts started in a second, at a rate of %d", started, n)
			}
		})
	}
}

func TestOpenCircuitKeepsLowerRateLimit(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var recorder attemptRecorder
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: recorder.Wrap(inboxtest.NewHandler(inbox.Unavailable(nil))), Rate: inbox.Rate{N: 1, Per: 3 * time.Second}})
		f.sendIDs(generateIDs(12)...)
		f.startWorker()
		advanceTime(34 * time.Second)
		inboxtest.RequireEqual(t, "log lines", f.Logs.Count("the destination is down"), 1)
		for i := range 10 {
			recorder.requireGap(t, i, 2950*time.Millisecond, 3050*time.Millisecond)
		}
	})
}

func TestCircuitClosesAfterSuccessfulProbe(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var (
			recorder    attemptRecorder
			isAvailable atomic.Bool
		)
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: recorder.Wrap(func(context.Context, inbox.Event) error {
			if isAvailable.Load() {
				return nil
			}
			return inbox.Unavailable(errHandler)
		})})
		f.sendIDs(generateIDs(100)...)
		f.startWorker()
		before := len(recorder.Calls())
		advanceTime(10 * time.Second)
		inboxtest.RequireEqual(t, "probes", len(recorder.Calls())-before, 10)
		isAvailable.Store(true)
		advanceTime(2 * time.Second)
		inboxtest.RequireEqual(t, "done", f.queryColumn(`SELECT count(*) FROM @deliveries WHERE state = 7`), []string{"100"})
		inboxtest.RequireEqual(t, "log lines", []int{f.Logs.Count("is down"), f.Logs.Count("has recovered")}, []int{1, 1})
	})
}

func TestRunAppliesRetention(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var recorder attemptRecorder
		f.openInbox(inbox.Config{Retention: inbox.Retention{Done: 10 * time.Second, Keys: 20 * time.Second}}, inbox.Destination{Handler: recorder.Wrap(nil)})
		f.startWorker()
		f.sendIDs("a")
		advanceTime(9 * time.Second)
		f.requireStoredIDs("a")
		advanceTime(3 * time.Second)
		f.sendIDs("a")
		f.requireStoredIDs()
		f.requireAttemptErrors()
		advanceTime(12 * time.Second)
		f.sendIDs("a")
		advanceTime(0)
		recorder.requireAttempts(t, "a#1", "a#1")
	})
}
