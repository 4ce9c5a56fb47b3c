// Package sqlstore contains the SQL that both stores share. Each store implements appends, claims and
// results for its own database.
//
// Queries are in PostgreSQL's dialect, with @name for a table. The SQLite store
// rewrites "= ANY($n)", which takes an []int64, and drops "FOR UPDATE". Arguments
// are plain int64, string, []byte, bool or nil. Times are Unix microseconds, and
// senders' text is always []byte.
//
// A delivery state is written as a placeholder, such as {ready}. See [ExpandStates].
//
// To avoid deadlocks, a transaction locks events, then ordering keys, then deliveries.
package sqlstore

import (
	"context"
	"time"
)

// Conn runs queries, in a transaction or outside one.
type Conn interface {
	// Exec returns the number of rows changed.
	Exec(ctx context.Context, query string, args ...any) (int64, error)
	// Query scans each row into dest and then calls row, which may be nil.
	Query(ctx context.Context, query string, args, dest []any, row func()) error
}

// Backend is what differs between the databases.
type Backend interface {
	// Reader returns a Conn whose reads do not block writers.
	Reader() Conn
	// Write runs fn in one durable transaction, which it commits unless fn fails.
	Write(ctx context.Context, fn func(Conn) error) error
	// Now returns now or, if that is zero, the store's own time.
	Now(ctx context.Context, c Conn, now time.Time) (time.Time, error)
	// LockOrderingKeys locks the queues of orderingKeys until c's transaction ends.
	LockOrderingKeys(ctx context.Context, c Conn, orderingKeys []OrderingKey) error
}

// Store implements the shared methods of driver.Store, for each store to embed.
type Store struct {
	db         Backend
	encryption *Encryption
}

// New returns the shared methods over db.
func New(db Backend, encryption *Encryption) *Store { return &Store{db, encryption} }

// writeAt is Write for a transaction that needs the time.
func (s *Store) writeAt(ctx context.Context, now time.Time, fn func(c Conn, now time.Time) error) error {
	return s.db.Write(ctx, func(c Conn) error {
		now, err := s.db.Now(ctx, c, now)
		if err != nil {
			return err
		}
		return fn(c, now)
	})
}

// QueryColumn returns the values of a query's one column.
func QueryColumn[T any](ctx context.Context, c Conn, query string, args ...any) ([]T, error) {
	var (
		value  T
		values []T
	)
	err := c.Query(ctx, query, args, []any{&value}, func() { values = append(values, value) })
	return values, err
}

// lockEvents serializes changes to whole events, and returns the IDs of those that exist.
func lockEvents(ctx context.Context, c Conn, ids []int64) ([]int64, error) {
	return QueryColumn[int64](ctx, c, `SELECT id FROM @events WHERE id = ANY($1) ORDER BY id FOR UPDATE`, ids)
}
