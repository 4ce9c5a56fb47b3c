package ops_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

func appendDelivery(t *testing.T, f *inboxtest.Fixture, delivery driver.NewDelivery) {
	record := driver.Record{Event: &driver.Event{Source: "shop", Payload: []byte{0}}, Deliveries: []driver.NewDelivery{delivery}}
	inboxtest.Must(f.Store.Append(t.Context(), f.Ops.Now(), []driver.Record{record}))
}

// expectStallAfter advances the clock by delay, and checks billing in both the status and the periodic check.
func expectStallAfter(f *inboxtest.Fixture, delay time.Duration, expected bool) {
	f.T.Helper()
	f.Clock.Advance(delay)
	status := inboxtest.Must(f.Ops.QueryStatus(f.T.Context(), ops.StatusQuery{Name: "billing"}))
	inboxtest.RequireEqual(f.T, "stalled", status.Destinations[0].Health == ops.HealthStalled, expected)
	inboxtest.RequireEqual(f.T, "stall problem", len(status.Problems) > 0 && status.Problems[0].Kind == ops.ProblemStalled, expected)
	inboxtest.RequireEqual(f.T, "problems of the periodic check", inboxtest.Must(f.Ops.FindProblems(f.T.Context(), ops.Thresholds{})), status.Problems)
}

func TestStallRule(t *testing.T) {
	for name, newStore := range map[string]func(*testing.T) driver.Store{"SQLite": newMemoryStore, "PostgreSQL": newPostgresStore} {
		t.Run(name, func(t *testing.T) {
			f := newManualFixture(t, newStore(t))
			f.receiveInvoices("a", "b")
			expectStallAfter(f.Fixture, 58*time.Second, false)
			expectStallAfter(f.Fixture, 2*time.Second, true)

			inboxtest.RequireNoError(t, f.Pause(t.Context(), "billing"))
			expectStallAfter(f.Fixture, time.Hour, false)
			inboxtest.RequireNoError(t, f.Resume(t.Context(), "billing"))

			f.runAttempt(driver.Done)
			expectStallAfter(f.Fixture, 59*time.Second, false)
			expectStallAfter(f.Fixture, time.Second, true)

			f.claimBilling(1) // The lease lasts an hour.
			expectStallAfter(f.Fixture, time.Hour, false)
			expectStallAfter(f.Fixture, time.Minute, true)
		})
	}
}

func TestStallStartsAfterDelay(t *testing.T) {
	for name, destination := range map[string]inbox.Destination{
		"rate limit": {Name: "billing", Rate: inbox.Rate{N: 1, Per: time.Hour}},
		"debounce":   {Name: "billing", OrderBy: orderByType, Debounce: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			runOnBothStores(t, func(_ *testing.T, f *workerFixture) {
				f.configureDestinations(destination)
				f.receiveEvents("invoice", "a", "b")
				f.Drain()
				expectStallAfter(f.Fixture, time.Hour-time.Second, false)
				expectStallAfter(f.Fixture, 2*time.Minute, true)
				f.Drain()
				expectStallAfter(f.Fixture, 0, false)
			})
		})
	}
}

func TestReplayWithoutWorkerStalls(t *testing.T) {
	f := newManualFixture(t, newMemoryStore(t))
	f.appendDeadEvents(1)
	inboxtest.Must(f.Replay(t.Context(), ops.Filter{State: ops.Dead}, ops.Action{}))
	expectStallAfter(f.Fixture, 0, false)
	expectStallAfter(f.Fixture, time.Minute, true)
}

func TestLogStalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := inboxtest.New(t, inbox.Config{Clock: inboxtest.SystemClock{}})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go f.Ops.LogStalls(ctx, f.Logs.Logger())
		expectLinesAfter := func(delay time.Duration, text string, expected int) {
			t.Helper()
			time.Sleep(delay)
			synctest.Wait()
			inboxtest.RequireEqual(t, "lines with "+text, f.Logs.Count(text), expected)
		}
		appendDelivery(t, f, driver.NewDelivery{Destination: "billing", State: driver.Ready})
		expectLinesAfter(time.Minute, "delivery is stalled", 0)
		expectLinesAfter(time.Minute, "destinations=billing", 1)
		expectLinesAfter(5*time.Minute, "delivery is stalled", 2)
		inboxtest.RequireNoError(t, f.Ops.Pause(ctx, "billing"))
		expectLinesAfter(time.Minute, "delivery is no longer stalled", 1)
	})
}
