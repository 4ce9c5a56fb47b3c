package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// writer is the store's only writing connection, and the sqlstore.Conn of its transactions. Statements
// ignore contexts, since interrupting one would silently roll back the transaction.
type writer struct {
	contextMutex
	db            *sql.DB
	conn          *sql.Conn
	statements    map[string]*sql.Stmt
	pendingWrites chan pendingWrite

	meanBatchSize float64
	walPages      int

	// files is nil for a store that is in memory, read-only or closed.
	files atomic.Pointer[fileSet]
	// filesErr is the latest result of verifyFiles, and modTime the database file's at that time.
	filesErr error
	modTime  time.Time
	log      *slog.Logger
}

func newWriter(db *sql.DB, log *slog.Logger) *writer {
	return &writer{
		contextMutex: newContextMutex(), db: db, statements: map[string]*sql.Stmt{}, pendingWrites: make(chan pendingWrite), walPages: smallWALPages, log: log,
	}
}

func (w *writer) connect(ctx context.Context) error {
	return retryWhileBusy(ctx, func() (err error) {
		if w.conn == nil {
			if w.conn, err = w.db.Conn(ctx); err != nil {
				return err
			}
		}
		var mode string
		err = w.Query(ctx, `PRAGMA journal_mode = WAL`, nil, []any{&mode}, nil)
		if err == nil && mode != "wal" && mode != "memory" {
			return errors.New("the file system does not support a write-ahead log: put the file on a local disk")
		}
		return err
	})
}

// write runs fn in a transaction, and returns once that is synced.
func (w *writer) write(ctx context.Context, fn func(sqlstore.Conn) error) error {
	if err := w.lock(ctx); err != nil {
		return fmt.Errorf("wait for the writer: %w", err)
	}
	defer w.unlock()
	return w.writeLocked(ctx, fn)
}

// writeLocked is write for a caller that holds the lock.
func (w *writer) writeLocked(ctx context.Context, fn func(sqlstore.Conn) error) error {
	if w.conn == nil {
		return errReadOnly
	}
	if w.filesErr != nil && w.verifyFiles() != nil {
		return w.filesErr
	}
	err := w.runTransaction(ctx, fn)
	// A lost file also explains an error of SQLite's.
	return cmp.Or(w.verifyFiles(), err)
}

var errReadOnly = errors.New("sqlite: the store is open read-only")

func (w *writer) runTransaction(ctx context.Context, fn func(sqlstore.Conn) error) error {
	run := func(statement string) error {
		_, err := w.Exec(ctx, statement)
		return err
	}
	// The lock is taken at once, since an upgrade from a read would not wait for it.
	err := retryWhileBusy(ctx, func() error { return run(`BEGIN IMMEDIATE`) })
	committed := false
	defer func() {
		if !committed {
			_ = run(`ROLLBACK`) // After some errors SQLite has rolled back already.
		}
	}()
	if err == nil {
		err = fn(w)
	}
	if err == nil {
		err = retryWhileBusy(ctx, func() error { return run(`COMMIT`) })
	}
	committed = err == nil
	return err
}

// retryWhileBusy calls attempt until it returns anything but SQLITE_BUSY, or ctx ends. SQLite's own
// backoff grows to 100 ms, which would miss the gaps between a busy server's commits.
func retryWhileBusy(ctx context.Context, attempt func() error) error {
	for {
		err := attempt()
		if e, ok := errors.AsType[*sqlite.Error](err); !ok || e.Code()&0xff != sqlite3.SQLITE_BUSY {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("another connection holds the write lock: %w", ctx.Err())
		case <-time.After(100 * time.Microsecond):
		}
	}
}

func (w *writer) prepare(query string) (*sql.Stmt, error) {
	if stmt := w.statements[query]; stmt != nil {
		return stmt, nil
	}
	stmt, err := w.conn.PrepareContext(context.Background(), translateQuery(query))
	if err == nil {
		w.statements[query] = stmt
	}
	return stmt, err
}

func (w *writer) Exec(_ context.Context, query string, args ...any) (int64, error) {
	stmt, err := w.prepare(query)
	if err != nil {
		return 0, err
	}
	return getRowsAffected(stmt.Exec(encodeArgs(args)...))
}

func (w *writer) Query(_ context.Context, query string, args, dest []any, row func()) error {
	stmt, err := w.prepare(query)
	if err != nil {
		return err
	}
	rows, err := stmt.Query(encodeArgs(args)...)
	if err != nil {
		return err
	}
	return scanRows(rows, dest, row)
}

// WithSecureDelete implements sqlstore.SecureDeleter. The setting is otherwise off, as it would make
// pruning write as many bytes as it deletes.
func (w *writer) WithSecureDelete(_ context.Context, fn func() error) error {
	if _, err := w.conn.ExecContext(context.Background(), `PRAGMA secure_delete = ON`); err != nil {
		return err
	}
	err := fn()
	_, resetErr := w.conn.ExecContext(context.Background(), `PRAGMA secure_delete = OFF`)
	return cmp.Or(err, resetErr)
}

func (w *writer) close() error {
	w.contextMutex <- struct{}{}
	defer w.unlock()
	var errs []error
	if files := w.files.Load(); files != nil {
		_ = w.verifyFiles() // It logs a failure. This is the last chance for recovery.
		w.files.Store(nil)
		errs = append(errs, files.walFile.Close())
	}
	for _, stmt := range w.statements {
		errs = append(errs, stmt.Close())
	}
	clear(w.statements)
	if w.conn != nil {
		_ = w.conn.Close() // It fails only if this is not the first close.
	}
	return errors.Join(append(errs, w.db.Close())...)
}
