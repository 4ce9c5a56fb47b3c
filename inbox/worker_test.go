package inbox_test

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

// simulateCrash claims a delivery and records no result, like a worker that crashed in a handler.
func (f *fixture) simulateCrash() {
	t := f.T
	t.Helper()
	response, err := f.db.Work(t.Context(), driver.WorkRequest{Token: 1, Lease: inbox.DefaultLease, ClaimRequests: []driver.ClaimRequest{{
		Destination: "app", Max: 1, Sweep: true, MaxDelay: time.Hour, ClaimLimit: func(_ *driver.DestinationState, candidates []driver.Claim) int { return len(candidates) },
	}}})
	inboxtest.RequireNoError(t, err)
	inboxtest.RequireEqual(t, "claims", len(response.ClaimResults[0].Claims), 1)
}

func TestStartsLocalDeliveriesImmediatelyAndPollsForOthers(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var recorder attemptRecorder
		app := inbox.Destination{Handler: recorder.Wrap(nil)}
		f.openInbox(inbox.Config{}, app)
		f.startWorker()
		f.sendIDs("a")
		synctest.Wait()
		recorder.requireAttempts(t, "a#1")
		f.newPeer(inbox.Config{ReceiveOnly: true}, app).sendIDs("b")
		advanceTime(200 * time.Millisecond)
		recorder.requireAttempts(t, "a#1", "b#1")
	})
}

func TestIdleWorkerDoesNotWrite(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: inboxtest.NewHandler(nil)})
		f.startWorker()
		var writes atomic.Int32
		f.store.interceptCalls("", func(c storeCall) error {
			if c.method != "ListDueDestinations" {
				writes.Add(1)
			}
			return c.invoke()
		})
		advanceTime(4 * inbox.DefaultLease)
		inboxtest.RequireEqual(t, "writes", writes.Load(), 0)
	})
}

func TestReceiveOnlySkipsDelivery(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{ReceiveOnly: true}, inbox.Destination{Handler: inboxtest.NewHandler(nil)})
		f.sendIDs("a")
		f.Drain()
		f.startWorker()
		f.sendIDs("b")
		advanceTime(3 * time.Second)
		f.requireStates(driver.Ready, driver.Ready)
		inboxtest.RequireEqual(t, "counts", f.listCounterTotals()[0], "accepted pay  2")
	})
}

func TestRejectsConcurrentRunOrDrain(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{})
		stop := f.startWorker()
		inboxtest.RequireErrorContains(t, f.Run(t.Context()), "already running")
		inboxtest.RequireErrorContains(t, f.Inbox.Inbox.Drain(t.Context()), "already running")
		inboxtest.RequireNoError(t, stop())
		f.Drain()
	})
}

func TestRetriesAfterLeaseExpires(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var recorder attemptRecorder
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: recorder.Wrap(nil)})
		f.sendIDs("a")
		f.simulateCrash()
		f.startWorker()
		advanceTime(inbox.DefaultLease - time.Second)
		recorder.requireAttempts(t)
		advanceTime(2 * time.Second)
		recorder.requireAttempts(t, "a#2")
		f.requireAttemptErrors("lease expired", "")
	})
}

func TestRepeatedCrashesMarkDeliveryDead(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: inboxtest.NewHandler(nil), Retry: inbox.Retry{Attempts: 3}})
		f.sendIDs("a")
		for range 3 {
			f.simulateCrash()
			advanceTime(inbox.DefaultLease)
			// This worker records the lost attempt, and is stopped before it can claim.
			ctx, stop := context.WithCancel(t.Context())
			f.store.interceptCalls("Work", func(c storeCall) error {
				stop()
				return c.invoke()
			})
			inboxtest.RequireNoError(t, f.Run(ctx))
			advanceTime(30*time.Second - inbox.DefaultLease)
		}
		f.Drain()
		f.requireAttemptErrors("lease expired", "lease expired", "lease expired")
		f.requireStates(driver.Dead)
	})
}

func TestRenewsLeaseOfLongHandler(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var recorder attemptRecorder
		app := inbox.Destination{Handler: recorder.Wrap(newSlowHandler(5 * inbox.DefaultLease)), Timeout: time.Hour}
		f.openInbox(inbox.Config{}, app)
		f.startWorker()
		f.newPeer(inbox.Config{}, app).startWorker()
		f.sendIDs("a")
		advanceTime(6 * inbox.DefaultLease)
		recorder.requireAttempts(t, "a#1")
		f.requireAttemptErrors("")
	})
}

