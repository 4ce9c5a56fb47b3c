package inbox

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// cancelGrace is how long a stop waits for handlers after cancelling them.
const cancelGrace = 3 * time.Second

// worker is one loop that sends results to the store, claims deliveries in the same
// commit, and runs each claim on a goroutine. It visits only the destinations in its
// queue, so a destination without work costs nothing.
type worker struct {
	*Inbox
	// baseContext is for handlers and the store. It outlives the stop signal.
	baseContext context.Context
	// untilIdle is set for Drain, which polls and reorders inline.
	untilIdle bool
	// stopping is set once no more claims may be made.
	stopping bool

	// states has an entry for each destination that has had work.
	states map[string]*destinationState
	// queue lists, in order, the destinations for the next requests.
	queue   []*destinationState
	results []driver.Result // not yet recorded
	// claimedBytes is the size of the small payloads of all tasks.
	claimedBytes int64
	// maxClaimRequests shrinks while the store is too slow to serve that many within a lease.
	maxClaimRequests int
	// exchangeTime is the moving average of the duration of Work.
	exchangeTime time.Duration

	renewAt, checkTimeoutsAt time.Time
	// leaseExpiryTimer cancels all tasks at leasesValidUntil, even while Work hangs.
	leaseExpiryTimer *time.Timer
	leasesValidUntil time.Time
	backoff          storeBackoff
	idleGoroutines   chan *task
	closed           chan struct{}
	background       sync.WaitGroup
	reorderSlots     chan struct{}

	// mu guards these fields and each destination's slots. Only the loop changes tasks.
	mu       sync.Mutex
	tasks    map[driver.Lease]*task
	finished []*task
}

func newWorker(ctx context.Context, b *Inbox, untilIdle bool) *worker {
	w := &worker{
		Inbox:            b,
		baseContext:      context.WithoutCancel(ctx),
		maxClaimRequests: driver.MaxClaimRequests,
		untilIdle:        untilIdle,
		states:           map[string]*destinationState{},
		idleGoroutines:   make(chan *task),
		closed:           make(chan struct{}),
		reorderSlots:     make(chan struct{}, maxReorderPasses),
		tasks:            map[driver.Lease]*task{},
	}
	w.leaseExpiryTimer = time.AfterFunc(b.cfg.Lease, func() { w.cancelAll(driver.ErrLeaseLost) })
	return w
}

// run works until ctx ends or, with untilIdle, until nothing can start.
func (w *worker) run(ctx context.Context) error {
	defer w.close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	poller := &poller{inbox: w.Inbox}
	if !w.untilIdle {
		w.background.Go(func() { poller.run(ctx) })
	}
	timer := time.NewTimer(0)
	defer timer.Stop()
	for ctx.Err() == nil {
		runtime.Gosched() // Handlers that are about to finish then share this commit.
		w.collectResults()
		wasIdle := len(w.tasks) == 0 && !w.hasPendingWork()
		var err error
		if w.untilIdle {
			err = poller.poll(ctx)
		}
		w.applyWakeups()
		if err == nil {
			err = w.syncWithStore(ctx)
		}
		if w.untilIdle {
			if err != nil {
				return errors.Join(err, w.stop())
			}
			if wasIdle && len(w.tasks) == 0 && !w.hasPendingWork() {
				return nil
			}
			if len(w.tasks) == 0 {
				continue
			}
		}
		if w.hasPendingWork() && !w.backoff.isActive() {
			continue
		}
		timer.Stop()
		switch {
		case w.backoff.isActive():
			timer.Reset(time.Until(w.backoff.retryAt))
		case len(w.tasks) > 0:
			timer.Reset(min(time.Until(w.renewAt), pollInterval))
		}
		select {
		case <-ctx.Done():
		case <-timer.C:
		case <-w.wake:
		}
	}
	return w.stop()
}

func (w *worker) close() {
	close(w.closed)
	w.background.Wait()
	w.leaseExpiryTimer.Stop()
	for _, s := range w.states {
		s.stopTimer()
	}
}

func (w *worker) hasPendingWork() bool { return len(w.queue) > 0 || len(w.results) > 0 }

// applyWakeups queues the destinations for which intake, a poll or a timer has found work.
func (w *worker) applyWakeups() {
	wakeups := w.wakeups.take()
	destinations := w.routes.Load().destinations
	for name, needsSweep := range wakeups {
		d := destinations[name]
		if d == nil {
			continue
		}
		if w.states[name] == nil {
			w.states[name] = newDestinationState(w.Inbox, d)
		}
		s := w.states[name]
		s.needsSweep = s.needsSweep || needsSweep
		w.enqueue(s)
	}
}

func (w *worker) enqueue(s *destinationState) {
	if !s.isQueued {
		s.isQueued, w.queue = true, append(w.queue, s)
	}
}

// stop lets running attempts finish, then cancels them, and records all that it can.
func (w *worker) stop() error {
	w.stopping = true
	for _, s := range w.states {
		w.returnPrefetched(s)
	}
	if w.finishWithin(w.cfg.StopGrace) {
		return nil
	}
	w.cancelAll(errStopping)
	if w.finishWithin(cancelGrace) {
		return nil
	}
	return fmt.Errorf("inbox: stopped with %d handlers that ignored cancellation and %d results that the store did not take: "+
		"those deliveries run again when their leases expire", len(w.tasks), len(w.results))
}

func (w *worker) finishWithin(timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(w.baseContext, timeout)
	defer cancel()
	for ctx.Err() == nil {
		w.collectResults()
		_ = w.syncWithStore(ctx) // It logs its failures, and stop counts what was not recorded.
		if len(w.tasks) == 0 && len(w.results) == 0 {
			return true
		}
		select {
		case <-ctx.Done():
		case <-w.wake:
		case <-time.After(min(pollInterval, w.cfg.Lease/10)):
		}
	}
	return false
}

func (w *worker) cancelAll(cause error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range w.tasks {
		t.cancel(cause)
	}
}
