package sqlstore

import (
	"context"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// OrderingKey identifies the queue of one ordering key within a destination. The column lane stores Hash.
//
// Exactly its pending deliveries have a position. The head has position 0, and only it may be Ready,
// Waiting or Running. A unique index on the position is thus both the queue and the constraint that at
// most one delivery per key runs.
type OrderingKey struct {
	Destination string
	Hash        int64
}

// inOrderedQueue selects the pending deliveries of destination $1 with ordering key hash $2.
const inOrderedQueue = `destination = $1 AND lane = $2 AND position IS NOT NULL`

// nextPosition is the position at the tail of the queue that inOrderedQueue selects.
const nextPosition = `(SELECT coalesce(max(position) + 1, 0) FROM @deliveries WHERE ` + inOrderedQueue + `)`

// stateOnEnqueue returns SQL for the state of a delivery that is added to the queue that
// inOrderedQueue selects: headState if the queue is empty, and otherwise Blocked.
func stateOnEnqueue(headState string) string {
	return `CASE WHEN EXISTS (SELECT 1 FROM @deliveries WHERE ` + inOrderedQueue + `) THEN {blocked} ELSE ` + headState + ` END`
}

// buildEndStatement returns an UPDATE that sets a final state, except that a Running delivery gets
// stateAfterFailure in its column fate. It is one statement, since a concurrent claim may start a
// delivery.
func buildEndStatement(state, stateAfterFailure string) string {
	return `
		UPDATE @deliveries SET
			fate = CASE WHEN state = {running} THEN ` + stateAfterFailure + ` END,
			position = CASE WHEN state = {running} THEN position END,
			due = CASE WHEN state = {running} THEN due ELSE 0 END,
			state = CASE WHEN state = {running} THEN state ELSE ` + state + ` END`
}

var (
	insertAtTail = `
		INSERT INTO @deliveries (destination, lane, event, due, nonce, state, position)
		VALUES ($1, $2, $3, $4, $5, ` + stateOnEnqueue(`{ready}`) + `, ` + nextPosition + `)`
	// Supersede needs a WHERE clause.
	Supersede      = buildEndStatement(`{superseded}`, `coalesce(fate, {superseded})`)
	supersedeQueue = Supersede + ` WHERE ` + inOrderedQueue
)

// EnqueueOrdered adds a delivery to the queue of its ordering key, which the caller has locked.
func EnqueueOrdered(ctx context.Context, c Conn, now time.Time, event driver.EventID, r driver.NewDelivery) error {
	if r.Debounce > 0 {
		return enqueueDebounced(ctx, c, now, event, r)
	}
	_, err := c.Exec(ctx, insertAtTail, r.Destination, r.OrderingKeyHash, int64(event), now.UnixMicro(), r.Nonce)
	return err
}

// enqueueDebounced supersedes the pending deliveries of the ordering key, and enqueues the event.
func enqueueDebounced(ctx context.Context, c Conn, now time.Time, event driver.EventID, r driver.NewDelivery) error {
	var burstDeadline *int64
	err := c.Query(ctx, `SELECT min(deadline) FROM @deliveries WHERE `+inOrderedQueue+` AND attempts = 0`,
		[]any{r.Destination, r.OrderingKeyHash}, []any{&burstDeadline}, nil)
	if err != nil {
		return err
	}
	deadline := now.Add(r.DebounceLimit).UnixMicro()
	if burstDeadline != nil {
		deadline = min(deadline, *burstDeadline)
	}
	if _, err := c.Exec(ctx, supersedeQueue, r.Destination, r.OrderingKeyHash); err != nil {
		return err
	}
	_, err = c.Exec(ctx, `
		INSERT INTO @deliveries (destination, lane, event, due, nonce, deadline, state, position) VALUES ($1, $2, $3, $4, $5, $6, {blocked}, 1)`,
		r.Destination, r.OrderingKeyHash, int64(event), min(now.Add(r.Debounce).UnixMicro(), deadline), r.Nonce, deadline)
	if err != nil {
		return err
	}
	return PromoteHead(ctx, c, now, OrderingKey{r.Destination, r.OrderingKeyHash})
}

// BuildPromotion returns the SET list that makes a delivery the head of its queue. One that
// need not wait is due now, since claims do not scan the index far behind the current time.
func BuildPromotion(now string) string {
	mustWait := `deadline IS NOT NULL AND due > ` + now
	return `position = 0, state = CASE WHEN ` + mustWait + ` THEN {waiting} ELSE {ready} END, due = CASE WHEN ` + mustWait + ` THEN due ELSE ` + now + ` END`
}

var promoteHead = `
	UPDATE @deliveries SET ` + BuildPromotion(`$3`) + `
	WHERE ` + inOrderedQueue + ` AND position > 0 AND position = (SELECT min(position) FROM @deliveries WHERE ` + inOrderedQueue + `)`

// PromoteHead moves the first delivery of a queue to position 0, if none is there. The caller has
// locked orderingKey.
func PromoteHead(ctx context.Context, c Conn, now time.Time, orderingKey OrderingKey) error {
	_, err := c.Exec(ctx, promoteHead, orderingKey.Destination, orderingKey.Hash, now.UnixMicro())
	return err
}

// promoteHeads calls PromoteHead once for each distinct ordering key.
func promoteHeads(ctx context.Context, c Conn, now time.Time, orderingKeys []OrderingKey) error {
	promoted := map[OrderingKey]bool{}
	for _, orderingKey := range orderingKeys {
		if promoted[orderingKey] {
			continue
		}
		promoted[orderingKey] = true
		if err := PromoteHead(ctx, c, now, orderingKey); err != nil {
			return err
		}
	}
	return nil
}

// buildEnqueueAssignments returns the SET list that moves a delivery to the tail of the queue
// that inOrderedQueue selects. See stateOnEnqueue for headState.
func buildEnqueueAssignments(headState string) string {
	return `state = ` + stateOnEnqueue(headState) + `, position = ` + nextPosition
}
