package inbox

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// counterFlushInterval is how often in-memory counts are saved. They are buffered so that a
// rejected request costs no database write. A crash loses the unsaved counts.
const counterFlushInterval = 2 * time.Second

// counterBuffer accumulates counts between flushes.
type counterBuffer struct {
	mu     sync.Mutex
	counts map[counterKey]*counterValue
}

type counterKey struct{ kind, name, detail string }

type counterValue struct {
	count  int64
	lastAt time.Time
}

func (b *Inbox) incrementCounter(kind, name, detail string) {
	b.counters.add(counterKey{kind, name, detail}, 1, b.now())
}

func (t *counterBuffer) add(key counterKey, n int64, at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.counts[key]
	if c == nil {
		if t.counts == nil {
			t.counts = map[counterKey]*counterValue{}
		}
		c = &counterValue{}
		t.counts[key] = c
	}
	c.count += n
	if at.After(c.lastAt) {
		c.lastAt = at
	}
}

func (t *counterBuffer) takeAll() map[counterKey]*counterValue {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts := t.counts
	t.counts = nil
	return counts
}

const counterFlushTimeout = 30 * time.Second

func (b *Inbox) flushCountersAtStop(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), counterFlushInterval)
	defer cancel()
	b.flushCounters(ctx)
}

// flushCounters saves the buffered counts, and keeps them for the next flush if the store fails.
func (b *Inbox) flushCounters(ctx context.Context) {
	counts := b.counters.takeAll()
	var rows []driver.Counter
	for key, c := range counts {
		bySpan := driver.Counter{Kind: key.kind, Name: key.name, Detail: key.detail, Count: c.count, Last: c.lastAt}.SplitBySpan()
		rows = append(rows, bySpan[:]...)
	}
	ctx, cancel := context.WithTimeout(ctx, counterFlushTimeout)
	defer cancel()
	if err := b.cfg.Store.AddCounters(ctx, rows); err != nil {
		if !errors.Is(ctx.Err(), context.Canceled) && b.counterLog.Allow() {
			b.log.Warn("counters could not be saved, and will be retried", "error", err)
		}
		for key, c := range counts {
			b.counters.add(key, c.count, c.lastAt)
		}
	}
}
