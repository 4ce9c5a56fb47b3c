package ops

import (
	"cmp"
	"context"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// Count is the number of matching events.
type Count struct {
	Events int `json:"events"`
	// Capped is set if the true count exceeds Events.
	Capped bool `json:"capped"`
	// Oldest and Newest are inbox IDs of the counted events. As a filter's UpTo, Newest excludes
	// later events from an action that was confirmed with this count.
	Oldest string `json:"oldest,omitempty"`
	Newest string `json:"newest,omitempty"`
}

// Count counts the events that match, up to limit or, if that is zero, all of them.
// A text search runs until it completes or ctx is canceled.
func (o *Ops) Count(ctx context.Context, f Filter, limit int) (n Count, err error) {
	q, err := o.buildQuery(ctx, f)
	if err != nil {
		return n, err
	}
	return o.countEvents(ctx, q, f.Text, limit)
}

func (o *Ops) countEvents(ctx context.Context, q driver.Query, text string, limit int) (n Count, err error) {
	q.OldestFirst, q.Step = false, maxStep
	if limit > 0 && limit < maxStep {
		q.Step = limit + 1
	}
	err = o.scanBatches(ctx, q, text, func(_, found []driver.Summary) (bool, error) {
		if n.Capped = limit > 0 && len(found) > limit-n.Events; n.Capped {
			found = found[:limit-n.Events]
		}
		if n.Events += len(found); len(found) > 0 {
			n.Oldest, n.Newest = found[len(found)-1].ID.String(), cmp.Or(n.Newest, found[0].ID.String())
		}
		return !n.Capped, nil
	})
	return n, err
}
