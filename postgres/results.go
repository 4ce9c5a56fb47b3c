package postgres

import (
	"cmp"
	"slices"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// The statements on leases take one destination as $2, its events in ascending
// order as $3, and their tokens as $4. They have no join, which could be planned
// badly: a binary search finds each row's index in the arguments.
const (
	argIndex     = `width_bucket(event, $3)`
	isLeaseValid = `destination = $2 AND event = ANY($3) AND token = $4[` + argIndex + `]`
)

// recordResultsQuery ends the leases that are still valid, and adds their attempts to the history.
const recordResultsQuery = `
	WITH recorded AS (
		UPDATE @deliveries SET
			state = CASE WHEN $5[` + argIndex + `] = {done} THEN {done} ELSE coalesce(fate, $5[` + argIndex + `]) END,
			due = CASE WHEN ` + staysPending + ` THEN ` + nowMicros + ` + $6[` + argIndex + `] ELSE 0 END,
			position = CASE WHEN ` + staysPending + ` THEN position END,
			attempts = attempts - $7[` + argIndex + `]::int, token = NULL, fate = NULL,
			outage = nullif($15[` + argIndex + `], false), not_before = ` + nowMicros + ` + nullif($16[` + argIndex + `], 0)
		WHERE ` + isLeaseValid + ` RETURNING event
	), increments AS (
		INSERT INTO @increments (at, name, kind, count)
		SELECT ` + nowMicros + `, $2, kind, count(*)
		FROM recorded, unnest(CASE $5[` + argIndex + `]
			WHEN {done} THEN ARRAY['` + driver.CounterDone + `']
			WHEN {dead} THEN ARRAY['` + driver.CounterFailed + `', '` + driver.CounterDead + `']
			ELSE ARRAY['` + driver.CounterFailed + `'] END) AS kind
		WHERE NOT $7[` + argIndex + `] GROUP BY kind
	), history AS (
		INSERT INTO @attempts (destination, event, number, at, duration, status, error, output)
		SELECT $2, * FROM (SELECT unnest($8) AS event, unnest($9), unnest($10), unnest($11), unnest($12), unnest($13), unnest($14)) AS a
		WHERE (event IN (SELECT event FROM recorded)) IS TRUE
		ON CONFLICT DO NOTHING
	)
	SELECT count(*) FROM recorded`

const staysPending = `fate IS NULL AND $5[` + argIndex + `] BETWEEN {ready} AND {blocked}`

// queueResults queues the results, and increments recordedCount for each whose lease is valid. The
// caller has queued the locks of their ordering keys.
func queueResults(c *conn, now time.Time, results []driver.Result, recordedCount *int64) {
	var orderingKeys []sqlstore.OrderingKey
	for _, g := range groupLeases(results, func(r driver.Result) driver.Lease { return r.Lease }) {
		n := len(g.items)
		var (
			states, delays, notAttempted  = makeColumn[int64](n), makeColumn[int64](n), makeColumn[bool](n)
			attemptEvents, numbers        = makeColumn[int64](n), makeColumn[int64](n)
			starts, durations, statuses   = makeColumn[int64](n), makeColumn[int64](n), makeColumn[int64](n)
			errorTexts, outputs, rowCount = makeColumn[[]byte](n), makeColumn[[]byte](n), int64(0)
			outages, minDelays            = makeColumn[bool](n), makeColumn[int64](n)
		)
		for _, r := range g.items {
			outages, minDelays = append(outages, r.IsOutageDelay), append(minDelays, r.MinDelay.Microseconds())
			states, delays, notAttempted = append(states, int64(r.State)), append(delays, r.Delay.Microseconds()), append(notAttempted, r.Attempt == nil)
			if a := r.Attempt; a != nil {
				attemptEvents, numbers = append(attemptEvents, int64(r.Event)), append(numbers, int64(a.Number))
				starts, durations = append(starts, a.At.UnixMicro()), append(durations, a.Duration.Microseconds())
				statuses, errorTexts, outputs = append(statuses, int64(a.Status)), append(errorTexts, []byte(a.Error)), append(outputs, []byte(a.Output))
			}
			orderingKeys = appendOrderingKey(orderingKeys, r.Lease)
		}
		c.queue(statement{
			query: recordResultsQuery,
			args: []any{encodeTime(now), g.destination, g.events, g.tokens, states, delays, notAttempted,
				attemptEvents, numbers, starts, durations, statuses, errorTexts, outputs, outages, minDelays},
			dest: []any{&rowCount},
			row:  func() { *recordedCount += rowCount },
		})
	}
	promoteHeads(c, now, orderingKeys)
}

// queueRenewals queues the lease renewals, and adds those that succeed to renewed.
func queueRenewals(c *conn, request driver.WorkRequest, renewed map[driver.Lease]bool) {
	for _, g := range groupLeases(request.Renew, func(l driver.Lease) driver.Lease { return l }) {
		var n int
		c.queue(statement{
			query: `UPDATE @deliveries SET due = ` + nowMicros + ` + $5 WHERE ` + isLeaseValid + ` RETURNING ` + argIndex,
			args:  []any{encodeTime(request.Now), g.destination, g.events, g.tokens, request.Lease.Microseconds()},
			dest:  []any{&n},
			row:   func() { renewed[g.items[n-1]] = true },
		})
	}
}

func appendOrderingKey(orderingKeys []sqlstore.OrderingKey, l driver.Lease) []sqlstore.OrderingKey {
	if l.OrderingKeyHash == 0 {
		return orderingKeys
	}
	return append(orderingKeys, sqlstore.OrderingKey{Destination: l.Destination, Hash: l.OrderingKeyHash})
}

// leaseGroup is the arguments of one statement on leases.
type leaseGroup[T any] struct {
	destination    string
	events, tokens []int64
	items          []T
}

// groupLeases sorts items by lease. It starts a new group for each destination, and
// for a duplicate event, which occurs if a worker loses a lease and claims the delivery again.
func groupLeases[T any](items []T, lease func(T) driver.Lease) (groups []leaseGroup[T]) {
	items = slices.Clone(items)
	slices.SortStableFunc(items, func(x, y T) int {
		a, b := lease(x), lease(y)
		return cmp.Or(cmp.Compare(a.Destination, b.Destination), cmp.Compare(a.Event, b.Event))
	})
	var previous driver.Lease
	for i, item := range items {
		l := lease(item)
		if i == 0 || l.Destination != previous.Destination || l.Event == previous.Event {
			groups = append(groups, leaseGroup[T]{destination: l.Destination})
		}
		g := &groups[len(groups)-1]
		g.events, g.tokens, g.items = append(g.events, int64(l.Event)), append(g.tokens, l.Token), append(g.items, item)
		previous = l
	}
	return groups
}
