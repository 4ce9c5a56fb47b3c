package inbox_test

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func TestSuccessDuringLongStoreCallIsNotAbandoned(t *testing.T) {
	runInBubble(t, func(_ *testing.T, f *fixture) {
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: newSlowHandler(inbox.DefaultLease / 2)})
		f.sendIDs("a")
		f.startWorker()
		release := f.store.blockCalls("Work")
		advanceTime(inbox.DefaultTimeout + 2*inbox.DefaultLease)
		release()
		advanceTime(time.Second)
		f.requireAttemptErrors("")
	})
}

func TestClaimsAreNotStartedAfterLeaseExpiryTimerFired(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var running sync.Map
		app := inbox.Destination{Timeout: time.Hour, Handler: func(ctx context.Context, e inbox.Event) error {
			if _, isRunning := running.LoadOrStore(e.ID, nil); isRunning {
				t.Errorf("two attempts of %s ran at once", e.ID)
			}
			defer running.Delete(e.ID)
			return onFirstAttempt(newSlowHandler(time.Hour))(ctx, e)
		}}
		f.openInbox(inbox.Config{}, app)
		f.sendIDs("a")
		f.startWorker()
		advanceTime(inbox.DefaultLease / 4)
		// The next response arrives after the timer for a's lease, and later calls fail.
		f.store.interceptCalls("Work", func(c storeCall) error {
			f.store.failCalls("Work")
			defer time.Sleep(inbox.DefaultLease / 4 * 3)
			return c.invoke()
		})
		f.sendIDs("b")
		advanceTime(time.Second)
		f.newPeer(inbox.Config{}, app).startWorker()
		advanceTime(2 * inbox.DefaultLease)
		f.requireStates(driver.Done, driver.Done)
		f.store.interceptCalls("", func(c storeCall) error { return c.invoke() })
	})
}

// hangingListStore blocks the first call of ListPending until its context ends, like a broken connection.
type hangingListStore struct {
	driver.Store
	wasCalled atomic.Bool
}

func (s *hangingListStore) ListPending(ctx context.Context, destination string) ([]driver.PendingDelivery, error) {
	if !s.wasCalled.Swap(true) {
		<-ctx.Done()
	}
	return s.Store.ListPending(ctx, destination)
}

func TestOrderedDeliveryResumesAfterReorderCallHangs(t *testing.T) {
	runInBubble(t, func(_ *testing.T, f *fixture) {
		f.openInbox(inbox.Config{}, inbox.Destination{Handler: inboxtest.NewHandler(nil), OrderBy: inbox.InOrder})
		f.store.Store = &hangingListStore{Store: f.db}
		f.sendIDs("a")
		f.startWorker()
		advanceTime(time.Minute)
		f.requireStates(driver.Done)
	})
}

// resizingStore overrides the PayloadSize of claims, so that a test needs no large bodies.
type resizingStore struct {
	driver.Store
	getSize func(driver.EventID) int64
}

func (s resizingStore) Work(ctx context.Context, request driver.WorkRequest) (driver.WorkResponse, error) {
	for i, r := range request.ClaimRequests {
		request.ClaimRequests[i].ClaimLimit = func(state *driver.DestinationState, candidates []driver.Claim) int {
			for i := range candidates {
				candidates[i].PayloadSize = s.getSize(candidates[i].Lease.Event)
			}
			return r.ClaimLimit(state, candidates)
		}
	}
	return s.Store.Work(ctx, request)
}

func TestReplayOfLargeEventsDoesNotDeadlock(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var isReplaying atomic.Bool
		f.openInbox(inbox.Config{},
			inbox.Destination{Handler: inboxtest.NewHandler(nil), When: func(e inbox.Event) (bool, error) {
				if isReplaying.Load() && e.ID == "a" {
					time.Sleep(2 * time.Second)
				}
				return e.ID != "largest", nil
			}},
			// While the router is at a, this retry loads c, and then largest waits for the whole budget.
			inbox.Destination{
				Name: "other", Handler: onFirstAttempt(inboxtest.NewHandler(inbox.RetryAfter(time.Second/2, nil))),
				When: func(e inbox.Event) (bool, error) { return e.ID == "c" || e.ID == "largest", nil },
			})
		f.sendIDs("a", "b", "c")
		pending, err := f.db.ListPending(t.Context(), "app")
		inboxtest.RequireNoError(t, err)
		ids := []driver.EventID{pending[0].Event, pending[1].Event, pending[2].Event}
		f.store.Store = resizingStore{f.db, func(id driver.EventID) int64 {
			if slices.Contains(ids, id) {
				return 1 << 20
			}
			return 64 << 20
		}}
		f.startWorker()
		isReplaying.Store(true)
		_, err = f.db.Replay(t.Context(), time.Now(), driver.Selection{Events: ids, DeliveryFilter: driver.DeliveryFilter{Destination: "app"}}, driver.ReplayOptions{IncludeDone: true})
		inboxtest.RequireNoError(t, err)
		advanceTime(time.Second)
		f.sendIDs("largest")
		advanceTime(time.Minute)
		f.requireStates(slices.Repeat([]driver.State{driver.Done}, 5)...)
	})
}

// failingRerouteStore fails the first call of Reroute.
type failingRerouteStore struct {
	driver.Store
	wasCalled atomic.Bool
}

func (s *failingRerouteStore) Reroute(ctx context.Context, now time.Time, routings []driver.Routing) error {
	if !s.wasCalled.Swap(true) {
		return errDisk
	}
	return s.Store.Reroute(ctx, now, routings)
}

func TestReplayKeepsOrderWhenRouterBatchFails(t *testing.T) {
	for name, injectFault := range map[string]func(*fixture){
		"Reroute": func(f *fixture) { f.store.Store = &failingRerouteStore{Store: f.db} },
		"LoadEvents": func(f *fixture) {
			var wasCalled atomic.Bool
			f.store.interceptCalls("LoadEvents", func(c storeCall) error {
				if !wasCalled.Swap(true) {
					return errDisk
				}
				return c.invoke()
			})
		},
		"crash": func(f *fixture) {
			_, err := f.db.Work(f.T.Context(), driver.WorkRequest{Token: 1, Lease: inbox.DefaultLease, ClaimRequests: []driver.ClaimRequest{{
				Destination: driver.DestinationRouter("app"), Max: 1, ClaimLimit: func(*driver.DestinationState, []driver.Claim) int { return 1 },
			}}})
			inboxtest.RequireNoError(f.T, err)
		},
	} {
		t.Run(name, func(t *testing.T) {
			runInBubble(t, func(t *testing.T, f *fixture) {
				var recorder attemptRecorder
				app := inbox.Destination{Handler: recorder.Wrap(nil), OrderBy: inbox.InOrder}
				f.openInbox(inbox.Config{}, app)
				ids := generateIDs(70) // A router's batch has 64.
				f.sendIDs(ids...)
				var selection driver.Selection
				selection.Destination = "app"
				for _, d := range inboxtest.Must(f.db.ListPending(t.Context(), "app")) {
					selection.Events = append(selection.Events, d.Event)
				}
				inboxtest.Must(f.db.Discard(t.Context(), time.Now(), selection))
				inboxtest.Must(f.db.Replay(t.Context(), time.Now(), selection, driver.ReplayOptions{NamedByID: true}))
				advanceTime(time.Second)
				injectFault(f)
				f.startWorker()
				advanceTime(2 * inbox.DefaultLease)
				inboxtest.RequireEqual(t, "delivered", recorder.TakeIDs(), ids)
			})
		})
	}
}
