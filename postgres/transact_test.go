package postgres_test

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
	"github.com/go-hookwell/hookwell/postgres"
)

func openWithPool(t *testing.T, url string, changes ...func(*pgxpool.Config)) *postgres.Store {
	config, err := pgxpool.ParseConfig(url)
	inboxtest.RequireNoError(t, err)
	for _, change := range changes {
		change(config)
	}
	pool, err := pgxpool.NewWithConfig(t.Context(), config)
	inboxtest.RequireNoError(t, err)
	t.Cleanup(pool.Close)
	store, err := postgres.OpenPool(t.Context(), pool)
	inboxtest.RequireNoError(t, err)
	t.Cleanup(func() {
		inboxtest.RequireNoError(t, store.Close())
		inboxtest.RequireNoError(t, pool.Ping(context.Background()))
	})
	return store
}

func TestFullHandlerPoolDoesNotStarveQueue(t *testing.T) {
	t.Parallel()
	const events = 8
	url := pgtest.URL(t)
	store, proceed := openWithPool(t, pgtest.WithParameter(t, url, "pool_max_conns", "1")), make(chan struct{})
	release := sync.OnceFunc(func() { close(proceed) })
	defer release()
	i := startInstance(t, inbox.Config{Store: store, Lease: 2 * time.Second, Destinations: []inbox.Destination{{
		Handler: inbox.InTx(store, func(context.Context, pgx.Tx, inbox.Event) error { <-proceed; return nil }),
	}}})
	for id := range events {
		i.sendExpectingSuccess(strconv.Itoa(id))
	}
	inboxtest.WaitUntil(t, "all deliveries are claimed", func() bool { return countRows(t, url, "deliveries WHERE state = {running}") == events })
	lastExpiry := pgtest.QueryValue[int64](t, url, `SELECT max(due) FROM hookwell_deliveries`)
	inboxtest.WaitUntil(t, "all leases are renewed", func() bool {
		return countRows(t, url, "deliveries WHERE due > 2000000 + "+strconv.FormatInt(lastExpiry, 10)) == events
	})
	i.sendExpectingSuccess("meanwhile")
	release()
	inboxtest.WaitUntil(t, "all deliveries are done", func() bool { return countRows(t, url, "deliveries WHERE state = {done}") == events+1 })
	inboxtest.RequireEqual(t, "attempts", countRows(t, url, "attempts"), events+1)
}

// execFunc runs a statement in a handler's transaction, through either API.
type (
	execFunc     func(ctx context.Context, statement string) error
	transactFunc func(ctx context.Context, c driver.Claim, work func(execFunc) error) error
)

func forEachTxAPI(t *testing.T, test func(t *testing.T, url string, transact transactFunc, c driver.Claim)) {
	done := func(c driver.Claim) func() (time.Time, driver.Result) {
		return func() (time.Time, driver.Result) { return time.Time{}, newDoneResult(c) }
	}
	for _, api := range []string{"pgx", "sql"} {
		t.Run(api, func(t *testing.T) {
			url := pgtest.URL(t)
			store := openStore(t, pgtest.WithParameter(t, url, "pool_max_conns", "1"))
			pgtest.Exec(t, url, `CREATE TABLE account (balance bigint); INSERT INTO account VALUES (0)`)
			appendRecords(t, store, newRecords(1, 0))
			test(t, url, func(ctx context.Context, c driver.Claim, work func(execFunc) error) error {
				if api == "sql" {
					return store.SQL().Transact(ctx, func(_ context.Context, tx *sql.Tx) error {
						return work(func(ctx context.Context, s string) error { _, err := tx.ExecContext(ctx, s); return err })
					}, done(c))
				}
				return store.Transact(ctx, func(_ context.Context, tx pgx.Tx) error {
					return work(func(ctx context.Context, s string) error { _, err := tx.Exec(ctx, s); return err })
				}, done(c))
			}, completeAndClaim(t, store, nil, 1)[0])
		})
	}
}

