package main

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/stdlib"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/postgres"
	"github.com/go-hookwell/hookwell/sqlite"
)

// payment is the part of a Stripe event that the ledger needs.
type payment struct {
	Data struct {
		Object struct {
			Customer string `json:"customer"`
			Currency string `json:"currency"`
			Amount   int64  `json:"amount_paid"`
		} `json:"object"`
	} `json:"data"`
}

// creditCustomer needs no duplicate check: its write and the delivery's result commit atomically.
func creditCustomer(ctx context.Context, tx *sql.Tx, _ inbox.Event, p payment) error {
	paid := p.Data.Object
	if paid.Customer == "" || paid.Currency == "" {
		return inbox.Permanent(errors.New("the invoice has no customer or no currency"))
	}
	_, err := tx.ExecContext(ctx, `
		INSERT INTO balances (customer, currency, amount) VALUES ($1, $2, $3)
		ON CONFLICT (customer, currency) DO UPDATE SET amount = balances.amount + excluded.amount`,
		paid.Customer, paid.Currency, paid.Amount)
	return err
}

// ledger stores the balances in the same database as the inbox.
type ledger struct {
	store      inbox.Store
	transactor driver.Transactor[*sql.Tx]
	db         *sql.DB
	close      func() error
}

// openLedger takes the path of a SQLite file or a PostgreSQL URL.
func openLedger(ctx context.Context, database string) (*ledger, error) {
	var l *ledger
	if strings.Contains(database, "://") {
		store, err := postgres.Open(ctx, database)
		if err != nil {
			return nil, err
		}
		db := stdlib.OpenDBFromPool(store.Pool())
		l = &ledger{store, store.SQL(), db, func() error { return errors.Join(db.Close(), store.Close()) }}
	} else {
		store, err := sqlite.Open(ctx, database)
		if err != nil {
			return nil, err
		}
		l = &ledger{store, store, store.DB(), store.Close}
	}
	_, err := l.db.ExecContext(ctx, `
		CREATE TABLE IF NOT EXISTS balances (customer TEXT, currency TEXT, amount BIGINT NOT NULL, PRIMARY KEY (customer, currency))`)
	if err != nil {
		return nil, errors.Join(err, l.close())
	}
	return l, nil
}

func (l *ledger) buildConfig(payments *hookwell.Source) inbox.Config {
	return inbox.Config{
		Store:   l.store,
		Sources: []*hookwell.Source{payments},
		Destinations: []inbox.Destination{{
			Name: "ledger", Source: payments.Name(), Types: []string{"invoice.paid"},
			Handler: inbox.JSONInTx(l.transactor, creditCustomer),
		}},
	}
}

func (l *ledger) getBalance(ctx context.Context, customer, currency string) (amount int64, err error) {
	err = l.db.QueryRowContext(ctx, `SELECT coalesce(max(amount), 0) FROM balances WHERE customer = $1 AND currency = $2`,
		customer, currency).Scan(&amount)
	return amount, err
}
