package postgres_test

import (
	"context"
	"database/sql"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/goleak"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/inbox/storetest"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
	"github.com/go-hookwell/hookwell/postgres"
)

func TestMain(m *testing.M) {
	time.Local = time.FixedZone("west", -5*60*60)
	goleak.VerifyTestMain(m)
}

func openStore(t testing.TB, url string, options ...postgres.Option) *postgres.Store {
	t.Helper()
	store, err := postgres.Open(t.Context(), url, options...)
	inboxtest.RequireNoError(t, err)
	t.Cleanup(func() { inboxtest.RequireNoError(t, store.Close()) })
	return store
}

// forEachConnectionMode runs a test directly and behind PgBouncer, with the database in a different time zone from the process.
func forEachConnectionMode(t *testing.T, test func(t *testing.T, newURL func(*testing.T) string)) {
	for name, url := range map[string]func(testing.TB) string{"Direct": pgtest.URL, "PgBouncer": pgtest.BouncerURL} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name == "PgBouncer" {
				t.Skip("a short run skips PgBouncer")
			}
			test(t, func(t *testing.T) string { return pgtest.WithParameter(t, url(t), "timezone", "Asia/Tokyo") })
		})
	}
}

func TestStore(t *testing.T) {
	forEachConnectionMode(t, func(t *testing.T, url func(*testing.T) string) {
		storetest.Run(t, func(t *testing.T) driver.Store { return openStore(t, url(t)) })
	})
}

func openWithLedger(t *testing.T, url string) (*postgres.Store, func(context.Context) (int, error)) {
	direct := pgtest.DirectURL(t, url)
	pgtest.Exec(t, direct, `CREATE TABLE ledger (entry TEXT NOT NULL)`)
	return openStore(t, url), func(context.Context) (int, error) {
		return pgtest.QueryValue[int](t, direct, `SELECT count(*) FROM ledger`), nil
	}
}

func TestTransactor(t *testing.T) {
	forEachConnectionMode(t, func(t *testing.T, url func(*testing.T) string) {
		storetest.RunTransactor(t, func(t *testing.T) storetest.TransactorFixture[pgx.Tx] {
			store, entries := openWithLedger(t, url(t))
			return storetest.TransactorFixture[pgx.Tx]{
				Store: store, Transactor: store, CountEntries: entries,
				Exec: func(ctx context.Context, tx pgx.Tx, statement string) error {
					_, err := tx.Exec(ctx, statement)
					return err
				},
				Commit:   func(ctx context.Context, tx pgx.Tx) error { return tx.Commit(ctx) },
				Rollback: func(ctx context.Context, tx pgx.Tx) error { return tx.Rollback(ctx) },
			}
		})
	})
}

func TestSQLTransactor(t *testing.T) {
	forEachConnectionMode(t, func(t *testing.T, url func(*testing.T) string) {
		storetest.RunTransactor(t, func(t *testing.T) storetest.TransactorFixture[*sql.Tx] {
			store, entries := openWithLedger(t, url(t))
			return storetest.TransactorFixture[*sql.Tx]{
				Store: store, Transactor: store.SQL(), CountEntries: entries,
				Exec: func(ctx context.Context, tx *sql.Tx, statement string) error {
					_, err := tx.ExecContext(ctx, statement)
					return err
				},
				Commit:   func(_ context.Context, tx *sql.Tx) error { return tx.Commit() },
				Rollback: func(_ context.Context, tx *sql.Tx) error { return tx.Rollback() },
			}
		})
	})
}
