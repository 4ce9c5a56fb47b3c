package inbox

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

const (
	// erasureSweepInterval is the time between scans for delivered events that no worker reported,
	// because they were superseded or their instance crashed.
	erasureSweepInterval = time.Hour
	erasureScanStep      = 1024
	// A commit ends at either limit, so that intake can commit in between.
	maxErasureBatchEvents = 128
	maxErasureBatchBytes  = 4 << 20
)

// checkNotErased fails if the event was erased after the task's claim, since the task may have
// a copy of it. A recent claim needs no query: see [driver.MaxUncheckedClaimAge].
func (t *task) checkNotErased() error {
	if time.Since(t.claimedAt) < driver.MaxUncheckedClaimAge {
		return nil
	}
	ctx, cancel := context.WithTimeout(t.ctx, loadTimeout)
	defer cancel()
	id := t.claim.Lease.Event
	found, _, err := t.inbox.cfg.Store.Find(ctx, driver.Query{Range: driver.Range{From: id, To: id + 1}, IDs: []driver.EventID{id}, Step: 1})
	switch {
	case err != nil:
		return fmt.Errorf("%w: %w", errNotLoaded, err)
	case len(found) > 0 && found[0].Erased:
		return errNotStarted
	}
	return nil
}

// erasureQueue contains the events that [hookwell.SourceConfig.EraseAfterDelivery] may now apply to.
type erasureQueue struct {
	mu     sync.Mutex
	events []driver.EventID
}

// queueErasures takes results that are committed.
func (b *Inbox) queueErasures(results ...driver.Result) {
	table := b.routes.Load()
	if len(table.erasingSources) == 0 {
		return
	}
	b.erasures.mu.Lock()
	defer b.erasures.mu.Unlock()
	for _, r := range results {
		if d := table.destinations[r.Destination]; r.State == driver.Done && d != nil && slices.Contains(table.erasingSources, d.Source) {
			b.erasures.events = append(b.erasures.events, r.Event)
		}
	}
}

// eraseQueued keeps the queued events for the next call if it fails.
func (b *Inbox) eraseQueued(ctx context.Context) error {
	b.erasures.mu.Lock()
	events := slices.Clone(b.erasures.events)
	b.erasures.mu.Unlock()
	for ids := range slices.Chunk(events, erasureScanStep) {
		if err := b.eraseDelivered(ctx, driver.Query{IDs: ids}); err != nil {
			return err
		}
	}
	b.erasures.mu.Lock()
	defer b.erasures.mu.Unlock()
	b.erasures.events = b.erasures.events[len(events):]
	return nil
}

// sweepDelivered scans each erasing source whose entry in sweptAt is missing or old.
func (b *Inbox) sweepDelivered(ctx context.Context, sweptAt map[string]time.Time) error {
	for _, source := range b.routes.Load().erasingSources {
		if now := b.now(); now.Sub(sweptAt[source]).Abs() >= erasureSweepInterval {
			if err := b.eraseDelivered(ctx, driver.Query{Source: source}); err != nil {
				return err
			}
			sweptAt[source] = now
		}
	}
	return nil
}

func (b *Inbox) runErasureLoop(ctx context.Context, erase func() error) {
	runPeriodically(ctx, time.Second, func() {
		if err := erase(); err != nil && ctx.Err() == nil {
			b.log.Warn("erasing delivered events failed and will be retried", "error", err)
		}
	})
}

// eraseDelivered erases those of q's events that are delivered and belong to an erasing source, newest first.
func (b *Inbox) eraseDelivered(ctx context.Context, q driver.Query) error {
	sources := b.routes.Load().erasingSources
	for q.Range, q.Step = (driver.Range{To: math.MaxInt64}), erasureScanStep; !q.Empty(); {
		found, rest, err := b.cfg.Store.Find(ctx, q)
		if err != nil {
			return err
		}
		q.Range = rest
		found = slices.DeleteFunc(found, func(e driver.Summary) bool {
			return e.Erased || e.State < driver.Done || !slices.Contains(sources, e.Source)
		})
		for len(found) > 0 {
			var batch driver.Selection
			for size := int64(0); len(found) > 0 && len(batch.Events) < maxErasureBatchEvents && size < maxErasureBatchBytes; found = found[1:] {
				batch.Events, size = append(batch.Events, found[0].ID), size+found[0].Size
			}
			if _, err := b.cfg.Store.Erase(ctx, b.storeNow(), batch, driver.EraseOptions{OnlyDelivered: true}); err != nil {
				return err
			}
		}
	}
	return nil
}
