// Command payments sends a receipt for each paid invoice. Its provider signs in
// Stripe's format, under an X-Signature header. Events are stored once, acknowledged,
// and then processed with retries.
//
//	export PAYMENTS_SECRET=$(openssl rand -hex 16)
//	go run ./examples/payments
//
// From a second terminal with the same variable, send it an event. Sent again, it
// is a duplicate:
//
//	go run ./cmd/hookwell send --scheme stripe --signature-header X-Signature \
//		--secret env:PAYMENTS_SECRET --id evt_1 http://127.0.0.1:8080/webhooks/payments
//	go run ./cmd/hookwell events show evt_1 --database payments.db
//
// Set LISTEN to use another address.
package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/sqlite"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	listener, err := net.Listen("tcp", cmp.Or(os.Getenv("LISTEN"), "127.0.0.1:8080"))
	if err == nil {
		err = runServer(ctx, listener, "payments.db", os.Getenv("PAYMENTS_SECRET"), newFlakyMailer())
	}
	stop()
	if err != nil {
		slog.Error("stopped", "error", err)
		os.Exit(1)
	}
}

// runServer returns after ctx is canceled and in-flight requests and attempts have finished.
func runServer(ctx context.Context, listener net.Listener, path, secret string, mail mailer) error {
	config, err := newConfig(secret, mail)
	if err != nil {
		return err
	}
	store, err := sqlite.Open(ctx, path)
	if err != nil {
		return err
	}
	defer store.Close()
	config.Store = store
	box, err := inbox.New(config)
	if err != nil {
		return err
	}

	mux := http.NewServeMux()
	mux.Handle("/webhooks/", box)
	// IdleTimeout exceeds the usual 60 s of a load balancer, so that the server never closes first.
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	slog.Info("listening", "url", "http://"+listener.Addr().String()+"/webhooks/payments")

	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error { return box.Run(ctx) })
	g.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	g.Go(func() error {
		<-ctx.Done()
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		return server.Shutdown(ctx)
	})
	return g.Wait()
}

// newFlakyMailer simulates a mail service. It fails once for each receipt, to show a retry.
func newFlakyMailer() mailer {
	var tried sync.Map
	return func(_ context.Context, r receipt) error {
		if _, again := tried.LoadOrStore(r.Key, true); !again {
			return errors.New("the mail service is busy")
		}
		slog.Info("receipt sent", "customer", r.Customer, "amount", r.Amount)
		return nil
	}
}
