package postgres_test

import (
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
	"github.com/go-hookwell/hookwell/postgres"
)

func requireOpenError(t *testing.T, expected, url string, options ...postgres.Option) string {
	t.Helper()
	store, err := postgres.Open(t.Context(), url, options...)
	if err == nil {
		store.Close()
	}
	if err == nil || !strings.Contains(err.Error(), expected) {
		t.Fatalf("got error %v, expected one with %q", err, expected)
	}
	return err.Error()
}

func getSchema(t *testing.T, url string) string {
	return pgtest.QueryValue[string](t, pgtest.DirectURL(t, url), `SELECT current_schema()`)
}

func TestConcurrentInstancesOpenEmptyDatabase(t *testing.T) {
	forEachConnectionMode(t, func(t *testing.T, newURL func(*testing.T) string) {
		url := newURL(t)
		pgtest.Exec(t, pgtest.DirectURL(t, url), `DROP SCHEMA `+getSchema(t, url))
		runConcurrently(8, func(int) {
			store, err := postgres.Open(t.Context(), url)
			if err != nil {
				t.Error(err)
				return
			}
			store.Close()
		})
		inboxtest.RequireEqual(t, "rows in the version table", countRows(t, url, "version"), 1)
	})
}

func TestOpenRejectsIncompatibleNewerSchema(t *testing.T) {
	url := pgtest.URL(t)
	openStore(t, url)
	pgtest.Exec(t, url, `UPDATE hookwell_version SET version = 999`)
	requireOpenError(t, "upgrade Hookwell", url)
	requireOpenError(t, "upgrade Hookwell", url, postgres.NoMigrate())
}

func TestOpenAcceptsCompatibleNewerSchema(t *testing.T) {
	url := pgtest.URL(t)
	openStore(t, url)
	const versions = `SELECT version || ' ' || schema_version FROM hookwell_version`
	inboxtest.RequireEqual(t, "oldest compatible and current version", pgtest.QueryValue[string](t, url, versions), "1 2")
	pgtest.Exec(t, url, `UPDATE hookwell_version SET version = 2, schema_version = 999`)
	appendRecords(t, openStore(t, url), newRecords(1, 0))
	script, err := postgres.MigrationSQL(postgres.Schema(getSchema(t, url)))
	inboxtest.RequireNoError(t, err)
	pgtest.Exec(t, url, script)
	inboxtest.RequireEqual(t, "versions after Open and the script", pgtest.QueryValue[string](t, url, versions), "2 999")
}

func TestOpenAcceptsLibpqParameters(t *testing.T) {
	forEachConnectionMode(t, func(t *testing.T, newURL func(*testing.T) string) {
		u, err := url.Parse(newURL(t))
		inboxtest.RequireNoError(t, err)
		u.RawQuery += "&keepalives=1&keepalives_idle=30&keepalives_interval=5&keepalives_count=3&tcp_user_timeout=9000" +
			"&gssencmode=prefer&gsslib=gssapi&gssdelegation=0&sslcompression=0&ssl_min_protocol_version=TLSv1.3&requiressl=0" +
			"&client_encoding=auto&replication=false&load_balance_hosts=random&fallback_application_name=app&requirepeer=postgres"
		// The name is never resolved, as hostaddr replaces it.
		u.RawQuery, u.Host = u.RawQuery+"&hostaddr="+u.Hostname(), "localhost:"+u.Port()
		appendRecords(t, openStore(t, u.String()), newRecords(1, 0))
	})
}

func TestUnprivilegedUserWorksAfterMigrationSQL(t *testing.T) {
	admin := pgtest.URL(t)
	schema, password := getSchema(t, admin), rand.Text()
	pgtest.Exec(t, admin, fmt.Sprintf(`CREATE ROLE %s LOGIN PASSWORD '%s'; GRANT USAGE ON SCHEMA %[1]s TO %[1]s`, schema, password))
	t.Cleanup(func() { pgtest.Exec(t, admin, fmt.Sprintf(`DROP OWNED BY %s; DROP ROLE %[1]s`, schema)) })
	u, err := url.Parse(admin)
	inboxtest.RequireNoError(t, err)
	u.User = url.UserPassword(schema, password)
	requireOpenError(t, "run hookwell migrate", u.String(), postgres.NoMigrate())
	requireOpenError(t, "hookwell migrate can do it", u.String())

	script, err := postgres.MigrationSQL(postgres.Schema(schema))
	inboxtest.RequireNoError(t, err)
	pgtest.Exec(t, admin, script)
	pgtest.Exec(t, admin, script)
	pgtest.Exec(t, admin, fmt.Sprintf(`
		GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA %s TO %[1]s;
		GRANT USAGE ON ALL SEQUENCES IN SCHEMA %[1]s TO %[1]s`, schema))
	store := openStore(t, u.String(), postgres.NoMigrate())
	appendRecords(t, store, newRecords(2, 1))
	completeAndClaim(t, store, completeAndClaim(t, store, nil, 1), 1)
	inboxtest.RequireEqual(t, "deliveries done", countRows(t, admin, "deliveries WHERE state = {done}"), 1)
}

func TestSchemaOptionOverridesURL(t *testing.T) {
	url, other := pgtest.URL(t), pgtest.URL(t)
	records := newRecords(1, 0)
	appendRecords(t, openStore(t, url, postgres.Schema(getSchema(t, other))), records)
	inboxtest.RequireEqual(t, "events in the option's schema", countRows(t, other, "events"), 1)
	inboxtest.RequireEqual(t, "duplicate in another schema", appendRecords(t, openStore(t, url), records)[0].Duplicate, false)
	requireOpenError(t, "schema name", url, postgres.Schema(`x"; DROP TABLE y; --`))
}

func TestOpenErrorsOmitPassword(t *testing.T) {
	server, err := url.Parse(pgtest.URL(t))
	inboxtest.RequireNoError(t, err)
	first, second := rand.Text(), rand.Text()
	for _, form := range []string{
		"postgres://postgres:%s%s@HOST/postgres",
		"postgres://postgres@HOST/postgres?password=%s%s",
		"postgres://postgres:%s@%s@HOST/postgres",
		"postgres://postgres:%s/%s@HOST/postgres",
		"postgres://postgres:%s?%s@HOST/postgres",
		"postgres://postgres:%s#%s@HOST/postgres",
		"postgres://postgres:%s%%zz%s@HOST/postgres",
		"postgres://postgres:%s %s@HOST/postgres",
		"postgres://postgres:%s%s@HOST:port/postgres",
		"postgres://postgres:%s%s@HOST/postgres?sslmode=sometimes",
		"postgres://postgres:%s%s@HOST/postgres?sslmode=verify-full&sslrootcert=missing.pem",
		"postgress://postgres:%s%s@HOST/postgres?sslmode=disable",
		"postgres:/postgres:%s%s@HOST/postgres?sslmode=disable",
		"host=127.0.0.1 port=" + server.Port() + " password='%s %s",
	} {
		text := requireOpenError(t, "postgres: ", fmt.Sprintf(strings.ReplaceAll(form, "HOST", server.Host), first, second))
		if text = strings.ToUpper(text); strings.Contains(text, first) || strings.Contains(text, second) {
			t.Errorf("%s: the password is in %q", form, text)
		}
	}
}
