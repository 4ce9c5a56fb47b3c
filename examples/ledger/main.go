// Command ledger credits a customer exactly once for each paid invoice, however
// often the event arrives and whenever the process crashes. The same code runs on a
// SQLite file and, with DATABASE_URL set, on PostgreSQL.
//
//	export PAYMENTS_SECRET=$(openssl rand -hex 16)
//	go run ./examples/ledger
//
// From a second terminal with the same variable, send an event as often as you
// like, and read the balance:
//
//	echo '{"id":"evt_1","type":"invoice.paid","data":{"object":{"customer":"cus_1","currency":"eur","amount_paid":500}}}' >paid.json
//	go run ./cmd/hookwell send --scheme stripe --secret env:PAYMENTS_SECRET --body paid.json http://127.0.0.1:8080/webhooks/payments
//	go run ./examples/ledger cus_1 eur
//
// Set LISTEN to use another address.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	l, err := openLedger(ctx, cmp.Or(os.Getenv("DATABASE_URL"), "ledger.db"))
	if err != nil {
		return err
	}
	defer l.close() //nolint:errcheck // Every commit is on disk already.
	if len(args) == 2 {
		amount, err := l.getBalance(ctx, args[0], args[1])
		if err == nil {
			fmt.Println(amount)
		}
		return err
	}

	payments, err := hookwell.NewSource(hookwell.SourceConfig{Name: "payments", Scheme: "stripe", Secrets: []string{os.Getenv("PAYMENTS_SECRET")}})
	if err != nil {
		return err
	}
	box, err := inbox.New(l.buildConfig(payments))
	if err != nil {
		return err
	}
	server := &http.Server{Addr: cmp.Or(os.Getenv("LISTEN"), "127.0.0.1:8080"), Handler: box, ReadHeaderTimeout: 10 * time.Second}
	serverErr := make(chan error, 1)
	go func() {
		if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
			serverErr <- err
		}
		close(serverErr)
		stop()
	}()
	err = box.Run(ctx)
	shutdownCtx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	return errors.Join(err, server.Shutdown(shutdownCtx), <-serverErr)
}