func TestDisconnectedWorkerCancelsBeforeLeaseExpires(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var running atomic.Int32
		app := inbox.Destination{Timeout: time.Hour, Handler: func(ctx context.Context, e inbox.Event) error {
			defer running.Add(-1)
			if running.Add(1) > 1 {
				t.Error("two attempts ran at once")
			}
			return inbox.Permanent(onFirstAttempt(newSlowHandler(time.Hour))(ctx, e))
		}}
		f.openInbox(inbox.Config{}, app)
		f.startWorker()
		f.sendIDs("a")
		advanceTime(time.Second)
		release := f.store.blockCalls("Work")
		f.newPeer(inbox.Config{}, app).startWorker()
		advanceTime(2 * inbox.DefaultLease)
		release()
		advanceTime(time.Second)
		f.requireAttemptErrors("lease expired", "permanent failure")
	})
}

func TestLostLeaseCancelsAttempt(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var cause error
		f.openInbox(inbox.Config{}, inbox.Destination{Retry: inbox.Retry{Attempts: 1}, Handler: func(ctx context.Context, _ inbox.Event) error {
			<-ctx.Done()
			cause = context.Cause(ctx)
			return ctx.Err()
		}})
		stop := f.startWorker()
		f.sendIDs("a")
		synctest.Wait()
		f.queryColumn(`UPDATE @deliveries SET state = 7, token = NULL RETURNING event`) // Another worker finished it.
		advanceTime(inbox.DefaultLease / 2)
		inboxtest.RequireEqual(t, "cause", cause, driver.ErrLeaseLost)
		inboxtest.RequireNoError(t, stop())
		f.requireStates(driver.Done)
		f.requireAttemptErrors()
		inboxtest.RequireEqual(t, "dead delivery log lines", f.Logs.Count("dead"), 0)
	})
}

func TestExpiredClaimsAreNotStarted(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var slow, quick attemptRecorder
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: slow.Wrap(nil)})
		f.sendIDs("a")
		var restore func()
		restore = f.store.interceptCalls("Work", func(c storeCall) error {
			restore()
			defer time.Sleep(2 * inbox.DefaultLease)
			return c.invoke()
		})
		f.startWorker()
		f.newPeer(inbox.Config{}, inbox.Destination{Handler: quick.Wrap(nil)}).startWorker()
		advanceTime(3 * inbox.DefaultLease)
		quick.requireAttempts(t, "a#2")
		slow.requireAttempts(t)
	})
}

func TestClockJumpKeepsOwnLeases(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var (
			recorder attemptRecorder
			clock    skewedClock
		)
		f.openInbox(inbox.Config{Clock: &clock}, inbox.Destination{Handler: recorder.Wrap(newSlowHandler(10 * time.Second))})
		f.startWorker()
		f.sendIDs("a")
		for _, skew := range []time.Duration{time.Hour, -time.Hour, 0} {
			advanceTime(time.Second)
			clock.skew.Store(int64(skew))
		}
		advanceTime(10 * time.Second)
		recorder.requireAttempts(t, "a#1")
		f.requireAttemptErrors("")
	})
}

type skewedClock struct{ skew atomic.Int64 }

func (c *skewedClock) Now() time.Time { return time.Now().Add(time.Duration(c.skew.Load())) }

// newUncancellableHandler returns a handler that ignores its context until the test ends.
func (f *fixture) newUncancellableHandler() inbox.Handler {
	return func(context.Context, inbox.Event) error {
		<-f.T.Context().Done()
		return nil
	}
}

func TestAbandonsHandlerThatIgnoresTimeout(t *testing.T) {
	runInBubble(t, func(_ *testing.T, f *fixture) {
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: onFirstAttempt(f.newUncancellableHandler()), Concurrency: 1})
		f.startWorker()
		f.sendIDs("a")
		advanceTime(inbox.DefaultTimeout + inbox.DefaultLease + 3*time.Second)
		f.requireAttemptErrors("ignored the cancellation", "")
	})
}

