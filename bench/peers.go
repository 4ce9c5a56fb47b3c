//go:build linux

package main

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stripe/stripe-go/v85/webhook"
	"modernc.org/sqlite"

	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

// peerVariable is the environment variable that makes this program run as the named peer receiver.
const peerVariable = "HOOKWELL_BENCH_PEER"

// servePeer runs until it is killed.
func servePeer(kind string) error {
	ctx, database, secret := context.Background(), os.Getenv("DATABASE"), os.Getenv("SECRET")
	var handler http.Handler
	switch kind {
	case verifyOnlyBaseline:
		// It parses no JSON, so it is the fastest possible baseline.
		handler = newHandler(func(body []byte, header string) (eventFields, error) {
			return eventFields{}, webhook.ValidatePayload(body, header, secret)
		}, func(context.Context, eventFields, []byte) error { return nil })
	case latencyProxyPeer:
		must(harness.StartLatencyProxy(os.Getenv("PROXY"), os.Getenv("FORWARD"), must(time.ParseDuration(os.Getenv("DELAY")))))
		handler = http.NotFoundHandler()
	case insertVariant:
		handler = newStripeHandler(secret, newInsertStore(ctx, database))
	case riverVariant:
		handler = newStripeHandler(secret, newRiverStore(ctx, database, os.Getenv("FORWARD")))
	default:
		handler = newEmbeddedInbox(ctx, kind, database, secret)
	}
	mux := http.NewServeMux()
	mux.Handle("POST "+harness.Path, handler)
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	server := http.Server{Addr: os.Getenv("LISTEN"), Handler: mux, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute}
	return server.ListenAndServe()
}

// storeFunc stores an event durably, and ignores duplicates.
type storeFunc func(ctx context.Context, e eventFields, body []byte) error

// eventFields are the only fields that the peers decode.
type eventFields struct{ ID, Type string }

func newStripeHandler(secret string, storeEvent storeFunc) http.Handler {
	return newHandler(func(body []byte, header string) (e eventFields, err error) {
		if err = webhook.ValidatePayload(body, header, secret); err == nil {
			err = json.Unmarshal(body, &e)
		}
		return e, err
	}, storeEvent)
}

func newHandler(verify func(body []byte, header string) (eventFields, error), storeEvent storeFunc) http.HandlerFunc {
	const limit = 25 << 20
	return func(w http.ResponseWriter, r *http.Request) {
		body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), limit)+bytes.MinRead))
		if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, limit)); err != nil {
			w.WriteHeader(http.StatusBadRequest)
		} else if e, err := verify(body.Bytes(), r.Header.Get("Stripe-Signature")); err != nil {
			http.Error(w, "invalid signature", http.StatusUnauthorized)
		} else if err := storeEvent(r.Context(), e, body.Bytes()); err != nil {
			log.Print(err)
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			w.WriteHeader(http.StatusNoContent)
		}
	}
}

// openSQLite uses the same driver and sync call as Hookwell. It has one connection, so
// that writers queue instead of finding the file locked.
func openSQLite(path string) *sql.DB {
	must(sqlite.Fdatasync(true))
	db := must(sql.Open("sqlite", "file:"+path+"?_txlock=immediate&_pragma=busy_timeout(10000)"+
		"&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=cache_size(-65536)"))
	db.SetMaxOpenConns(1)
	return db
}

// openPool returns a pool far larger than pgx's default, so that PostgreSQL can group commits.
func openPool(ctx context.Context, url string) *pgxpool.Pool {
	config := must(pgxpool.ParseConfig(url))
	config.MaxConns, config.MinConns = 32, 32
	return must(pgxpool.NewWithConfig(ctx, config))
}

func newInsertStore(ctx context.Context, database string) storeFunc {
	const (
		create = `CREATE TABLE events (id text PRIMARY KEY, type text, body bytea, done boolean DEFAULT false)`
		insert = `INSERT INTO events (id, type, body) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`
	)
	if harness.IsPostgres(database) {
		pool := openPool(ctx, database)
		must(pool.Exec(ctx, create+`; ALTER TABLE events ALTER body SET COMPRESSION lz4`))
		return func(ctx context.Context, e eventFields, body []byte) error {
			_, err := pool.Exec(ctx, insert, e.ID, e.Type, body) // pgx prepares it.
			return err
		}
	}
	db := openSQLite(database)
	must(db.Exec(create))
	prepared := must(db.Prepare(insert))
	return func(_ context.Context, e eventFields, body []byte) error {
		_, err := prepared.Exec(e.ID, e.Type, body)
		return err
	}
}

// forwardBody forwards a body unsigned, which is less work than Hookwell does.
func forwardBody(ctx context.Context, client *http.Client, url, body string) error {
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return err
	}
	r.Header.Set("Content-Type", "application/json")
	response, err := client.Do(r)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, response.Body)
	if response.StatusCode/100 != 2 {
		err = fmt.Errorf("the destination responded with %s", response.Status)
	}
	return errors.Join(err, response.Body.Close())
}
