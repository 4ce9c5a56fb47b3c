package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
)

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEachInvoiceIsCreditedOnce(t *testing.T) {
	for name, database := range map[string]func(testing.TB) string{
		"SQLite":     func(t testing.TB) string { return filepath.Join(t.TempDir(), "ledger.db") },
		"PostgreSQL": pgtest.URL,
	} {
		t.Run(name, func(t *testing.T) {
			l, err := openLedger(t.Context(), database(t))
			requireNoError(t, err)
			defer func() { requireNoError(t, l.close()) }()
			payments, clock := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "stripe"}), hookwelltest.NewClock()
			config := l.buildConfig(payments)
			config.Clock, config.Logger = clock, slog.New(slog.DiscardHandler)
			assertBalance := func(expected int64) {
				t.Helper()
				box, err := inbox.New(config)
				requireNoError(t, err)
				for i := range 10 {
					body := fmt.Appendf(nil, `{"id":"evt_%d","type":"invoice.paid","data":{"object":{"customer":"cus_1","currency":"eur","amount_paid":500}}}`, i)
					w := httptest.NewRecorder()
					if box.ServeHTTP(w, hookwelltest.Request(t, payments, "/"+payments.Name(), hookwell.Event{Body: body})); w.Code != http.StatusNoContent {
						t.Fatalf("status %d", w.Code)
					}
				}
				clock.Advance(time.Minute)
				requireNoError(t, box.Drain(t.Context()))
				got, err := l.getBalance(t.Context(), "cus_1", "eur")
				if requireNoError(t, err); got != expected {
					t.Fatalf("the balance is %d, expected %d", got, expected)
				}
			}

			// The first attempts fail after their writes.
			originalHandler := config.Destinations[0].Handler
			config.Destinations[0].Handler = inbox.JSONInTx(l.transactor, func(ctx context.Context, tx *sql.Tx, e inbox.Event, p payment) error {
				return errors.Join(creditCustomer(ctx, tx, e, p), errors.New("injected failure"))
			})
			assertBalance(0)
			config.Destinations[0].Handler = originalHandler
			assertBalance(5000)
			assertBalance(5000)
		})
	}
}
