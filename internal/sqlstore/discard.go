package sqlstore

import (
	"context"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// Discard implements driver.Archive.
func (s *Store) Discard(ctx context.Context, now time.Time, selection driver.Selection) ([]driver.Change, error) {
	return s.runOperation(ctx, now, selection, func(set *changeSet) operation { return &discard{changeSet: set} })
}

var (
	markDiscarded = buildEndStatement(`{discarded}`, `{discarded}`) + whereBatch
	// A worker may have ended a pending delivery since it was read, even as dead.
	discardPending = markDiscarded + ` AND state + 0 BETWEEN {ready} AND {blocked}`
	deleteBatch    = `DELETE FROM @deliveries` + whereBatch
)

type discard struct {
	*changeSet
	orderingKeys []OrderingKey
	// withDeletions are the events that may be left without a delivery.
	withDeletions []int64
}

func (op *discard) plan(e selectedEvent) {
	for _, d := range e.deliveries {
		if d.State > driver.Unrouted || d.StateAfterFailure == driver.Discarded || !op.Matches(d.Destination, d.State) ||
			!op.add(driver.Change{Event: e.id, Destination: d.Destination}) {
			continue
		}
		switch {
		case d.AwaitsRouting() && e.getReplayRequest(d.Destination).Previous == driver.Unrouted:
			// A placeholder has passed no filter, so it must not become a real delivery.
			op.queue(deleteBatch, e.id, d.Destination)
			op.withDeletions = append(op.withDeletions, int64(e.id))
		case d.State.Pending():
			op.queue(discardPending, e.id, d.Destination)
		default:
			op.queue(markDiscarded, e.id, d.Destination)
		}
		if queued, ok := e.findDelivery(driver.DestinationRouter(d.Destination)); ok {
			op.queue(deleteBatch, e.id, queued.Destination)
		}
		if d.OrderingKeyHash != 0 && d.State.Pending() {
			op.orderingKeys = append(op.orderingKeys, OrderingKey{d.Destination, d.OrderingKeyHash})
		}
	}
}

func (op *discard) apply(ctx context.Context, c Conn, now time.Time) error {
	if err := op.execute(ctx, c); err != nil {
		return err
	}
	if err := promoteHeads(ctx, c, now, op.orderingKeys); err != nil {
		return err
	}
	return markUnrouted(ctx, c, op.withDeletions)
}
