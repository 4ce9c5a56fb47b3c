package sqlite

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// Append implements driver.Queue.
func (s *Store) Append(ctx context.Context, now time.Time, records []driver.Record) ([]driver.AppendResult, error) {
	records = s.encryption.EncryptRecords(records)
	results := make([]driver.AppendResult, len(records))
	err := s.writer.writeBatched(ctx, len(records), func(c sqlstore.Conn) error {
		return appendRecords(ctx, c, resolveTime(now), records, results)
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// findFirstFreeID starts each millisecond at a random serial, so that IDs from different files rarely collide.
func findFirstFreeID(ctx context.Context, c sqlstore.Conn, now time.Time) (id driver.EventID, err error) {
	const serials = 1 << driver.SerialBits
	low := int64(driver.EventIDAt(now))
	err = c.Query(ctx, `SELECT coalesce(max(id) + 1, $3) FROM @events WHERE id >= $1 AND id < $2`,
		[]any{low, low + serials, low + rand.Int64N(serials/4)}, []any{(*int64)(&id)}, nil)
	return id, err
}

func appendRecords(ctx context.Context, c sqlstore.Conn, now time.Time, records []driver.Record, results []driver.AppendResult) error {
	first, err := findFirstFreeID(ctx, c, now)
	if err != nil {
		return err
	}
	var (
		rows       sqlstore.Rows
		increments sqlstore.Increments
	)
	for i, r := range records {
		id := first + driver.EventID(i)
		if results[i], err = insertKeys(ctx, c, id, r.Keys); err != nil {
			return err
		}
		if results[i].Duplicate || r.Event == nil {
			continue
		}
		rows.AddEvent(id, r.Event)
		increments.Add(driver.CounterAccepted, r.Event.Source)
		for _, delivery := range r.Deliveries {
			if err := rows.Enqueue(ctx, c, now, id, delivery); err != nil {
				return err
			}
		}
	}
	if err := rows.Insert(ctx, c); err != nil {
		return err
	}
	return increments.Insert(ctx, c, now)
}
