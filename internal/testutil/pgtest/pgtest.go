// Package pgtest gives tests a real PostgreSQL: a fresh schema on the server that
// scripts/postgres starts, or a private cluster to crash.
package pgtest

import (
	"context"
	"crypto/rand"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

const (
	directVariable  = "HOOKWELL_TEST_POSTGRES"
	bouncerVariable = "HOOKWELL_TEST_PGBOUNCER"
)

// T is the part of testing.TB that a cluster needs, so that a program can supply its own.
type T interface {
	Helper()
	Fatal(args ...any)
	Cleanup(func())
}

// URL returns the URL of the test server, with a new and empty schema as its
// search_path. The schema is dropped when the test ends.
func URL(t testing.TB) string {
	t.Helper()
	return createSchema(t, requireServerURL(t, directVariable))
}

// BouncerURL is URL through PgBouncer in transaction mode. Package postgres accepts it unchanged.
// Other clients need DirectURL, because PgBouncer rejects the search_path parameter.
func BouncerURL(t testing.TB) string {
	t.Helper()
	return createSchema(t, requireServerURL(t, bouncerVariable))
}

// DirectURL returns the URL that reaches the schema of a BouncerURL without PgBouncer.
func DirectURL(t testing.TB, rawURL string) string {
	t.Helper()
	return WithParameter(t, requireServerURL(t, directVariable), "search_path", parseURL(t, rawURL).Query().Get("search_path"))
}

// WithParameter returns the URL with one more parameter.
func WithParameter(t testing.TB, rawURL, name, value string) string {
	t.Helper()
	u := parseURL(t, rawURL)
	query := u.Query()
	query.Set(name, value)
	u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	return u.String()
}

// Exec runs SQL on a connection of its own.
func Exec(t T, rawURL, sql string) {
	t.Helper()
	withConnection(t, rawURL, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sql)
		return err
	})
}

// QueryValue returns the one value that a query selects, on a connection of its own.
func QueryValue[V any](t T, rawURL, query string, args ...any) (value V) {
	t.Helper()
	withConnection(t, rawURL, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, query, args...).Scan(&value)
	})
	return value
}

func withConnection(t T, rawURL string, do func(context.Context, *pgx.Conn) error) {
	t.Helper()
	// t.Context is already cancelled when cleanup functions run.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, rawURL)
	if err == nil {
		defer conn.Close(ctx)
		err = do(ctx, conn)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// requireServerURL returns the value of the environment variable. If it is unset, the test is
// skipped, or fails in CI.
func requireServerURL(t testing.TB, variable string) string {
	t.Helper()
	value := os.Getenv(variable)
	if value == "" {
		stop := t.Skipf
		if os.Getenv("CI") != "" {
			stop = t.Fatalf
		}
		stop(`%s is not set: run eval "$(scripts/postgres start)"`, variable)
	}
	return value
}

func createSchema(t testing.TB, base string) string {
	t.Helper()
	direct, schema := requireServerURL(t, directVariable), "test_"+strings.ToLower(rand.Text())
	Exec(t, direct, `CREATE SCHEMA `+schema)
	t.Cleanup(func() { Exec(t, direct, `DROP SCHEMA IF EXISTS `+schema+` CASCADE`) })
	return WithParameter(t, base, "search_path", schema)
}

func parseURL(t testing.TB, rawURL string) *url.URL {
	t.Helper()
	u, err := url.Parse(rawURL)
	if err != nil {
		t.Fatal("the test server's address is not a postgres:// URL")
	}
	return u
}
