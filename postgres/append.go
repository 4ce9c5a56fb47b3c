package postgres

import (
	"context"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// newID computes a driver.EventID from the column now.
const newID = `now / 1000 << 21 | nextval('@serial')`

// rewriteExistingKey updates an existing key without changing it. The commit must then sync and wait
// for the standby, which makes the original event durable too, even if its own wait was cancelled.
const rewriteExistingKey = `ON CONFLICT (hash) DO UPDATE SET weak = k.weak`

// insertBatch assigns an ID to each of $2 records, and inserts the keys in sorted order. For each
// record that is not a duplicate, it then inserts the event and its deliveries without an ordering
// key. It returns the keys that already existed.
const insertBatch = `
	WITH batch AS MATERIALIZED (
		SELECT now, ARRAY(SELECT ` + newID + ` FROM generate_series(1, $2)) AS ids
		FROM (SELECT ` + nowMicros + ` AS now) AS clock
	), upserted AS (
		INSERT INTO @keys AS k (hash, event, weak, discriminator)
		SELECT unnest($3), ids[unnest($4)], unnest($5), nullif(unnest($16), 0) FROM batch
		` + rewriteExistingKey + ` RETURNING hash, event, weak, discriminator
	), existing AS (
		SELECT n, $4[n] AS record, event, weak, coalesce(discriminator, 0) AS discriminator
		FROM (SELECT row_number() OVER (ORDER BY hash) AS n, event, weak, discriminator FROM upserted) AS upserted
		WHERE event <> (SELECT ids FROM batch)[$4[n]]
	), events AS (
		INSERT INTO @events (id, source, type, provider_id, payload)
		SELECT (SELECT ids FROM batch)[record], source, type, provider_id, payload
		FROM (SELECT unnest($6), unnest($7), unnest($8), unnest($9), unnest($10)) AS e (record, source, type, provider_id, payload)
		WHERE record NOT IN (SELECT record FROM existing WHERE NOT weak) RETURNING source
	), increments AS (
		INSERT INTO @increments (at, kind, name, count)
		SELECT (SELECT now FROM batch), '` + driver.CounterAccepted + `', source, count(*) FROM events GROUP BY source
	), deliveries AS (
		INSERT INTO @deliveries (event, destination, state, due, nonce, fault)
		SELECT (SELECT ids FROM batch)[record], destination, state,
			CASE WHEN state = {ready} THEN (SELECT now FROM batch) ELSE 0 END, nonce, CASE WHEN state = {dead} THEN fault END
		FROM (SELECT unnest($11), unnest($12), unnest($13), unnest($14), unnest($15)) AS d (record, destination, state, nonce, fault)
		WHERE record NOT IN (SELECT record FROM existing WHERE NOT weak)
	)
	SELECT now, ids, existing.* FROM batch, (SELECT array_agg(n), array_agg(event), array_agg(weak), array_agg(discriminator) FROM existing) AS existing`

// insertSingle is insertBatch for the most common batch at low load: one event with one key and one
// Ready delivery. The server starts it in half the time. If the key exists, it writes and returns
// nothing, and the caller falls back to insertBatch.
const insertSingle = `
	WITH upserted AS (
		INSERT INTO @keys (hash, event, weak, discriminator) SELECT $2, ` + newID + `, $3, nullif($10, 0) FROM (SELECT ` + nowMicros + ` AS now) AS clock
		ON CONFLICT DO NOTHING RETURNING event
	), events AS (
		INSERT INTO @events (id, source, type, provider_id, payload) SELECT event, $4, $5, $6, $7 FROM upserted
	), increments AS (
		INSERT INTO @increments (at, kind, name, count) SELECT ` + nowMicros + `, '` + driver.CounterAccepted + `', $4, 1 FROM upserted
	)
	INSERT INTO @deliveries (event, destination, state, due, nonce) SELECT event, $8, {ready}, ` + nowMicros + `, $9 FROM upserted
	RETURNING event`

// Append implements driver.Queue.
func (s *Store) Append(ctx context.Context, now time.Time, records []driver.Record) (stored []driver.AppendResult, err error) {
	records = s.encryption.EncryptRecords(records)
	attempt := func(c *conn) (err error) {
		if isSingleInsert(records) {
			if stored, err = appendSingle(ctx, c, now, records[0]); err != nil || stored != nil {
				return err
			}
		}
		stored, err = appendBatch(ctx, c, now, records)
		return err
	}
	for err = s.queuePool.withConn(ctx, attempt); isIDConflict(err); {
		err = s.queuePool.withConn(ctx, attempt)
	}
	if err != nil {
		return nil, err
	}
	s.notifier.scheduleNotify(records, stored)
	return stored, nil
}

func isSingleInsert(records []driver.Record) bool {
	if len(records) != 1 {
		return false
	}
	r := records[0]
	return r.Event != nil && len(r.Keys) == 1 && len(r.Deliveries) == 1 && r.Deliveries[0].State == driver.Ready && r.Deliveries[0].OrderingKeyHash == 0
}

func appendSingle(ctx context.Context, c *conn, now time.Time, r driver.Record) (stored []driver.AppendResult, err error) {
	var id driver.EventID
	e := r.Event
	err = c.execAtomic(ctx, statement{
		query: insertSingle,
		args: []any{encodeTime(now), r.Keys[0].Hash[:], r.Keys[0].LookupOnly,
			e.Source, []byte(e.Type), []byte(e.ProviderID), e.Payload, r.Deliveries[0].Destination, r.Deliveries[0].Nonce, r.Keys[0].Discriminator},
		dest: []any{(*int64)(&id)},
		row:  func() { stored = []driver.AppendResult{{ID: id}} },
	})
	return stored, err
}

func appendBatch(ctx context.Context, c *conn, now time.Time, records []driver.Record) ([]driver.AppendResult, error) {
	b := newBatch(records)
	if !b.isSingleStatement {
		return appendInTransaction(ctx, c, now, b)
	}
	if err := c.execAtomic(ctx, b.buildInsert(now)); err != nil {
		return nil, err
	}
	// Records whose key belongs to another event were skipped. None has an ordering key, so storing them
	// in a second commit cannot reorder deliveries.
	conflicts := b.findConflicts()
	b.resolveDuplicates()
	if len(conflicts) == 0 {
		return b.results, nil
	}
	remaining := make([]driver.Record, len(conflicts))
	for i, index := range conflicts {
		remaining[i] = records[index]
	}
	stored, err := appendInTransaction(ctx, c, now, newBatch(remaining))
	for i := range stored {
		b.results[conflicts[i]] = stored[i]
	}
	return b.results, err
}

func appendInTransaction(ctx context.Context, c *conn, now time.Time, b *batch) ([]driver.AppendResult, error) {
	// The payloads are sent first, as no timeout covers a client that stops halfway
	// through a pipeline: until they have all arrived, nothing is locked.
	c.begin()
	c.queue(b.buildInsert(now))
	if err := c.flush(ctx); err != nil {
		return nil, err
	}
	c.holdsLocks = true
	if err := b.loadDerivedKeys(ctx, c); err != nil {
		return nil, err
	}
	b.resolveDuplicates()
	b.correctKeyRows(c)
	if err := b.insertRemaining(ctx, c); err != nil {
		return nil, err
	}
	c.commit()
	return b.results, c.flush(ctx)
}
