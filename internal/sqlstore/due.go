package sqlstore

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// selectDue steps through the queue's index from each destination to the next, so its
// cost does not depend on backlogs or on destinations with nothing in the index. It
// has no min or max, for which a plan that was cached on an empty table reads every row.
var selectDue = buildDistinctCTE(`destination`, `@deliveries WHERE state <> {done}`) + `
	SELECT value FROM seen WHERE CASE WHEN ` + selectFirst(`state`, `>= {ready} ORDER BY state`) + ` <= {running} THEN
		` + selectFirst(`due`, `= {running} ORDER BY due`) + ` <= $1
		OR (` + selectFirst(`due`, `= {ready} ORDER BY due DESC`) + ` IS NOT NULL OR ` + selectFirst(`due`, `= {waiting} ORDER BY due`) + ` <= $1)
			AND NOT coalesce((SELECT paused FROM @destinations d WHERE d.name = seen.value), FALSE)
		OR $4 AND (` + selectFirst(`due`, `= {running} ORDER BY due DESC`) + ` > $2 OR ` + selectFirst(`due`, `= {waiting} ORDER BY due DESC`) + ` > $3)
	END`

func selectFirst(column, stateAndOrder string) string {
	return `(SELECT ` + column + ` FROM @deliveries WHERE state <> {done} AND destination = seen.value AND state ` + stateAndOrder + ` LIMIT 1)`
}

// ListDueDestinations implements driver.Queue.
func (s *Store) ListDueDestinations(ctx context.Context, now time.Time, limits driver.ClockLimits) ([]string, error) {
	c := s.db.Reader()
	now, err := s.db.Now(ctx, c, now)
	if err != nil {
		return nil, err
	}
	toBound := func(limit time.Duration) int64 {
		if limit == 0 {
			return math.MaxInt64
		}
		return now.Add(limit).UnixMicro()
	}
	return QueryColumn[string](ctx, c, selectDue, now.UnixMicro(), toBound(limits.Lease), toBound(limits.Delay), limits != driver.ClockLimits{})
}

var destinationTable = newBulkInserterOfSize(`@destinations (name)`, ` ON CONFLICT DO NOTHING`, 512)

// RegisterDestinations implements driver.Queue.
func (s *Store) RegisterDestinations(ctx context.Context, names []string) error {
	// Small transactions let intake commit in between.
	const batchSize = 1024
	known, err := QueryColumn[string](ctx, s.db.Reader(), `SELECT name FROM @destinations`)
	if err != nil {
		return err
	}
	slices.Sort(known)
	var missing []any
	for _, name := range slices.Sorted(slices.Values(names)) {
		if _, found := slices.BinarySearch(known, name); !found {
			missing = append(missing, name)
		}
	}
	for batch := range slices.Chunk(missing, batchSize) {
		err := s.db.Write(ctx, func(c Conn) error {
			_, err := destinationTable.insert(ctx, c, batch)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
