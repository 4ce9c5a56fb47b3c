package sqlstore

import (
	"context"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// PruneEvents implements driver.Queue.
func (s *Store) PruneEvents(ctx context.Context, cursor driver.EventID, below map[driver.State]driver.EventID, limit int) (driver.EventID, error) {
	var end driver.EventID
	for _, bound := range below {
		end = max(end, bound)
	}
	var (
		event, state, pending int64
		rowCount              int
		expired               []int64
	)
	scan := func(c Conn, where string, args ...any) error {
		expired = nil
		return c.Query(ctx, `
			SELECT event, min(state), max(CASE WHEN state IN ({dead}, {unrouted}, {discarded}, {done}, {superseded}) THEN 0 ELSE 1 END) FROM @deliveries WHERE `+where,
			args, []any{&event, &state, &pending}, func() {
				rowCount++
				// A dead event may have another delivery that is pending, or in a newer version's state.
				if pending == 0 && driver.EventID(event) < below[driver.State(state)] {
					expired = append(expired, event)
				}
			})
	}
	err := scan(s.db.Reader(), `event > $1 AND event < $2 GROUP BY event ORDER BY event LIMIT $3`, int64(cursor), int64(end), int64(limit))
	if cursor = driver.EventID(event); rowCount < limit {
		cursor = 0
	}
	if err != nil || len(expired) == 0 {
		return cursor, err
	}
	return cursor, s.db.Write(ctx, func(c Conn) error {
		locked, err := lockEvents(ctx, c, expired)
		if err != nil {
			return err
		}
		// The events may have been replayed since the first scan.
		if err := scan(c, `event = ANY($1) GROUP BY event`, locked); err != nil {
			return err
		}
		for _, rows := range [...]string{`@attempts WHERE event`, `@deliveries WHERE event`, `@events WHERE id`} {
			if _, err := c.Exec(ctx, `DELETE FROM `+rows+` = ANY($1)`, expired); err != nil {
				return err
			}
		}
		return nil
	})
}

// PruneKeys implements driver.Queue.
func (s *Store) PruneKeys(ctx context.Context, cursor []byte, below driver.EventID, limit int) ([]byte, error) {
	if cursor == nil {
		cursor = []byte{}
	}
	var (
		last                    []byte
		event, rowCount, oldest int64
	)
	err := s.db.Reader().Query(ctx, `SELECT hash, event FROM @keys WHERE hash > $1 ORDER BY hash LIMIT $2`,
		[]any{cursor, int64(limit)}, []any{&last, &event}, func() {
			if rowCount++; rowCount == 1 || event < oldest {
				oldest = event
			}
		})
	if err == nil && rowCount > 0 && oldest < int64(below) {
		err = s.db.Write(ctx, func(c Conn) error {
			_, err := c.Exec(ctx, `
				DELETE FROM @keys AS k WHERE hash > $1 AND hash <= $2 AND event < $3 AND coalesce(last_event, 0) < $3
				AND NOT EXISTS (SELECT 1 FROM @events e WHERE e.id = k.event)
				AND NOT EXISTS (SELECT 1 FROM @events e WHERE e.id = k.last_event)`, cursor, last, int64(below))
			return err
		})
	}
	if rowCount < int64(limit) {
		last = nil
	}
	return last, err
}
