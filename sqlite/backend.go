package sqlite

import (
	"context"
	"time"

	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

type backend struct{ *Store }

func (b backend) Reader() sqlstore.Conn {
	if b.readAccess.unlockedFiles != nil {
		return unlockedConn{conn{b.readers}, b.readAccess}
	}
	return conn{b.readers}
}

func (b backend) Write(ctx context.Context, fn func(sqlstore.Conn) error) error {
	return b.writer.write(ctx, fn)
}

func (backend) Now(_ context.Context, _ sqlstore.Conn, now time.Time) (time.Time, error) {
	return resolveTime(now), nil
}

// LockOrderingKeys is a no-op, as there is only one writer.
func (backend) LockOrderingKeys(context.Context, sqlstore.Conn, []sqlstore.OrderingKey) error {
	return nil
}

func resolveTime(now time.Time) time.Time {
	if now.IsZero() {
		return time.Now()
	}
	return now
}
