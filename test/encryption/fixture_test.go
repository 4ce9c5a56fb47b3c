package encryption

import (
	"bytes"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/hex"
	"errors"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
	"github.com/go-hookwell/hookwell/postgres"
	"github.com/go-hookwell/hookwell/sqlite"
)

type store interface {
	driver.Store
	driver.Encrypter
	io.Closer
}

// database is one empty database. Exactly one of path and url is set.
type database struct {
	t         *testing.T
	path, url string
}

func forEachDatabase(t *testing.T, test func(t *testing.T, newDatabase func(*testing.T) database)) {
	t.Parallel()
	for name, newDatabase := range map[string]func(*testing.T) database{
		"sqlite":   func(t *testing.T) database { return database{t: t, path: filepath.Join(t.TempDir(), "events.db")} },
		"postgres": func(t *testing.T) database { return database{t: t, url: pgtest.URL(t)} },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newDatabase)
		})
	}
}

func generateKey(t *testing.T) string { return hookwelltest.Secret(t, "standard") }

// tryOpen opens a store, without encryption if there are no keys.
func (d database) tryOpen(keys ...string) (s store, err error) {
	var (
		sqliteOptions   []sqlite.Option
		postgresOptions []postgres.Option
	)
	if keys != nil {
		sqliteOptions, postgresOptions = append(sqliteOptions, sqlite.EncryptionKeys(keys...)), append(postgresOptions, postgres.EncryptionKeys(keys...))
	}
	if d.path != "" {
		s, err = sqlite.Open(d.t.Context(), d.path, sqliteOptions...)
	} else {
		s, err = postgres.Open(d.t.Context(), d.url, postgresOptions...)
	}
	if err == nil {
		d.t.Cleanup(func() { _ = s.Close() })
	}
	return s, err
}

func (d database) open(keys ...string) store {
	d.t.Helper()
	s, err := d.tryOpen(keys...)
	inboxtest.RequireNoError(d.t, err)
	return s
}

// openSQL returns a connection that bypasses the store.
func (d database) openSQL() *sql.DB {
	driverName, location := "sqlite", d.path+"?_pragma=busy_timeout(10000)"
	if d.url != "" {
		driverName, location = "pgx", d.url
	}
	db := inboxtest.Must(sql.Open(driverName, location))
	d.t.Cleanup(func() { _ = db.Close() })
	return db
}

// markers are random, so that compression cannot hide one. They are keyed by where they are planted.
type markers map[string]string

func newMarkers() markers {
	m := markers{}
	for _, name := range []string{"body", "large body", "header", "query", "output", "error", "routing error", "replayed routing error"} {
		m[name] = rand.Text()
	}
	return m
}

func (m markers) listNames() []string { return slices.Sorted(maps.Keys(m)) }

// findMarkers returns the names of the markers that are in the SQLite files or in a pg_dump.
func (d database) findMarkers(m markers) (names []string) {
	var content []byte
	if d.url != "" {
		content = pgtest.Dump(d.t, d.url)
	}
	for _, suffix := range []string{"", "-wal"} {
		// Closing a descriptor drops the process's locks, which only other processes would notice.
		if data, err := os.ReadFile(d.path + suffix); d.path != "" && !errors.Is(err, os.ErrNotExist) {
			content = append(content, inboxtest.Must(data, err)...)
		}
	}
	for _, name := range m.listNames() {
		if bytes.Contains(content, []byte(m[name])) || bytes.Contains(content, hex.AppendEncode(nil, []byte(m[name]))) {
			names = append(names, name)
		}
	}
	return names
}

// surroundMarker returns the marker twice, between size bytes of incompressible text. A page boundary can split only one copy.
func surroundMarker(marker string, size int) []byte {
	filler := make([]byte, size)
	rand.Read(filler)
	return slices.Concat(filler[:size/2], []byte(marker), filler[size/2:size/2+50], []byte(marker), filler[size/2+50:])
}

// plantMarkers stores two events, and puts a marker in each kind of content. It calls afterStep after each commit.
func plantMarkers(t *testing.T, s store, m markers, afterStep func()) *inboxtest.Fixture {
	routingError := m["routing error"]
	fail := func(_ context.Context, e inbox.Event) error {
		e.Report(500, []byte(m["output"]))
		return inbox.Permanent(errors.New(m["error"]))
	}
	f := inboxtest.New(t, inbox.Config{Store: s, Destinations: []inbox.Destination{
		{Name: "app", Handler: fail},
		{Name: "filtered", Handler: fail, When: func(inbox.Event) (bool, error) { return false, errors.New(routingError) }},
	}})
	for id, body := range map[string][]byte{"small": surroundMarker(m["body"], 200), "large": surroundMarker(m["large body"], 400<<10)} {
		request := hookwelltest.Request(t, f.Source, "/webhooks/pay?token="+m["query"], hookwell.Event{ID: id, Body: body})
		request.Header.Set("X-Customer", m["header"])
		inboxtest.RequireEqual(t, "status", inboxtest.Serve(f, request).Code, http.StatusNoContent)
		afterStep()
	}
	f.Drain()
	afterStep()
	routingError = m["replayed routing error"]
	replayFiltered(t, f, "large")
	afterStep()
	return f
}

// requireReadable checks that s returns every marker.
func requireReadable(t *testing.T, s store, m markers) {
	t.Helper()
	f := inboxtest.New(t, inbox.Config{Store: s})
	small, large := f.Event("small"), f.Event("large")
	attempt := small.Deliveries[0].Attempts[0]
	for name, text := range map[string]string{
		"body": string(small.Body), "large body": string(large.Body), "header": small.Header.Get("X-Customer"), "query": small.Query,
		"output": attempt.Output, "error": attempt.Error,
		"routing error": small.Deliveries[1].RoutingError, "replayed routing error": large.Deliveries[1].RoutingError,
	} {
		if !strings.Contains(text, m[name]) {
			t.Errorf("the %s is %.100q, expected it to contain %s", name, text, m[name])
		}
	}
}
