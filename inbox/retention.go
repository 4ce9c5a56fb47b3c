package inbox

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// DefaultRetention is how long finished events are kept.
const DefaultRetention = 30 * 24 * time.Hour

// Forever disables deletion, as does any negative retention.
const Forever time.Duration = -1

// Retention says how long after their arrival events are deleted. Pending events never are.
type Retention struct {
	// Done covers done, superseded and discarded events. Zero means DefaultRetention.
	Done time.Duration
	// Dead and Unrouted events are kept forever, unless these are set.
	Dead, Unrouted time.Duration
	// Keys is for dedupe keys, which identify duplicates. They outlive their events, and are kept
	// forever unless this is set.
	Keys time.Duration
}

// pruneBatchSize is small so that intake can commit between batches.
const pruneBatchSize = 500

func (r Retention) maxAgeByState() map[driver.State]time.Duration {
	done := cmp.Or(r.Done, DefaultRetention)
	return map[driver.State]time.Duration{
		driver.Done: done, driver.Superseded: done, driver.Discarded: done,
		driver.Dead: r.Dead, driver.Unrouted: r.Unrouted,
	}
}

// pruneInterval is the time between passes: short enough that the database is never
// much larger than its retention implies.
func (r Retention) pruneInterval() time.Duration {
	interval := 10 * time.Minute
	for _, maxAge := range [...]time.Duration{r.Done, r.Dead, r.Unrouted, r.Keys} {
		if maxAge > 0 {
			interval = min(interval, maxAge/10)
		}
	}
	return interval
}

// runPruneLoop reads the retention on every tick, since it can be reconfigured.
func (b *Inbox) runPruneLoop(ctx context.Context) {
	var eventsPrunedAt, keysPrunedAt time.Time
	runPeriodically(ctx, time.Second, func() {
		r, now := b.routes.Load().retention, b.now()
		var err error
		if now.Sub(eventsPrunedAt).Abs() >= r.pruneInterval() {
			eventsPrunedAt, err = now, b.pruneEvents(ctx, r, now)
		}
		// Keys are not ordered by time, so a pass scans them all, and runs less often.
		if err == nil && now.Sub(keysPrunedAt).Abs() >= r.Keys/10 {
			keysPrunedAt, err = now, b.pruneKeys(ctx, r, now)
		}
		if err != nil && ctx.Err() == nil {
			b.log.Warn("pruning failed and will be retried", "error", err)
		}
	})
}

func (b *Inbox) pruneEvents(ctx context.Context, r Retention, now time.Time) error {
	boundByState := map[driver.State]driver.EventID{}
	for state, maxAge := range r.maxAgeByState() {
		if maxAge > 0 {
			boundByState[state] = driver.EventIDAt(now.Add(-maxAge))
		}
	}
	for cursor := driver.EventID(0); ; {
		var err error
		if cursor, err = b.cfg.Store.PruneEvents(ctx, cursor, boundByState, pruneBatchSize); err != nil {
			return fmt.Errorf("delete old events: %w", err)
		}
		if cursor == 0 {
			return nil
		}
	}
}

func (b *Inbox) pruneKeys(ctx context.Context, r Retention, now time.Time) error {
	if r.Keys <= 0 {
		return nil
	}
	for cursor := []byte(nil); ; {
		var err error
		if cursor, err = b.cfg.Store.PruneKeys(ctx, cursor, driver.EventIDAt(now.Add(-r.Keys)), pruneBatchSize); err != nil {
			return fmt.Errorf("delete old keys: %w", err)
		}
		if cursor == nil {
			return nil
		}
	}
}
