package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// Reader implements sqlstore.Backend.
func (p *pool) Reader() sqlstore.Conn { return reader{p} }

// Write implements sqlstore.Backend. It retries after a lock timeout, deadlock or ID conflict: see
// LockOrderingKeys and isIDConflict.
func (p *pool) Write(ctx context.Context, fn func(sqlstore.Conn) error) error {
	for {
		err := p.withConn(ctx, func(c *conn) error {
			c.begin()
			if err := fn(c); err != nil {
				return err
			}
			c.commit()
			return c.flush(ctx)
		})
		if !hasCode(err, codeLockTimeout, codeDeadlock) && !isIDConflict(err) {
			return err
		}
	}
}

// nowMicros is the time in Unix microseconds: $1, or if that is null, the server's.
const nowMicros = `coalesce($1::bigint, (date_part('epoch', statement_timestamp()) * 1e6)::bigint)`

// encodeTime returns the argument $1 of nowMicros.
func encodeTime(now time.Time) any {
	if now.IsZero() {
		return nil
	}
	return now.UnixMicro()
}

// Now implements sqlstore.Backend.
func (p *pool) Now(ctx context.Context, c sqlstore.Conn, now time.Time) (time.Time, error) {
	if !now.IsZero() {
		return now, nil
	}
	var micros int64
	err := c.Query(ctx, `SELECT `+nowMicros, []any{nil}, []any{&micros}, nil)
	return time.UnixMicro(micros), err
}

// LockOrderingKeys implements sqlstore.Backend. Its callers then lock deliveries in arbitrary order,
// so they time out in favor of a worker long before the server would detect a deadlock.
func (p *pool) LockOrderingKeys(_ context.Context, c sqlstore.Conn, orderingKeys []sqlstore.OrderingKey) error {
	c.(*conn).lockOrderingKeys(orderingKeys)
	c.(*conn).queueExec(`SET LOCAL lock_timeout = '100ms'`)
	return nil
}

// reader takes a connection for each query.
type reader struct{ pool *pool }

func (r reader) Exec(context.Context, string, ...any) (int64, error) {
	return 0, errors.New("postgres: Exec requires a transaction: use Backend.Write")
}

func (r reader) Query(ctx context.Context, query string, args, dest []any, row func()) error {
	return r.pool.withConn(ctx, func(c *conn) error {
		return c.execAtomic(ctx, statement{query: query, args: args, dest: dest, row: row})
	})
}