const incrementBalance = `UPDATE account SET balance = balance + 1`

func TestCancellationReleasesBlockedHandlerTx(t *testing.T) {
	for name, blockingQuery := range map[string]string{"InGo": ``, "InAQuery": `SELECT pg_sleep(600)`} {
		t.Run(name, func(t *testing.T) {
			forEachTxAPI(t, func(t *testing.T, url string, transact transactFunc, c driver.Claim) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				locked, proceed, result := make(chan error), make(chan struct{}), make(chan error)
				go func() {
					result <- transact(ctx, c, func(exec execFunc) error {
						locked <- exec(t.Context(), incrementBalance)
						_ = exec(t.Context(), blockingQuery) // The handler ignores errors too.
						<-proceed
						_ = exec(t.Context(), incrementBalance)
						return nil
					})
				}()
				inboxtest.RequireNoError(t, <-locked)
				inboxtest.WaitUntil(t, "the query runs", func() bool {
					return pgtest.QueryValue[bool](t, url, `SELECT $1 = '' OR EXISTS (SELECT FROM pg_stat_activity WHERE query = $1)`, blockingQuery)
				})
				cancel()
				inboxtest.RequireNoError(t, transact(t.Context(), c, func(exec execFunc) error { return exec(t.Context(), incrementBalance) }))
				close(proceed)
				inboxtest.RequireEqual(t, "cancelled", errors.Is(<-result, context.Canceled), true)
				inboxtest.RequireEqual(t, "balance", pgtest.QueryValue[int](t, url, `SELECT balance FROM account`), 1)
			})
		})
	}
}

func TestIgnoredStatementErrorPreventsCommit(t *testing.T) {
	forEachTxAPI(t, func(t *testing.T, url string, transact transactFunc, c driver.Claim) {
		err := transact(t.Context(), c, func(exec execFunc) error {
			_ = exec(t.Context(), `SELECT 1 / 0`)
			return nil
		})
		inboxtest.RequireEqual(t, "a failure that may be retried", err != nil && !errors.Is(err, driver.ErrTxEnded), true)
		inboxtest.RequireEqual(t, "still running", countRows(t, url, "deliveries WHERE state = {running}"), 1)
	})
}

func TestTransactDetectsRestartedTransaction(t *testing.T) {
	forEachTxAPI(t, func(t *testing.T, _ string, transact transactFunc, c driver.Claim) {
		for _, last := range []string{`SELECT 1`, `SELECT 1 / 0`} {
			err := transact(t.Context(), c, func(exec execFunc) error {
				return errors.Join(exec(t.Context(), `COMMIT`), exec(t.Context(), `BEGIN`), exec(t.Context(), last))
			})
			inboxtest.RequireEqual(t, "ErrTxEnded after "+last, errors.Is(err, driver.ErrTxEnded), true)
		}
	})
}

func TestTransactRecoversFromDeallocateAll(t *testing.T) {
	url := pgtest.URL(t)
	store := openStore(t, pgtest.WithParameter(t, url, "pool_max_conns", "1"))
	appendRecords(t, store, newRecords(2, 0))
	claims := completeAndClaim(t, store, nil, 2)
	finish := func(c driver.Claim) error {
		return store.Transact(t.Context(), func(context.Context, pgx.Tx) error { return nil },
			func() (time.Time, driver.Result) { return time.Time{}, newDoneResult(c) })
	}
	inboxtest.RequireNoError(t, finish(claims[0]))
	inboxtest.RequireNoError(t, store.Pool().AcquireFunc(t.Context(), func(c *pgxpool.Conn) error { return c.Conn().DeallocateAll(t.Context()) }))
	if finish(claims[1]) != nil { // The first attempt may fail on a deallocated statement.
		inboxtest.RequireNoError(t, finish(claims[1]))
	}
	inboxtest.RequireEqual(t, "deliveries done", countRows(t, url, "deliveries WHERE state = {done}"), 2)
}
