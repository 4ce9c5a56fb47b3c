package sqlstore

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// selectBacklogs returns a row for each of $1 queued destinations, with counts that stop at $2.
var selectBacklogs = buildBacklogQuery()

func buildBacklogQuery() string {
	// Each ORDER BY makes the planner use the queue's index, whatever its row estimate.
	const from = ` FROM @deliveries WHERE state <> {done} AND destination = queued.value AND state `
	aggregate := func(expression, states string) string {
		return `(SELECT ` + expression + ` FROM (SELECT event` + from + states + ` ORDER BY state, due LIMIT $2) AS counted)`
	}
	selectDueTime := func(state, order string) string {
		return `(SELECT due` + from + `= ` + state + ` ORDER BY due ` + order + ` LIMIT 1)`
	}
	ifPending := func(expression, otherwise string) string {
		return `coalesce(CASE WHEN first_state <= {blocked} THEN ` + expression + ` END, ` + otherwise + `)`
	}
	// The dead and unrouted states are written as ranges. An equality would allow the index
	// by state, in which each destination would read the deliveries of all the others.
	// SQLite has no LATERAL, so the pending count and the oldest event share a column and one scan.
	return `
		WITH probed AS MATERIALIZED (
			SELECT value, (SELECT state` + from + `>= {ready} ORDER BY state LIMIT 1) AS first_state
			FROM (` + buildDistinctQuery(`destination`, `@deliveries WHERE state <> {done}`) + `) AS queued)
		SELECT ` + strings.Join([]string{
		`value`, `coalesce(paused, FALSE)`, `coalesce(down, FALSE)`,
		aggregate(`count(*)`, `< {ready}`),
		`CASE WHEN first_state <= {unrouted} THEN ` + aggregate(`count(*)`, `> {blocked} AND state < {discarded}`) + ` ELSE 0 END`,
		ifPending(aggregate(`count(*) || ' ' || min(event)`, `BETWEEN {ready} AND {blocked}`), `''`),
		ifPending(aggregate(`count(*)`, `= {running}`), `0`),
		ifPending(selectDueTime(`{ready}`, `ASC`), `0`),
		ifPending(selectDueTime(`{waiting}`, `ASC`), `0`),
		ifPending(selectDueTime(`{running}`, `DESC`), `0`),
		ifPending(`next_at`, `0`),
	}, ", ") + `
		FROM probed AS queued LEFT JOIN @destinations ON name = value`
}

// ListQueuedBacklogs implements driver.Archive.
func (s *Store) ListQueuedBacklogs(ctx context.Context, limit int64) ([]driver.Backlog, error) {
	var (
		backlogs                                  []driver.Backlog
		row                                       driver.Backlog
		countAndOldest                            string
		readyDue, waitingDue, leaseExpiry, nextAt int64
		scanErr                                   error
	)
	err := s.db.Reader().Query(ctx, selectBacklogs, []any{int64(math.MaxInt32), limit}, []any{
		&row.Destination, &row.Paused, &row.CircuitOpen, &row.Dead, &row.Unrouted, &countAndOldest, &row.Running, &readyDue, &waitingDue, &leaseExpiry, &nextAt,
	}, func() {
		b := row
		if countAndOldest != "" && scanErr == nil {
			var count, oldest int64
			_, scanErr = fmt.Sscan(countAndOldest, &count, &oldest)
			b.Pending, b.Oldest = count, driver.EventID(oldest)
		}
		if readyDue == 0 || waitingDue != 0 && waitingDue < readyDue {
			readyDue = waitingDue
		}
		b.FirstDue, b.LeaseExpiry = decodeTime(readyDue), decodeTime(leaseExpiry)
		if nextAt != 0 {
			b.NextAttemptAt = time.Unix(0, nextAt).UTC()
		}
		backlogs = append(backlogs, b)
	})
	slices.SortFunc(backlogs, compareBacklogs)
	return backlogs, cmp.Or(err, scanErr)
}

// ListBacklogs implements driver.Archive.
func (s *Store) ListBacklogs(ctx context.Context, limit int64) ([]driver.Backlog, error) {
	queued, err := s.ListQueuedBacklogs(ctx, limit)
	if err != nil {
		return nil, err
	}
	var row driver.Backlog
	all := queued
	err = s.db.Reader().Query(ctx, `SELECT name, paused, down FROM @destinations`, nil, []any{&row.Destination, &row.Paused, &row.CircuitOpen}, func() {
		if _, isQueued := slices.BinarySearchFunc(queued, row, compareBacklogs); !isQueued {
			all = append(all, row)
		}
	})
	slices.SortFunc(all, compareBacklogs)
	return all, err
}

func compareBacklogs(a, b driver.Backlog) int { return strings.Compare(a.Destination, b.Destination) }
