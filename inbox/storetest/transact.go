package storetest

import (
	"context"
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// TransactorFixture is an empty store, its [driver.Transactor], and the functions that use a
// transaction. Its database has a table created by CREATE TABLE ledger (entry TEXT NOT NULL).
type TransactorFixture[Tx any] struct {
	Store      driver.Store
	Transactor driver.Transactor[Tx]
	// Exec runs a statement that has no arguments.
	Exec func(ctx context.Context, tx Tx, statement string) error
	// Commit and Rollback call those methods of tx.
	Commit, Rollback func(ctx context.Context, tx Tx) error
	// CountEntries counts the committed rows of the ledger.
	CountEntries func(ctx context.Context) (int, error)
}

// RunTransactor is [Run] for a store's [driver.Transactor].
func RunTransactor[Tx any](t *testing.T, open func(t *testing.T) TransactorFixture[Tx]) {
	runCases(t, func(t *testing.T) any {
		fixture := open(t)
		return &txSuite[Tx]{newSuite(t, fixture.Store), fixture}
	}, reflect.TypeFor[*txSuite[Tx]]())
}

type txSuite[Tx any] struct {
	s       *suite
	fixture TransactorFixture[Tx]
}

func (x *txSuite[Tx]) insertLedgerRow(ctx context.Context, tx Tx) error {
	return x.fixture.Exec(ctx, tx, `INSERT INTO ledger (entry) VALUES ('credit')`)
}

// transact inserts a ledger row and then calls rest, if it is not nil, in one transaction.
func (x *txSuite[Tx]) transact(ctx context.Context, c driver.Claim, rest func(context.Context, Tx) error) error {
	return x.fixture.Transactor.Transact(ctx, func(ctx context.Context, tx Tx) error {
		if err := x.insertLedgerRow(ctx, tx); err != nil || rest == nil {
			return err
		}
		return rest(ctx, tx)
	}, func() (time.Time, driver.Result) { return x.s.now, x.s.newResult(c, driver.Done, 0) })
}

func (x *txSuite[Tx]) assertLedgerRows(n int) {
	x.s.t.Helper()
	got, err := x.fixture.CountEntries(x.s.t.Context())
	x.s.requireNoError(err)
	assertEqual(x.s, "entries in the ledger", got, n)
}

func (x *txSuite[Tx]) assertError(err, target error) {
	x.s.t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		x.s.t.Fatalf("Transact returned %v, expected an error (%v)", err, target)
	}
}

// claimHead returns a claim on the event "head", which blocks the event "next".
func (x *txSuite[Tx]) claimHead() driver.Claim {
	x.s.addEvent("head", newOrderedDelivery(1))
	x.s.addEvent("next", newOrderedDelivery(1))
	return x.s.assertClaims(billing, "head")[0]
}

// assertRolledBack checks that nothing was committed, and that c can still be completed.
func (x *txSuite[Tx]) assertRolledBack(c driver.Claim) {
	x.s.t.Helper()
	x.assertLedgerRows(0)
	x.s.assertClaims(billing)
	x.s.requireNoError(x.transact(x.s.t.Context(), c, nil))
	x.assertLedgerRows(1)
	x.s.assertClaims(billing, "next")
}

func (x *txSuite[Tx]) CommitsWorkAndResultOnce() {
	c := x.claimHead()
	x.assertRolledBack(c)
	x.assertError(x.transact(x.s.t.Context(), c, nil), driver.ErrLeaseLost)
	x.assertLedgerRows(1)
}

func (x *txSuite[Tx]) RollsBackOnError() {
	c, failure := x.claimHead(), errors.New("no such account")
	err := x.transact(x.s.t.Context(), c, func(context.Context, Tx) error { return failure })
	x.assertError(err, failure)
	assertEqual(x.s, "error is ErrTxEnded", errors.Is(err, driver.ErrTxEnded), false)
	x.assertRolledBack(c)
}

func (x *txSuite[Tx]) RollsBackOnStatementError() {
	c := x.claimHead()
	err := x.transact(x.s.t.Context(), c, func(ctx context.Context, tx Tx) error {
		return x.fixture.Exec(ctx, tx, `INSERT INTO ledger (entry) VALUES (NULL)`)
	})
	x.assertError(err, nil)
	assertEqual(x.s, "error is ErrTxEnded", errors.Is(err, driver.ErrTxEnded), false)
	x.assertRolledBack(c)
}

func (x *txSuite[Tx]) RollsBackOnPanic() {
	c := x.claimHead()
	func() {
		defer func() { assertEqual[any](x.s, "the panic", recover(), "boom") }()
		_ = x.transact(x.s.t.Context(), c, func(context.Context, Tx) error { panic("boom") })
	}()
	x.assertRolledBack(c)
}

func (x *txSuite[Tx]) RollsBackOnCancel() {
	c := x.claimHead()
	ctx, cancel := context.WithCancel(x.s.t.Context())
	defer cancel()
	err := x.transact(ctx, c, func(ctx context.Context, _ Tx) error {
		cancel()
		<-ctx.Done()
		return ctx.Err()
	})
	x.assertError(err, context.Canceled)
	assertEqual(x.s, "error is ErrTxEnded", errors.Is(err, driver.ErrTxEnded), false)
	x.assertRolledBack(c)
}

func (x *txSuite[Tx]) RollsBackOnLostLease() {
	stale := x.claimHead()
	x.s.advanceClock(leaseDuration)
	x.s.finishClaims(driver.Ready, x.s.assertExpired(1)...)
	current := x.s.assertClaims(billing, "head")[0]
	x.assertError(x.transact(x.s.t.Context(), stale, nil), driver.ErrLeaseLost)
	x.assertRolledBack(current)
}

func (x *txSuite[Tx]) CommitsOneOfConcurrentTransactions() {
	c := x.claimHead()
	x.s.runConcurrently(4, func(int) error {
		if err := x.transact(x.s.t.Context(), c, nil); !errors.Is(err, driver.ErrLeaseLost) {
			return err
		}
		return nil
	})
	x.assertLedgerRows(1)
}

func (x *txSuite[Tx]) RecordsNoResultIfWorkEndsTransaction() {
	c := x.claimHead()
	statement := func(text string) func(context.Context, Tx) error {
		return func(ctx context.Context, tx Tx) error { return x.fixture.Exec(ctx, tx, text) }
	}
	for _, end := range []func(context.Context, Tx) error{x.fixture.Rollback, x.fixture.Commit, statement("ROLLBACK"), statement("COMMIT")} {
		x.assertError(x.transact(x.s.t.Context(), c, end), driver.ErrTxEnded)
		assertEqual(x.s, "lost", x.s.renewLeases(c.Lease), nil)
	}
}
