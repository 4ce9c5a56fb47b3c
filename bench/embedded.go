//go:build linux

package main

import (
	"context"
	"database/sql"
	"log"
	"net/http"

	"github.com/jackc/pgx/v5"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/harness"
	"github.com/go-hookwell/hookwell/postgres"
	"github.com/go-hookwell/hookwell/sqlite"
)

// The names of the peers that embed an inbox.
const (
	goHandler = "Go handler"
	txHandler = "transactional handler"
)

func newEmbeddedInbox(ctx context.Context, kind, database, secret string) http.Handler {
	const insertLedgerRow = `INSERT INTO ledger VALUES ($1)`
	db := must(harness.OpenDatabase(database))
	must(db.Exec(`CREATE TABLE ledger (id text NOT NULL)`))
	requireNoError(db.Close())

	config := inbox.Config{Sources: []*hookwell.Source{
		must(hookwell.NewSource(hookwell.SourceConfig{Name: harness.Source, Scheme: "stripe", Secrets: []string{secret}})),
	}}
	app := inbox.Destination{Name: "app", Source: harness.Source}
	if harness.IsPostgres(database) {
		store := must(postgres.Open(ctx, database))
		config.Store, app.Handler = store, inbox.InTx(store, func(ctx context.Context, tx pgx.Tx, e inbox.Event) error {
			_, err := tx.Exec(ctx, insertLedgerRow, e.ID)
			return err
		})
	} else {
		store := must(sqlite.Open(ctx, database))
		config.Store, app.Handler = store, inbox.InTx(store, func(ctx context.Context, tx *sql.Tx, e inbox.Event) error {
			_, err := tx.ExecContext(ctx, insertLedgerRow, e.ID)
			return err
		})
	}
	if kind == goHandler {
		app.Handler = func(context.Context, inbox.Event) error { return nil }
	}
	config.Destinations = []inbox.Destination{app}
	handler := must(inbox.New(config))
	go func() { log.Fatal(handler.Run(ctx)) }()
	return handler
}
