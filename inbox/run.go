package inbox

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

var errAlreadyRunning = errors.New("inbox: Run or Drain is already running")

// Run delivers events and applies retention until ctx ends. It retries after failures of the
// store.
//
// It then shuts down gracefully: running handlers get Config.StopGrace to finish, and the rest are
// cancelled without counting their attempts. The error is nil unless a delivery was left claimed,
// to run again when its lease expires.
func (b *Inbox) Run(ctx context.Context) error {
	if !b.isRunning.CompareAndSwap(false, true) {
		return errAlreadyRunning
	}
	defer b.isRunning.Store(false)
	defer b.flushCountersAtStop(ctx)
	var background sync.WaitGroup
	defer background.Wait()

	background.Go(func() { runPeriodically(ctx, counterFlushInterval, func() { b.flushCounters(ctx) }) })
	if b.cfg.ReceiveOnly {
		<-ctx.Done()
		return nil
	}
	w := newWorker(ctx, b, false)
	background.Go(func() { b.runPruneLoop(ctx) })
	// The loops are separate, so that a long sweep delays no other erasure.
	sweptAt := map[string]time.Time{}
	background.Go(func() { b.runErasureLoop(ctx, func() error { return b.sweepDelivered(ctx, sweptAt) }) })
	background.Go(func() { b.runErasureLoop(ctx, func() error { return b.eraseQueued(ctx) }) })
	if l, ok := b.cfg.Store.(driver.Listener); ok {
		background.Go(func() { l.Listen(ctx, b.handleNotification) })
	}
	return w.run(ctx)
}

// Drain is Run for tests and one-off jobs. It returns once nothing is running and
// nothing more can start at the present time.
func (b *Inbox) Drain(ctx context.Context) error {
	if !b.isRunning.CompareAndSwap(false, true) {
		return errAlreadyRunning
	}
	defer b.isRunning.Store(false)
	defer b.flushCountersAtStop(ctx)
	if b.cfg.ReceiveOnly {
		return nil
	}
	if err := errors.Join(newWorker(ctx, b, true).run(ctx), ctx.Err()); err != nil {
		return err
	}
	r, now := b.routes.Load().retention, b.now()
	return errors.Join(b.eraseQueued(ctx), b.sweepDelivered(ctx, map[string]time.Time{}), b.pruneEvents(ctx, r, now), b.pruneKeys(ctx, r, now))
}

func runPeriodically(ctx context.Context, interval time.Duration, action func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			action()
		}
	}
}
