package inbox_test

import (
	"context"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

const roundTrip = 2500 * time.Microsecond

// remoteStore adds the round trips of a database across a network.
type remoteStore struct{ driver.Store }

func (remoteStore) RoundTripTime() time.Duration { return roundTrip }

func (s remoteStore) Append(ctx context.Context, now time.Time, records []driver.Record) ([]driver.AppendResult, error) {
	defer time.Sleep(roundTrip)
	return s.Store.Append(ctx, now, records)
}

func (s remoteStore) Work(ctx context.Context, request driver.WorkRequest) (driver.WorkResponse, error) {
	time.Sleep(roundTrip)
	defer time.Sleep(roundTrip)
	return s.Store.Work(ctx, request)
}

func (f *fixture) newRemotePeer(d inbox.Destination) *fixture {
	peer := *f
	peer.Fixture = f.NewPeer(inbox.Config{
		Store: remoteStore{f.db}, Clock: inboxtest.SystemClock{}, Logger: f.Logs.Logger(),
		Sources: []*hookwell.Source{f.Source}, Destinations: []inbox.Destination{d},
	})
	return &peer
}

func TestRemoteStoreGetsConcurrentCommits(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		f.openInbox(inbox.Config{})
		peer, start := f.newRemotePeer(inbox.Destination{Handler: inboxtest.NewHandler(nil)}), time.Now()
		var statuses []<-chan int
		for _, id := range generateIDs(driver.MaxConcurrentAppends) {
			statuses = append(statuses, peer.postAsync(hookwell.Event{ID: id}))
		}
		for _, status := range statuses {
			inboxtest.RequireEqual(t, "status", <-status, 204)
		}
		inboxtest.RequireEqual(t, "duration", time.Since(start), roundTrip)
	})
}

func TestPrefetchKeepsSlotsBusyWithinConcurrency(t *testing.T) {
	for _, instanceCount := range []int{1, 3} {
		runInBubble(t, func(t *testing.T, f *fixture) {
			const eventCount, concurrency, attemptTime = 600, 4, time.Millisecond
			var running atomic.Int32
			app := inbox.Destination{Concurrency: concurrency, Handler: func(context.Context, inbox.Event) error {
				defer running.Add(-1)
				if count := running.Add(1); count > concurrency {
					t.Errorf("%d attempts ran at once", count)
				}
				time.Sleep(attemptTime)
				return nil
			}}
			f.openInbox(inbox.Config{}, app)
			f.sendIDs(generateIDs(eventCount)...)
			for range instanceCount {
				f.newRemotePeer(app).startWorker()
			}
			// Without prefetching, it takes over five times as long.
			advanceTime(eventCount / concurrency * attemptTime * 3 / 2)
			inboxtest.RequireEqual(t, "done with "+strconv.Itoa(instanceCount)+" instances", f.countDone(), strconv.Itoa(eventCount))
			inboxtest.RequireEqual(t, "attempts", f.queryColumn(`SELECT DISTINCT attempts FROM @deliveries`), []string{"1"})
		})
	}
}

func TestPrefetchedDeliveriesAreReturnedWhenAttemptsBecomeSlow(t *testing.T) {
	runInBubble(t, func(t *testing.T, f *fixture) {
		var callCount atomic.Int32
		app := inbox.Destination{Concurrency: 4, Handler: func(ctx context.Context, e inbox.Event) error {
			if callCount.Add(1) > 50 {
				return newSlowHandler(10*time.Second)(ctx, e)
			}
			return newSlowHandler(time.Millisecond)(ctx, e)
		}}
		f.openInbox(inbox.Config{}, app)
		f.sendIDs(generateIDs(200)...)
		f.newRemotePeer(app).startWorker()
		advanceTime(time.Second)
		inboxtest.RequireEqual(t, "attempts counted", f.queryColumn(`SELECT sum(attempts) FROM @deliveries`), []string{"54"})
	})
}
