package postgres

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// finishTimeout bounds the store's statements at the end of a handler's transaction.
const finishTimeout = 10 * time.Second

// Transact implements driver.Transactor, for inbox.InTx. The transaction is READ
// COMMITTED, and is rolled back as soon as ctx ends, even if work ignores ctx.
func (s *Store) Transact(ctx context.Context, work func(context.Context, pgx.Tx) error, done func() (time.Time, driver.Result)) error {
	pooled, err := s.handlerPool.Acquire(ctx)
	if err != nil {
		return err
	}
	c := pooled.Conn()
	var tx pgx.Tx
	return s.transact(ctx, done, handlerTx{
		pg: c.PgConn(),
		begin: func() (err error) {
			tx, err = c.BeginTx(ctx, pgx.TxOptions{IsoLevel: pgx.ReadCommitted})
			return err
		},
		work:        func() error { return work(ctx, tx) },
		withRawConn: func(fn func(*pgx.Conn) error) error { return fn(c) },
		commit:      func(ctx context.Context) error { return tx.Commit(ctx) },
		release: func(ctx context.Context) {
			if tx != nil {
				_ = tx.Rollback(ctx) // The pool closes a connection on which this fails.
			}
			pooled.Release()
		},
		// The handler may still be using the connection, so only its pool slot is freed.
		abandon: func() { pooled.Hijack() },
	})
}

// SQL returns the store as a provider of *sql.Tx, for inbox.InTx with database/sql
// or an ORM built on it. The rules are those of [Store.Transact].
func (s *Store) SQL() driver.Transactor[*sql.Tx] { return sqlTransactor{s} }

type sqlTransactor struct{ store *Store }

func (t sqlTransactor) Transact(ctx context.Context, work func(context.Context, *sql.Tx) error, done func() (time.Time, driver.Result)) error {
	c, err := t.store.handlerDB.Conn(ctx)
	if err != nil {
		return err
	}
	var tx *sql.Tx
	// With this context, database/sql rolls back from another goroutine, which is safe.
	txCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	release := func() {
		if tx != nil {
			_ = tx.Rollback() // The pool closes a connection on which this fails.
		}
		_ = c.Close() // It only returns the connection to the pool.
	}
	handler := handlerTx{
		begin: func() (err error) {
			defer context.AfterFunc(ctx, cancel)()
			tx, err = c.BeginTx(txCtx, &sql.TxOptions{Isolation: sql.LevelReadCommitted})
			return err
		},
		work: func() error { return work(ctx, tx) },
		withRawConn: func(fn func(*pgx.Conn) error) error {
			return c.Raw(func(raw any) error { return fn(raw.(*stdlib.Conn).Conn()) })
		},
		commit: func(ctx context.Context) error {
			defer context.AfterFunc(ctx, cancel)()
			return tx.Commit()
		},
		release: func(ctx context.Context) {
			defer context.AfterFunc(ctx, cancel)()
			release()
		},
		abandon: release,
	}
	if err := handler.withRawConn(func(c *pgx.Conn) error { handler.pg = c.PgConn(); return nil }); err != nil {
		release()
		return err
	}
	return t.store.transact(ctx, done, handler)
}

// handlerTx is the connection and transaction of a handler, through pgx or database/sql.
type handlerTx struct {
	pg          *pgconn.PgConn
	begin, work func() error
	withRawConn func(func(*pgx.Conn) error) error
	commit      func(context.Context) error
	// Exactly one of these is called: release after work has returned, or abandon while it runs.
	release func(context.Context)
	abandon func()
}

func (s *Store) transact(ctx context.Context, done func() (time.Time, driver.Result), handler handlerTx) error {
	// Once work has returned, a cancellation must not leave the commit in doubt.
	finishCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	startFinishTimer := sync.OnceFunc(func() {
		limit := time.AfterFunc(finishTimeout, cancel)
		context.AfterFunc(finishCtx, func() { limit.Stop() })
	})
	stopAbandon := func() bool { return true }
	defer func() {
		if startFinishTimer(); stopAbandon() {
			handler.release(finishCtx)
		}
	}()
	if err := handler.begin(); err != nil {
		return err
	}
	if err := s.sendOnHandlerTx(ctx, handler, func(c *conn) { s.prepareHandlerTx(ctx, c) }); err != nil {
		return err
	}

	socket := handler.pg.Conn()
	stopAbandon = sync.OnceValue(context.AfterFunc(ctx, func() {
		_ = socket.Close() // The server rolls back, and the handler's next query fails.
		handler.abandon()
	}))
	err := handler.work()
	if startFinishTimer(); !stopAbandon() || ctx.Err() != nil {
		return errors.Join(context.Cause(ctx), err)
	}
	if err == nil {
		return s.commitHandlerTx(finishCtx, handler, done)
	}
	if isTxEnded(s.sendOnHandlerTx(finishCtx, handler, func(c *conn) { c.queueExec(`ROLLBACK TO hookwell_handler`) })) {
		return errors.Join(driver.ErrTxEnded, err)
	}
	return err
}

// prepareHandlerTx configures a transaction for its handler.
func (s *Store) prepareHandlerTx(ctx context.Context, c *conn) {
	// A paused instance keeps the handler's locks only until the handler's deadline.
	limit := time.Minute
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(max(time.Until(deadline), 0), 24*time.Hour) + time.Second
	}
	c.queueExec(`SELECT set_config('idle_in_transaction_session_timeout', $1, true), CASE WHEN $2 <> '' THEN set_config('search_path', $2, true) END`,
		strconv.FormatInt(limit.Milliseconds(), 10), s.searchPath)
	c.queueExec(`SAVEPOINT hookwell_handler`)
}

// commitHandlerTx records the result of a handler that succeeded, and commits.
func (s *Store) commitHandlerTx(ctx context.Context, handler handlerTx, done func() (time.Time, driver.Result)) error {
	now, result := done()
	var recordedCount int64
	err := s.sendOnHandlerTx(ctx, handler, func(c *conn) {
		c.queueExec(`RELEASE hookwell_handler`)
		c.queueExec(s.queuePool.localSettings)
		c.lockOrderingKeys(appendOrderingKey(nil, result.Lease))
		queueResults(c, now, s.encryption.EncryptResults(result), &recordedCount)
	})
	switch {
	case isTxEnded(err):
		return driver.ErrTxEnded
	case err != nil:
		return err
	case recordedCount == 0:
		return driver.ErrLeaseLost
	}
	return handler.commit(ctx)
}

// sendOnHandlerTx sends the statements that queue adds, on the handler's connection.
func (s *Store) sendOnHandlerTx(ctx context.Context, handler handlerTx, queue func(*conn)) error {
	return handler.withRawConn(func(raw *pgx.Conn) error {
		c := newConn(raw, s.schema, s.queuePool.queries)
		queue(c)
		err := c.flush(ctx)
		// The next handler reconnects to the current primary, or prepares the statements that the application deallocated.
		if err != nil && (isServerUnavailable(err) || hasCode(err, codeNoStatement)) && !raw.PgConn().IsBusy() {
			_ = raw.Close(ctx) // It is closed either way.
		}
		return err
	})
}

// isTxEnded reports whether err says that the savepoint is gone, and so its transaction.
func isTxEnded(err error) bool { return hasCode(err, codeNoTransaction, codeNoSavepoint) }
