package sqlite

import (
	"context"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// recordResults records the results, and returns how many had a valid lease.
func recordResults(ctx context.Context, c sqlstore.Conn, now time.Time, results ...driver.Result) (recordedCount int, err error) {
	var (
		history    sqlstore.Rows
		increments sqlstore.Increments
	)
	for _, r := range results {
		n, err := endLease(ctx, c, now, r)
		if err == nil && n > 0 && r.OrderingKeyHash != 0 {
			err = sqlstore.PromoteHead(ctx, c, now, sqlstore.OrderingKey{Destination: r.Destination, Hash: r.OrderingKeyHash})
		}
		if err != nil {
			return 0, err
		}
		if recordedCount += int(n); n > 0 && r.Attempt != nil {
			history.AddAttempt(r.Event, r.Destination, r.Attempt)
			increments.AddAttempt(r)
		}
	}
	if err := history.Insert(ctx, c); err != nil {
		return 0, err
	}
	return recordedCount, increments.Insert(ctx, c, now)
}

func endLease(ctx context.Context, c sqlstore.Conn, now time.Time, r driver.Result) (rowCount int64, err error) {
	const whereLease = ` WHERE event = ? AND destination = ? AND token = ?`
	if r.State == driver.Done {
		return c.Exec(ctx, `UPDATE @deliveries SET state = {done}, due = 0, token = NULL, position = NULL, fate = NULL`+whereLease,
			int64(r.Event), r.Destination, r.Token)
	}
	const ifStaysPending = `CASE WHEN fate IS NULL AND ? THEN`
	pending := r.State.Pending()
	return c.Exec(ctx, `
		UPDATE @deliveries SET
			state = coalesce(fate, ?), fate = NULL, token = NULL, attempts = attempts - ?,
			due = `+ifStaysPending+` ? ELSE 0 END, position = `+ifStaysPending+` position END,
			outage = nullif(?, FALSE), not_before = ? + nullif(?, 0)`+whereLease,
		int64(r.State), r.Attempt == nil, pending, now.Add(r.Delay).UnixMicro(), pending,
		r.IsOutageDelay, now.UnixMicro(), r.MinDelay.Microseconds(), int64(r.Event), r.Destination, r.Token)
}
