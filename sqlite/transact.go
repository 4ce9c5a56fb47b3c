package sqlite

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// Transact implements driver.Transactor, for inbox.InTx. The function work holds the write lock, so
// handlers run one at a time, interleaved with intake and lease renewals. One that exceeds [TxLimit]
// is rolled back.
func (s *Store) Transact(ctx context.Context, work func(context.Context, *sql.Tx) error, done func() (time.Time, driver.Result)) error {
	handler, release, err := s.beginHandlerTx(ctx)
	if err != nil {
		return err
	}
	defer release()
	handlerCtx, cancel := context.WithTimeoutCause(ctx, s.txLimit,
		fmt.Errorf("the handler held the database for over %s: do slow work before the transaction, or raise sqlite.TxLimit", s.txLimit))
	defer cancel()
	// Release the write lock even if the handler ignores its context.
	stopRelease := context.AfterFunc(handlerCtx, release)
	defer stopRelease()

	err = work(handlerCtx, handler.tx)
	if !stopRelease() || handlerCtx.Err() != nil {
		return errors.Join(context.Cause(handlerCtx), err)
	}
	// The savepoint is gone if the transaction ended, and what follows must not run outside it.
	ctx = context.WithoutCancel(ctx)
	_, releaseErr := handler.tx.ExecContext(ctx, `RELEASE hookwell_handler`)
	if releaseErr != nil && (err == nil || errors.Is(releaseErr, sql.ErrTxDone) || handler.triedToCommit.Load()) {
		return errors.Join(driver.ErrTxEnded, err)
	}
	if err != nil {
		return err
	}
	now, result := done()
	recordedCount, err := recordResults(ctx, conn{handler.tx}, resolveTime(now), s.encryption.EncryptResults(result)...)
	if err != nil {
		return err
	}
	if recordedCount == 0 {
		return driver.ErrLeaseLost
	}
	handler.mayCommit.Store(true)
	if err := handler.tx.Commit(); err != nil {
		return err
	}
	return s.writer.verifyFiles()
}

// beginHandlerTx locks the writer and begins a transaction. The function release rolls back anything
// uncommitted and unlocks the writer. It is idempotent and safe for concurrent use.
func (s *Store) beginHandlerTx(ctx context.Context) (handler *handlerTx, release func(), err error) {
	if err := s.handlerMutex.lock(ctx); err != nil {
		return nil, nil, err
	}
	if err := s.writer.lock(ctx); err != nil {
		s.handlerMutex.unlock()
		return nil, nil, err
	}
	if err := s.writer.verifyFiles(); err != nil {
		s.writer.unlock()
		s.handlerMutex.unlock()
		return nil, nil, err
	}
	lifetime, cancel := context.WithCancel(context.Background())
	handler = &handlerTx{lifetime: lifetime}
	started, finished := make(chan struct{}), make(chan struct{})
	var runErr error
	// A driver connection is valid only during Raw, and the handler may keep running after its timeout.
	go func() {
		runErr = retryWhileBusy(ctx, func() error {
			c, err := s.handlerDB.Conn(ctx)
			if err != nil {
				return err
			}
			defer c.Close()
			return c.Raw(func(raw any) error { return handler.run(raw.(rawConn), started) })
		})
		s.writer.unlock()
		s.handlerMutex.unlock()
		close(finished)
	}()
	release = func() { cancel(); <-finished }
	select {
	case <-started:
		return handler, release, nil
	case <-finished:
		release()
		return nil, nil, runErr
	}
}

// rawConn is the part of the driver's connection that handlerTx uses.
type rawConn interface {
	sqldriver.Conn
	sqldriver.ConnBeginTx
	sqldriver.ConnPrepareContext
	sqlite.HookRegisterer
}

// handlerTx wraps the driver's connection for one handler's transaction, as the only connection of a
// private pool. Its statements are cancelled when lifetime ends, whatever their own context.
type handlerTx struct {
	rawConn
	lifetime context.Context
	tx       *sql.Tx
	// inUse is nonzero until the private pool has closed the connection.
	inUse sync.WaitGroup

	mayCommit, rolledBack, triedToCommit atomic.Bool
}

// run begins a transaction, closes started, and keeps the transaction open until lifetime ends.
func (handler *handlerTx) run(raw rawConn, started chan<- struct{}) (err error) {
	handler.rawConn = raw
	db := sql.OpenDB(handlerConnector{handler})
	defer handler.inUse.Wait()
	defer db.Close()
	if handler.tx, err = db.BeginTx(context.Background(), nil); err != nil {
		return err
	}
	defer handler.tx.Rollback() //nolint:errcheck // It has nothing to undo after a commit.
	if _, err := handler.tx.ExecContext(handler.lifetime, `SAVEPOINT hookwell_handler`); err != nil {
		return err
	}
	// After some errors SQLite rolls back by itself, and would then commit each later statement alone.
	raw.RegisterRollbackHook(func() { handler.rolledBack.Store(true) })
	raw.RegisterCommitHook(func() (reject int32) {
		if handler.mayCommit.Load() {
			return 0
		}
		if !handler.rolledBack.Load() {
			handler.triedToCommit.Store(true)
		}
		return 1
	})
	close(started)
	<-handler.lifetime.Done()
	return nil
}

type handlerConnector struct{ tx *handlerTx }

func (c handlerConnector) Connect(context.Context) (sqldriver.Conn, error) {
	c.tx.inUse.Add(1)
	return c.tx, nil
}

func (handlerConnector) Driver() sqldriver.Driver { return nil }

// Close does not close the underlying connection, which belongs to Store.handlerDB.
func (handler *handlerTx) Close() error {
	handler.inUse.Done()
	return nil
}

func (handler *handlerTx) PrepareContext(ctx context.Context, query string) (sqldriver.Stmt, error) {
	stmt, err := handler.rawConn.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	return handlerStmt{stmt, handler.lifetime}, nil
}

type handlerStmt struct {
	sqldriver.Stmt
	lifetime context.Context
}

func (s handlerStmt) ExecContext(ctx context.Context, args []sqldriver.NamedValue) (sqldriver.Result, error) {
	return s.Stmt.(sqldriver.StmtExecContext).ExecContext(s.bindContext(ctx), args)
}

func (s handlerStmt) QueryContext(ctx context.Context, args []sqldriver.NamedValue) (sqldriver.Rows, error) {
	return s.Stmt.(sqldriver.StmtQueryContext).QueryContext(s.bindContext(ctx), args)
}

// bindContext returns a context that is also cancelled with the transaction. It must outlive the call,
// since the returned rows use it.
func (s handlerStmt) bindContext(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(s.lifetime, cancel)
	return ctx
}
