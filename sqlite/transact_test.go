package sqlite_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/inbox/storetest"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/sqlite"
)

func newTransactorFixture(t *testing.T, limit time.Duration) storetest.TransactorFixture[*sql.Tx] {
	store := openStore(t, newTempPath(t), sqlite.TxLimit(limit))
	_, err := store.DB().ExecContext(t.Context(), `CREATE TABLE ledger (entry TEXT NOT NULL)`)
	inboxtest.RequireNoError(t, err)
	return storetest.TransactorFixture[*sql.Tx]{
		Store: store, Transactor: store,
		Exec: func(ctx context.Context, tx *sql.Tx, statement string) error {
			_, err := tx.ExecContext(ctx, statement)
			return err
		},
		Commit:   func(_ context.Context, tx *sql.Tx) error { return tx.Commit() },
		Rollback: func(_ context.Context, tx *sql.Tx) error { return tx.Rollback() },
		CountEntries: func(ctx context.Context) (n int, err error) {
			err = store.DB().QueryRowContext(ctx, `SELECT count(*) FROM ledger`).Scan(&n)
			return n, err
		},
	}
}

func TestTransactor(t *testing.T) {
	storetest.RunTransactor(t, func(t *testing.T) storetest.TransactorFixture[*sql.Tx] { return newTransactorFixture(t, time.Minute) })
}

func TestFailedHandlerCommitsNoWrites(t *testing.T) {
	t.Parallel()
	for statement, ended := range map[string]bool{
		// SQLite rolls back by itself here, as it may on a full disk or an interrupt.
		`INSERT OR ROLLBACK INTO ledger VALUES (NULL)`: false,
		`COMMIT`: true,
	} {
		fixture, failure := newTransactorFixture(t, time.Minute), errors.New("handler failed")
		err := fixture.Transactor.Transact(t.Context(), func(ctx context.Context, tx *sql.Tx) error {
			for _, statement := range []string{`INSERT INTO ledger VALUES ('before')`, statement, `INSERT INTO ledger VALUES ('after')`} {
				_ = fixture.Exec(ctx, tx, statement)
			}
			return failure
		}, nil)
		if !errors.Is(err, failure) || errors.Is(err, driver.ErrTxEnded) != ended {
			t.Errorf("after %s, Transact returned %v", statement, err)
		}
		if n, err := fixture.CountEntries(t.Context()); n != 0 || err != nil {
			t.Errorf("after %s, the ledger has %d entries (%v)", statement, n, err)
		}
	}
}
