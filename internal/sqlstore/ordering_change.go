package sqlstore

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// ListPending implements driver.Queue.
func (s *Store) ListPending(ctx context.Context, destination string) (pending []driver.PendingDelivery, err error) {
	var d driver.PendingDelivery
	// The "+ 0" keeps the planner from reading all history in primary key order.
	err = s.db.Reader().Query(ctx, `
		SELECT event, coalesce(lane, 0), coalesce((SELECT length(payload) FROM @events WHERE id = event), 0)
		FROM @deliveries WHERE state <> {done} AND destination = $1 AND state BETWEEN {ready} AND {blocked} ORDER BY event + 0`,
		[]any{destination}, []any{(*int64)(&d.Event), &d.OrderingKeyHash, &d.PayloadSize}, func() { pending = append(pending, d) })
	return pending, err
}

// ChangeOrderingKeys implements driver.Queue.
func (s *Store) ChangeOrderingKeys(ctx context.Context, now time.Time, destination string, changes []driver.PendingDelivery) (applied int, err error) {
	ids := make([]int64, len(changes))
	for i, change := range changes {
		ids[i] = int64(change.Event)
	}
	err = s.writeAt(ctx, now, func(c Conn, now time.Time) error {
		if _, err := lockEvents(ctx, c, ids); err != nil {
			return err
		}
		keys, err := QueryColumn[int64](ctx, c, `SELECT lane FROM @deliveries WHERE destination = $1 AND event = ANY($2) AND lane IS NOT NULL`, destination, ids)
		if err != nil {
			return err
		}
		for _, change := range changes {
			keys = append(keys, change.OrderingKeyHash)
		}
		var orderingKeys []OrderingKey
		for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
			if key != 0 {
				orderingKeys = append(orderingKeys, OrderingKey{destination, key})
			}
		}
		if err := s.db.LockOrderingKeys(ctx, c, orderingKeys); err != nil {
			return err
		}
		var eventsByHash map[int64][]int64
		if eventsByHash, applied, err = detachDeliveries(ctx, c, destination, changes); err != nil {
			return err
		}
		for _, key := range slices.Sorted(maps.Keys(eventsByHash)) {
			if err := mergeIntoQueue(ctx, c, now, OrderingKey{destination, key}, eventsByHash[key]); err != nil {
				return err
			}
		}
		return promoteHeads(ctx, c, now, orderingKeys)
	})
	return applied, err
}

// detachDelivery removes a delivery from its queue. Setting a deadline makes PromoteHead respect its due time.
const detachDelivery = `UPDATE @deliveries SET position = NULL, deadline = CASE WHEN state = {waiting} THEN coalesce(deadline, due) ELSE deadline END, state = {blocked}`

// detachDeliveries stops at the first change whose delivery is Running, since its lease contains its
// ordering key hash.
func detachDeliveries(ctx context.Context, c Conn, destination string, changes []driver.PendingDelivery) (eventsByHash map[int64][]int64, applied int, err error) {
	eventsByHash = map[int64][]int64{}
	for i, change := range changes {
		event := int64(change.Event)
		states, err := QueryColumn[int64](ctx, c, `SELECT state FROM @deliveries WHERE destination = $1 AND event = $2 AND NOT `+awaitsRouter+` FOR UPDATE`,
			destination, event, driver.DestinationRouter(destination))
		switch {
		case err != nil:
			return nil, 0, err
		case len(states) == 0 || !driver.State(states[0]).Pending():
			continue
		case driver.State(states[0]) == driver.Running:
			return eventsByHash, i, nil
		}
		if _, err := c.Exec(ctx, detachDelivery+`, lane = nullif($3, 0) WHERE destination = $1 AND event = $2`, destination, event, change.OrderingKeyHash); err != nil {
			return nil, 0, err
		}
		eventsByHash[change.OrderingKeyHash] = append(eventsByHash[change.OrderingKeyHash], event)
	}
	return eventsByHash, len(changes), nil
}

// mergeIntoQueue inserts the detached events, which are sorted, ahead of the later events of orderingKey.
func mergeIntoQueue(ctx context.Context, c Conn, now time.Time, orderingKey OrderingKey, events []int64) error {
	if orderingKey.Hash == 0 {
		_, err := c.Exec(ctx, `
			UPDATE @deliveries SET state = CASE WHEN deadline IS NOT NULL AND due > $3 THEN {waiting} ELSE {ready} END
			WHERE destination = $1 AND event = ANY($2)`, orderingKey.Destination, events, now.UnixMicro())
		return err
	}
	later, err := QueryColumn[int64](ctx, c, detachDelivery+` WHERE `+inOrderedQueue+` AND state <> {running} AND position > coalesce(
		(SELECT position FROM @deliveries WHERE `+inOrderedQueue+` AND event + 0 < $3 ORDER BY position DESC LIMIT 1), -1) RETURNING event`,
		orderingKey.Destination, orderingKey.Hash, events[0])
	if err != nil {
		return err
	}
	for _, event := range slices.Sorted(slices.Values(append(later, events...))) {
		_, err := c.Exec(ctx, `
			UPDATE @deliveries SET position = (SELECT coalesce(max(position), 0) + 1 FROM @deliveries WHERE `+inOrderedQueue+`)
			WHERE destination = $1 AND event = $3`, orderingKey.Destination, orderingKey.Hash, event)
		if err != nil {
			return err
		}
	}
	return nil
}
