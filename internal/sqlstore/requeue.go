package sqlstore

import (
	"context"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

var (
	isBlocked = ` AND state + 0 = {blocked}`
	// awaitsRouter is true if event $2's delivery is in no queue until router $3 has routed it.
	awaitsRouter = `(position IS NULL` + isBlocked + ` AND EXISTS (SELECT 1 FROM @deliveries WHERE event = $2 AND destination = $3))`
	// releaseUnordered takes the time as $3. A replayed Waiting delivery at the head of a queue stays there.
	releaseUnordered = `
		UPDATE @deliveries SET state = {ready}, due = $3,
			lane = CASE WHEN position = 0 THEN lane END, deadline = CASE WHEN position = 0 THEN deadline END` +
		whereBatch + isBlocked
	// The statements on one delivery take its destination as $1, ordering key hash as $2 and event as $3.
	whereUnqueuedDelivery = ` WHERE destination = $1 AND event = $3 AND position IS NULL` + isBlocked
	requeueOrdered        = `UPDATE @deliveries SET lane = $2, due = $4, deadline = $5, ` + buildEnqueueAssignments(`{ready}`) + whereUnqueuedDelivery
	endOrdered            = `UPDATE @deliveries SET lane = $2, due = 0, state = $4` + whereUnqueuedDelivery
	// Only debounced deliveries have a deadline, and only they are in the index that this reads.
	selectNewerOrdered = `
		SELECT event FROM @deliveries WHERE destination = $1 AND lane = $2 AND event > $3 AND deadline IS NOT NULL
		AND state + 0 NOT IN ({discarded}, {superseded}) ORDER BY event DESC LIMIT 1`
)

// enqueueRouted makes replayed deliveries claimable, in order. The caller has locked their ordering keys.
func enqueueRouted(ctx context.Context, c Conn, now time.Time, routed []routedDelivery) error {
	var (
		rows      Rows
		unordered = map[string][]int64{}
		heads     = map[string][]int64{}
		newest    = map[OrderingKey]driver.EventID{}
	)
	for _, d := range routed {
		switch {
		case d.OrderingKeyHash == 0 && d.exists:
			unordered[d.Destination] = append(unordered[d.Destination], int64(d.event))
		case d.exists && d.Previous == driver.Waiting:
			heads[d.Destination] = append(heads[d.Destination], int64(d.event))
		case !d.exists:
			delivery := d.NewDelivery
			if delivery.OrderingKeyHash != 0 {
				delivery.OrderingKeyHash, delivery.State = 0, driver.Blocked // Until requeueDelivery, below.
			}
			if err := rows.Enqueue(ctx, c, now, d.event, delivery); err != nil {
				return err
			}
		}
		newest[OrderingKey{d.Destination, d.OrderingKeyHash}] = d.event
	}
	if err := rows.Insert(ctx, c); err != nil {
		return err
	}
	for condition, byDestination := range map[string]map[string][]int64{` AND coalesce(position, 0) = 0`: unordered, ` AND position = 0`: heads} {
		for destination, events := range byDestination {
			if _, err := c.Exec(ctx, releaseUnordered+condition, destination, events, now.UnixMicro()); err != nil {
				return err
			}
		}
	}
	for _, d := range routed {
		if d.OrderingKeyHash == 0 {
			continue
		}
		if err := requeueDelivery(ctx, c, now, d, newest[OrderingKey{d.Destination, d.OrderingKeyHash}] > d.event); err != nil {
			return err
		}
	}
	return nil
}

// requeueDelivery puts a delivery at the tail of its queue, or ends it if debouncing supersedes it.
func requeueDelivery(ctx context.Context, c Conn, now time.Time, d routedDelivery, hasNewerInBatch bool) error {
	var deadline any
	if d.Debounce > 0 {
		deadline = now.Add(d.DebounceLimit).UnixMicro()
	}
	if d.Debounce > 0 && !d.NamedByID {
		newer, err := QueryColumn[int64](ctx, c, selectNewerOrdered, d.Destination, d.OrderingKeyHash, int64(d.event))
		if err != nil {
			return err
		}
		if hasNewerInBatch || len(newer) > 0 {
			state := driver.Superseded
			if d.Previous == driver.Done {
				state = driver.Done
			}
			_, err = c.Exec(ctx, endOrdered, d.Destination, d.OrderingKeyHash, int64(d.event), int64(state))
			return err
		}
	}
	_, err := c.Exec(ctx, requeueOrdered, d.Destination, d.OrderingKeyHash, int64(d.event), now.UnixMicro(), deadline)
	return err
}
