package sqlite_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func TestConcurrentStoresReturnNoBusyError(t *testing.T) {
	t.Parallel()
	const rounds = 40
	path, ctx := newTempPath(t), t.Context()
	server, operator := openStore(t, path), openStore(t, path)
	replayed := []driver.EventID{appendEvents(t, server, "replayed")[0].ID}
	var g errgroup.Group
	for _, fn := range []func(i int) error{
		func(i int) error {
			_, err := server.Append(ctx, time.Time{}, newRecords(fmt.Sprint(i)))
			return err
		},
		func(int) error { return completeAll(ctx, server, time.Time{}) },
		func(int) error {
			_, err := operator.Replay(ctx, time.Time{}, driver.Selection{Events: replayed}, driver.ReplayOptions{IncludeDone: true})
			return err
		},
		func(int) error {
			_, err := operator.ListBacklogs(ctx, 100)
			return err
		},
		func(i int) error { // The application reads and then writes, in one transaction.
			tx, err := operator.DB().BeginTx(ctx, nil)
			if err != nil {
				return err
			}
			var n int
			err = tx.QueryRow(`SELECT count(*) FROM hookwell_events`).Scan(&n)
			_, writeErr := tx.Exec(`INSERT INTO hookwell_marks VALUES (?, 'x')`, fmt.Sprint(i))
			return errors.Join(err, writeErr, tx.Commit())
		},
	} {
		g.Go(func() (err error) {
			for i := 0; i < rounds && err == nil; i++ {
				err = fn(i)
			}
			return err
		})
	}
	inboxtest.RequireNoError(t, g.Wait())
	if n := countRows(t, operator, "events"); n != rounds+1 {
		t.Errorf("%d events", n)
	}
}

func TestAppendWaitsForWriteLockUntilDeadline(t *testing.T) {
	t.Parallel()
	store := openStore(t, newTempPath(t))
	tx, err := store.DB().Begin()
	inboxtest.RequireNoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := store.Append(ctx, time.Time{}, newRecords("a")); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("under a lock, Append returned %v", err)
	}
	time.AfterFunc(500*time.Millisecond, func() { _ = tx.Rollback() })
	if appendEvents(t, store, "a")[0].Duplicate {
		t.Error("the write that timed out left its key")
	}
}

func TestCancellationLeavesNoOpenTransaction(t *testing.T) {
	t.Parallel()
	const clients, calls = 4, 250
	path := newTempPath(t)
	store := openStore(t, path)
	var (
		wg           sync.WaitGroup
		acknowledged [clients][]string
	)
	for client := range clients {
		wg.Go(func() {
			rng := rand.New(rand.NewPCG(1, uint64(client)))
			for i := range calls {
				name := fmt.Sprint(client, "/", i)
				ctx, cancel := context.WithTimeout(t.Context(), time.Microsecond<<rng.IntN(15))
				if _, err := store.Append(ctx, time.Time{}, newRecords(name)); err == nil {
					acknowledged[client] = append(acknowledged[client], name)
				} else if !errors.Is(err, context.DeadlineExceeded) {
					t.Error(err)
				}
				cancel()
			}
		})
	}
	wg.Wait()

	other, total := openStore(t, path), 0
	for _, names := range acknowledged {
		total += len(names)
		for i, result := range appendEvents(t, other, names...) {
			if !result.Duplicate {
				t.Errorf("%s was acknowledged and is not stored", names[i])
			}
		}
	}
	if total == 0 || total == clients*calls {
		t.Errorf("%d calls succeeded, expected some to succeed and some to time out", total)
	}
	appendEvents(t, store, "later")
	if events, deliveries := countRows(t, other, "events"), countRows(t, other, "deliveries"); events != deliveries || events != countRows(t, other, "keys") {
		t.Errorf("%d events have %d deliveries, or lack keys", events, deliveries)
	}
}

func TestTransactRollsBackAfterTxLimit(t *testing.T) {
	t.Parallel()
	const endlessQuery = `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT 'x' FROM n WHERE i = 0`
	for name, block := range map[string]func(*sql.Tx) error{
		"idle": func(*sql.Tx) error { return nil },
		"in a statement with no context": func(tx *sql.Tx) error {
			_, err := tx.Exec(`INSERT INTO ledger ` + endlessQuery)
			return err
		},
		"in a prepared query with no context": func(tx *sql.Tx) error {
			stmt, err := tx.Prepare(endlessQuery)
			if err != nil {
				return err
			}
			defer stmt.Close()
			return stmt.QueryRow().Scan(new(string))
		},
		"with rows open": func(tx *sql.Tx) error {
			rows, err := tx.Query(`SELECT entry FROM ledger`) //nolint:rowserrcheck // The rows are leaked on purpose.
			if err == nil {
				rows.Next()
			}
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			fixture := newTransactorFixture(t, 50*time.Millisecond)
			appended, release := context.WithCancel(t.Context())
			err := fixture.Transactor.Transact(t.Context(), func(_ context.Context, tx *sql.Tx) error {
				const insertEntry = `INSERT INTO ledger VALUES ('credit')`
				_, err := tx.Exec(insertEntry)
				err = errors.Join(err, block(tx))
				go func() {
					defer release()
					if _, err := fixture.Store.Append(t.Context(), time.Time{}, newRecords("a")); err != nil {
						t.Error(err)
					}
				}()
				<-appended.Done()
				_, _ = tx.Exec(insertEntry) // It must not run outside the transaction.
				return err
			}, nil)
			if err == nil || !strings.Contains(err.Error(), "raise sqlite.TxLimit") {
				t.Errorf("Transact returned %v", err)
			}
			if n, err := fixture.CountEntries(t.Context()); n != 0 || err != nil {
				t.Errorf("the ledger has %d entries (%v)", n, err)
			}
		})
	}
}
