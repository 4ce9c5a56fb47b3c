package compat

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/postgres"
	"github.com/go-hookwell/hookwell/sqlite"
)

// schemeCase is a source of the schemes.* fixtures. See testdata/generate.
type schemeCase struct {
	Name, Scheme, Mode, URL, ID string
	Secrets                     []string
	Options                     map[string]string
	DedupeBody                  bool
	// Resends are the requests that 0.1.0 treats as duplicates of the stored event.
	Resends []struct {
		Time        time.Time
		Method, URL string
		Header      http.Header
		Body        []byte
	}
}

func readCompressedFixture(t *testing.T, name string) []byte {
	t.Helper()
	file, err := os.Open(filepath.Join("testdata", "0.1.0", name+".gz"))
	inboxtest.RequireNoError(t, err)
	defer file.Close()
	reader, err := gzip.NewReader(file)
	inboxtest.RequireNoError(t, err)
	content, err := io.ReadAll(reader)
	inboxtest.RequireNoError(t, err)
	return content
}

func restoreSQLite(t *testing.T, content []byte) database {
	path := filepath.Join(t.TempDir(), "copy.db")
	inboxtest.RequireNoError(t, os.WriteFile(path, content, 0o600))
	return database{Path: path}
}

func restorePostgres(t *testing.T, dump []byte) database {
	url := pgtest.URL(t)
	schema := pgtest.QueryValue[string](t, url, `SELECT current_schema()`)
	if dump != nil {
		pgtest.Exec(t, url, "DROP SCHEMA "+schema+";\n"+strings.ReplaceAll(string(dump), dumpSchema, schema))
	}
	return database{URL: url}
}

// storeKinds restore a database from a fixture's content, or an empty one from nil.
var storeKinds = []struct {
	name, schemesFixture string
	restore              func(*testing.T, []byte) database
}{{"sqlite", "schemes.db", restoreSQLite}, {"postgres", "schemes.sql", restorePostgres}}

// database is a SQLite path or a PostgreSQL URL.
type database struct{ Path, URL string }

type closableStore interface {
	inbox.Store
	io.Closer
}

func (db database) open(ctx context.Context, mode sqlstore.OpenMode) (closableStore, error) {
	if db.URL != "" {
		return postgres.Open(ctx, db.URL, postgres.Mode(mode))
	}
	return sqlite.Open(ctx, db.Path, sqlite.Mode(mode))
}

func openStore(t *testing.T, db database, mode sqlstore.OpenMode) inbox.Store {
	t.Helper()
	store, err := db.open(t.Context(), mode)
	inboxtest.RequireNoError(t, err)
	t.Cleanup(func() { inboxtest.RequireNoError(t, store.Close()) })
	return store
}

// checkExport compares the store's export with the one that 0.1.0 wrote.
func checkExport(t *testing.T, store inbox.Store, expected []byte) {
	t.Helper()
	var export bytes.Buffer
	// Schema 1 has no audit log.
	_, err := ops.New(store, ops.WithUnauditedReads(func(error) {})).Export(t.Context(), &export, ops.Filter{}, nil)
	inboxtest.RequireNoError(t, err)
	gotLines, expectedLines := strings.Split(export.String(), "\n"), strings.Split(string(expected), "\n")
	for i := range min(len(gotLines), len(expectedLines)) {
		if gotLines[i] != expectedLines[i] {
			t.Fatalf("line %d of the export is\n%s\nexpected\n%s", i+1, gotLines[i], expectedLines[i])
		}
	}
	if len(gotLines) != len(expectedLines) {
		t.Fatalf("the export has %d lines, expected %d", len(gotLines), len(expectedLines))
	}
}

func TestReleasedDatabaseKeepsEventsAndDuplicatesOfAllSchemes(t *testing.T) {
	for _, kind := range storeKinds {
		t.Run(kind.name, func(t *testing.T) {
			db := kind.restore(t, readCompressedFixture(t, kind.schemesFixture))
			export := readCompressedFixture(t, "schemes."+kind.name+".jsonl")
			checkExport(t, openStore(t, db, sqlstore.ModeExport), export)
			// Each failure also shows that the modes before it left schema 1 as it was.
			for _, mode := range []sqlstore.OpenMode{sqlstore.ModeCreate, sqlstore.ModeWrite, sqlstore.ModeRead} {
				if _, err := db.open(t.Context(), mode); err == nil || !strings.Contains(err.Error(), "run hookwell migrate") {
					t.Fatalf("mode %d on schema 1 returned %v", mode, err)
				}
			}
			store := openStore(t, db, sqlstore.ModeMigrate)
			checkExport(t, store, export)
			checkResends(t, store)
		})
	}
}

func TestReleasedExportKeepsEventsAndDuplicatesOfAllSchemes(t *testing.T) {
	export := readCompressedFixture(t, "schemes.sqlite.jsonl")
	for _, kind := range storeKinds {
		t.Run(kind.name, func(t *testing.T) {
			store := openStore(t, kind.restore(t, nil), sqlstore.ModeCreate)
			_, err := ops.New(store).Import(t.Context(), bytes.NewReader(export), nil)
			inboxtest.RequireNoError(t, err)
			checkExport(t, store, export)
			checkResends(t, store)
		})
	}
}

type offlineTransport struct{}

func (offlineTransport) RoundTrip(*http.Request) (*http.Response, error) {
	return nil, errors.New("the fixtures need no network")
}

func checkResends(t *testing.T, store inbox.Store) {
	var cases []schemeCase
	inboxtest.RequireNoError(t, json.Unmarshal(readCompressedFixture(t, "schemes.json"), &cases))
	cases = slices.DeleteFunc(cases, func(c schemeCase) bool { return len(c.Resends) == 0 })
	if len(cases) != 140 {
		t.Fatalf("%d sources have resends, expected 140", len(cases))
	}
	clock := hookwelltest.NewClock()
	inboxConfig := inbox.Config{Store: store, Clock: clock, Logger: slog.New(slog.DiscardHandler)}
	for _, c := range cases {
		inboxConfig.Sources = append(inboxConfig.Sources, hookwelltest.NewSource(t, hookwell.SourceConfig{
			Name: c.Name, Scheme: c.Scheme, Mode: c.Mode, URL: c.URL, ID: c.ID, Secrets: c.Secrets, Options: c.Options,
			DedupeBody: c.DedupeBody, Clock: clock, Client: &http.Client{Transport: offlineTransport{}},
		}))
	}
	testInbox := hookwelltest.NewInbox(t, inboxConfig)
	countEvents := func(source string) int {
		count, err := testInbox.Ops.Count(t.Context(), ops.Filter{Source: source}, 0)
		inboxtest.RequireNoError(t, err)
		return count.Events
	}
	for _, c := range cases {
		for i, resend := range c.Resends {
			clock.Set(resend.Time)
			before := countEvents(c.Name)
			request, response := httptest.NewRequest(resend.Method, resend.URL, bytes.NewReader(resend.Body)), httptest.NewRecorder()
			request.Header = resend.Header
			testInbox.ServeHTTP(response, request)
			if after := countEvents(c.Name); response.Code/100 != 2 || before == 0 || after != before {
				t.Errorf("%s, resend %d: status %d, and %d events became %d", c.Name, i, response.Code, before, after)
			}
		}
	}
}
