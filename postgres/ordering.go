package postgres

import (
	"maps"
	"slices"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// fromOrderedQueue selects the pending deliveries with the ordering key of row l. See sqlstore.OrderingKey.
const fromOrderedQueue = `FROM @deliveries WHERE destination = l.destination AND lane = l.lane AND position IS NOT NULL`

// orderedDelivery is a delivery with an ordering key that is not stored yet.
type orderedDelivery struct {
	event driver.EventID
	driver.NewDelivery
}

func (d orderedDelivery) orderingKey() sqlstore.OrderingKey {
	return sqlstore.OrderingKey{Destination: d.Destination, Hash: d.OrderingKeyHash}
}

// enqueueOrdered locks the ordering keys, and queues the statements that add each
// delivery at the tail of its key's queue. Their number does not grow with len(deliveries).
func enqueueOrdered(c *conn, now time.Time, deliveries []orderedDelivery) {
	orderingKeys, lastDebounced := make([]sqlstore.OrderingKey, len(deliveries)), map[sqlstore.OrderingKey]int{}
	for i, d := range deliveries {
		if orderingKeys[i] = d.orderingKey(); d.Debounce > 0 {
			lastDebounced[d.orderingKey()] = i
		}
	}
	c.lockOrderingKeys(orderingKeys)
	var superseded, debounced, others []orderedDelivery
	for i, d := range deliveries {
		switch last, ok := lastDebounced[d.orderingKey()]; {
		case !ok || i > last:
			others = append(others, d)
		case i == last:
			debounced = append(debounced, d)
		default:
			superseded = append(superseded, d)
		}
	}
	if debounced != nil {
		insertUnqueued(c, now, driver.Superseded, superseded)
		insertUnqueued(c, now, driver.Blocked, debounced)
		replaceQueues(c, now, debounced)
	}
	appendToQueues(c, now, others)
}

// insertUnqueued stores debounced deliveries outside their queues. Each inherits the
// deadline of the burst that waits in its queue.
func insertUnqueued(c *conn, now time.Time, state driver.State, deliveries []orderedDelivery) {
	if len(deliveries) == 0 {
		return
	}
	var (
		destinations                          []string
		keys, events, nonces, dues, deadlines []int64
	)
	for _, d := range deliveries {
		destinations, keys, events = append(destinations, d.Destination), append(keys, d.OrderingKeyHash), append(events, int64(d.event))
		nonces, dues = append(nonces, d.Nonce), append(dues, now.Add(d.Debounce).UnixMicro())
		deadlines = append(deadlines, now.Add(d.DebounceLimit).UnixMicro())
	}
	c.queueExec(`
		INSERT INTO @deliveries (destination, lane, event, nonce, state, due, deadline)
		SELECT destination, lane, event, nonce, $1, CASE WHEN $1 = {blocked} THEN least(due, deadline, burst) ELSE 0 END, least(deadline, burst)
		FROM unnest($2, $3, $4, $5, $6, $7) AS l (destination, lane, event, nonce, due, deadline),
			LATERAL (SELECT min(deadline) FROM (SELECT deadline `+fromOrderedQueue+` AND attempts = 0 ORDER BY position) AS queued) AS queued (burst)`,
		int64(state), destinations, keys, events, nonces, dues, deadlines)
}

var supersedeQueues = sqlstore.Supersede + ` WHERE destination = $1 AND event = ANY(ARRAY(
	SELECT event FROM (SELECT $1, unnest($2)) AS l (destination, lane), LATERAL (SELECT event ` + fromOrderedQueue + ` ORDER BY position) AS queued))`

// replaceQueues supersedes the queue of each delivery, which is stored, and then enqueues it.
func replaceQueues(c *conn, now time.Time, deliveries []orderedDelivery) {
	var orderingKeys []sqlstore.OrderingKey
	keys, events := map[string][]int64{}, map[string][]int64{}
	for _, d := range deliveries {
		keys[d.Destination], events[d.Destination] = append(keys[d.Destination], d.OrderingKeyHash), append(events[d.Destination], int64(d.event))
		orderingKeys = append(orderingKeys, d.orderingKey())
	}
	for _, destination := range slices.Sorted(maps.Keys(keys)) {
		c.queueExec(supersedeQueues, destination, keys[destination])
		c.queueExec(`UPDATE @deliveries SET position = 1 WHERE destination = $1 AND event = ANY($2)`, destination, events[destination])
	}
	promoteHeads(c, now, orderingKeys)
}

func appendToQueues(c *conn, now time.Time, deliveries []orderedDelivery) {
	var (
		destinations                []string
		keys, events, nonces, ranks []int64
		nextRanks                   = map[sqlstore.OrderingKey]int64{}
	)
	for _, d := range deliveries {
		destinations, keys, events = append(destinations, d.Destination), append(keys, d.OrderingKeyHash), append(events, int64(d.event))
		nonces, ranks = append(nonces, d.Nonce), append(ranks, nextRanks[d.orderingKey()])
		nextRanks[d.orderingKey()]++
	}
	if events != nil {
		c.queueExec(`
			INSERT INTO @deliveries (destination, lane, event, nonce, due, position, state)
			SELECT destination, lane, event, nonce, $1, coalesce(tail + 1, 0) + rank, CASE WHEN tail IS NULL AND rank = 0 THEN {ready} ELSE {blocked} END
			FROM unnest($2, $3, $4, $5, $6) AS l (destination, lane, event, nonce, rank)
			LEFT JOIN LATERAL (SELECT position `+fromOrderedQueue+` ORDER BY position DESC LIMIT 1) AS last (tail) ON true`,
			now.UnixMicro(), destinations, keys, events, nonces, ranks)
	}
}

var promotion = sqlstore.BuildPromotion(nowMicros)

// promoteHeads is sqlstore.PromoteHead for many ordering keys in one statement.
func promoteHeads(c *conn, now time.Time, orderingKeys []sqlstore.OrderingKey) {
	if len(orderingKeys) == 0 {
		return
	}
	destinations, keys := make([]string, len(orderingKeys)), make([]int64, len(orderingKeys))
	for i, orderingKey := range orderingKeys {
		destinations[i], keys[i] = orderingKey.Destination, orderingKey.Hash
	}
	c.queueExec(`
		UPDATE @deliveries SET `+promotion+`
		WHERE ctid = ANY(ARRAY(
			SELECT first.ctid FROM unnest($2, $3) AS l (destination, lane),
				LATERAL (SELECT ctid, position `+fromOrderedQueue+` ORDER BY position LIMIT 1) AS first
			WHERE position > 0))`,
		encodeTime(now), destinations, keys)
}