func TestShutdownReleasesUnfinishedClaims(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var recorder attemptRecorder
		app := inbox.Destination{Concurrency: 2, Retry: inbox.Retry{Attempts: 1}, Handler: func(ctx context.Context, e inbox.Event) error {
			return newSlowHandler(map[string]time.Duration{"quick": 2 * time.Second, "slow": 20 * time.Second}[e.ID])(ctx, e)
		}}
		f.openInbox(inbox.Config{}, app)
		f.sendIDs("quick", "slow", "unclaimed")
		stop, startedAt := f.startWorker(), time.Now()
		inboxtest.RequireNoError(t, stop())
		inboxtest.RequireEqual(t, "shutdown duration", time.Since(startedAt), inbox.DefaultStopGrace)
		f.requireStates(driver.Done, driver.Ready, driver.Ready)
		f.requireAttemptErrors("")

		app.Handler, app.Concurrency = recorder.Wrap(nil), 1
		f.newPeer(inbox.Config{}, app).Drain()
		recorder.requireAttempts(t, "unclaimed#1", "slow#1")
	})
}

func TestShutdownIsBoundedWhenHandlerAndStoreFail(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: f.newUncancellableHandler()}, inbox.Destination{Name: "other", Handler: newSlowHandler(time.Second)})
		f.sendIDs("a")
		stop, startedAt := f.startWorker(), time.Now()
		f.store.failCalls("")
		inboxtest.RequireErrorContains(t, stop(), "1 handlers that ignored cancellation and 1 results")
		inboxtest.RequireEqual(t, "shutdown took under 10s", time.Since(startedAt) < 10*time.Second, true)
	})
}

func TestRecordsResultAfterStoreOutage(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var recorder attemptRecorder
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: recorder.Wrap(newSlowHandler(time.Second))})
		f.startWorker()
		f.sendIDs("a")
		synctest.Wait()
		var callCount atomic.Int32
		restore := f.store.interceptCalls("Work", func(storeCall) error {
			callCount.Add(1)
			return errDisk
		})
		advanceTime(20 * time.Second)
		restore()
		f.sendIDs("b")
		advanceTime(3 * time.Second)
		recorder.requireAttempts(t, "a#1", "b#1")
		f.requireAttemptErrors("", "")
		inboxtest.RequireEqual(t, "fewer than 40 Work calls", callCount.Load() < 40, true)
		inboxtest.RequireEqual(t, "log lines", []int{f.Logs.Count("wait for the store"), f.Logs.Count("the store has recovered")}, []int{1, 1})
	})
}

func TestNoBusyLoopWhenRoutesAreRemovedDuringOutage(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{})
		f.store.failCalls("Work")
		stop := f.startWorker()
		inboxtest.RequireNoError(t, f.Reconfigure(nil, nil, inbox.Retention{}))
		advanceTime(5 * time.Second) // This never returns if the worker spins.
		inboxtest.RequireNoError(t, stop())
	})
}

func TestErrorAfterTransactionIsLoggedWithoutRetry(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		inTx := inbox.JSONInTx(f.db, func(context.Context, *sql.Tx, inbox.Event, struct{}) error { return nil })
		inboxtest.RequireErrorContains(t, inTx(t.Context(), inbox.Event{Event: hookwell.Event{Body: []byte("{}")}}), "only inside an inbox")
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: func(ctx context.Context, e inbox.Event) error {
			return errors.Join(inTx(ctx, e), errHandler)
		}})
		f.sendIDs("a")
		f.Drain()
		f.requireAttemptErrors("")
		f.requireStates(driver.Done)
		inboxtest.RequireEqual(t, "log lines", f.Logs.Count(errHandler.Error()), 1)
	})
}

func TestCommitByHandlerMarksDeliveryDead(t *testing.T) {
	runInBubble(t, func(_ *testing.T, f *fixture) {
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: inbox.InTx(f.db, func(_ context.Context, tx *sql.Tx, _ inbox.Event) error {
			return tx.Commit()
		})})
		f.sendIDs("a")
		f.Drain()
		f.requireAttemptErrors("ended the store's transaction")
		f.requireStates(driver.Dead)
	})
}

func TestBatchesClaimsForTransactionalHandlers(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		const events = 120
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: inbox.InTx(f.db, func(context.Context, *sql.Tx, inbox.Event) error {
			time.Sleep(time.Microsecond) // The others get to queue meanwhile.
			return nil
		})})
		f.sendIDs(generateIDs(events)...)
		var syncCount atomic.Int32
		f.store.interceptCalls("Work", func(c storeCall) error {
			syncCount.Add(1)
			return c.invoke()
		})
		f.startWorker()
		advanceTime(time.Millisecond)
		f.requireStates(slices.Repeat([]driver.State{driver.Done}, events)...)
		if n := syncCount.Load(); n > events/4 {
			t.Errorf("%d events took %d Work calls", events, n)
		}
	})
}
