package ops

import (
	"context"
	"slices"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/payload"
)

// maxStep bounds the events that one call to the store scans.
const maxStep = 4096

// scanSteps calls visit with each step's matches and the remaining range, until it
// returns false. Steps grow from q.Step, so a short list reads little.
func (o *Ops) scanSteps(ctx context.Context, q driver.Query, visit func(step []driver.Summary, rest driver.Range) (bool, error)) error {
	for !q.Empty() {
		if err := ctx.Err(); err != nil {
			return err
		}
		step, rest, err := o.store.Find(ctx, q)
		if err != nil {
			return err
		}
		if more, err := visit(step, rest); err != nil || !more {
			return err
		}
		q.Range, q.Step = rest, min(4*q.Step, maxStep)
	}
	return nil
}

// These limits keep a batch small enough to load into memory, and to update without stalling intake.
const (
	maxBatchEvents = 128
	maxBatchBytes  = 4 << 20
)

// scanBatches calls visit with the query's events, a batch at a time, and with those of
// the batch whose body contains text, until it returns false.
func (o *Ops) scanBatches(ctx context.Context, q driver.Query, text string, visit func(batch, found []driver.Summary) (bool, error)) error {
	return o.scanSteps(ctx, q, func(step []driver.Summary, _ driver.Range) (bool, error) {
		for len(step) > 0 {
			n, size := 0, int64(0)
			for ; n < min(len(step), maxBatchEvents) && size < maxBatchBytes; n++ {
				size += step[n].Size
			}
			found, err := o.filterByText(ctx, step[:n], text)
			if err != nil {
				return false, err
			}
			if more, err := visit(step[:n], found); err != nil || !more {
				return false, err
			}
			step = step[n:]
		}
		return true, nil
	})
}

func (o *Ops) filterByText(ctx context.Context, batch []driver.Summary, text string) ([]driver.Summary, error) {
	if text == "" {
		return batch, nil
	}
	loaded, err := o.store.Load(ctx, collectIDs(batch))
	if err != nil {
		return nil, err
	}
	isMatch := map[driver.EventID]bool{}
	for _, stored := range loaded {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		e, _, _ := payload.Unpack(stored.Event) // A damaged event has no body to match.
		isMatch[stored.ID] = containsText(e, text)
	}
	return slices.DeleteFunc(slices.Clone(batch), func(e driver.Summary) bool { return !isMatch[e.ID] }), nil
}

func collectIDs(events []driver.Summary) []driver.EventID {
	ids := make([]driver.EventID, len(events))
	for i, e := range events {
		ids[i] = e.ID
	}
	return ids
}

// buildOldestFirstQuery returns a query that ends at the current newest event, so that
// a long operation terminates while events keep arriving.
func (o *Ops) buildOldestFirstQuery(ctx context.Context, f Filter) (driver.Query, error) {
	q, err := o.buildQuery(ctx, f)
	if err != nil {
		return q, err
	}
	newest, _, err := o.store.Find(ctx, driver.Query{Range: q.Range, Step: maxBatchEvents})
	if q.To = 0; len(newest) > 0 {
		q.To = newest[0].ID + 1
	}
	q.OldestFirst, q.Step = true, maxStep
	return q, err
}
