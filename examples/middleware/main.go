// Command middleware is a web application that verifies webhooks and stores
// nothing. It accepts two secrets while one is being rotated, and keeps its own
// form behind a CSRF token.
//
//	export WEBHOOK_SECRET=whsec_$(openssl rand -base64 32)
//	go run ./examples/middleware
//
// From a second terminal with the same variable, send it an event:
//
//	go run ./cmd/hookwell send --scheme standard --secret env:WEBHOOK_SECRET http://127.0.0.1:8080/webhooks/orders
//
// To rotate, move the secret to WEBHOOK_SECRET_PREVIOUS and set a new one.
//
// Set LISTEN to use another address.
package main

import (
	"cmp"
	"fmt"
	"html/template"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/justinas/nosurf"

	"github.com/go-hookwell/hookwell"
)

func main() {
	app, err := newApp(os.Getenv, slog.Default())
	if err == nil {
		server := &http.Server{Addr: cmp.Or(os.Getenv("LISTEN"), "127.0.0.1:8080"), Handler: app, ReadHeaderTimeout: 10 * time.Second}
		slog.Info("listening", "webhooks", "http://"+server.Addr+"/webhooks/orders")
		err = server.ListenAndServe()
	}
	slog.Error("stopped", "error", err)
	os.Exit(1)
}

var settingsForm = template.Must(template.New("").Parse(
	`<form method="post"><input type="hidden" name="csrf_token" value="{{.}}"><button>Save</button></form>`))

func newApp(getenv func(string) string, logger *slog.Logger) (http.Handler, error) {
	secrets := []string{getenv("WEBHOOK_SECRET")}
	if previous := getenv("WEBHOOK_SECRET_PREVIOUS"); previous != "" {
		secrets = append(secrets, previous)
	}
	orders, err := hookwell.NewSource(hookwell.SourceConfig{
		Name: "orders", Scheme: "standard", Secrets: secrets, Logger: logger,
	})
	if err != nil {
		return nil, fmt.Errorf("check WEBHOOK_SECRET and WEBHOOK_SECRET_PREVIOUS: %w", err)
	}

	mux := http.NewServeMux()
	mux.Handle("POST /webhooks/orders", orders.Handler(func(w http.ResponseWriter, _ *http.Request, e hookwell.Event) {
		if e.SecretID != orders.SecretIDs()[0] {
			logger.Warn("the sender still signs with the previous secret")
		}
		// Process the event here. Duplicates are not filtered, so processing must be idempotent.
		logger.Info("received", "id", e.ID, "type", e.Type)
		orders.Acknowledge(w, e)
	}))
	mux.HandleFunc("GET /settings", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_ = settingsForm.Execute(w, nosurf.Token(r))
	})
	mux.HandleFunc("POST /settings", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "Saved.")
	})

	protected := nosurf.New(mux)
	protected.ExemptFunc(hookwell.VerifiedRoutes(mux))
	protected.SetIsTLSFunc(func(r *http.Request) bool { return r.TLS != nil })
	return protected, nil
}
