package sqlite_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/sqlite"
)

func TestOpenCreatesPrivateFileAtExactPath(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has neither these modes nor these names")
	}
	path := filepath.Join(t.TempDir(), "a b?mode=memory#ç%41.db")
	appendEvents(t, openStore(t, path), "a")
	for _, suffix := range []string{"", "-wal", "-shm"} {
		info, err := os.Stat(path + suffix)
		inboxtest.RequireNoError(t, err)
		if info.Mode().Perm() != 0o600 || info.Size() == 0 {
			t.Errorf("%s has mode %s and %d bytes", info.Name(), info.Mode(), info.Size())
		}
	}
}

func TestOpenCreatesPrivateFileThroughSymlink(t *testing.T) {
	path := newTempPath(t)
	if err := os.Symlink(path+".real", path); err != nil {
		t.Skip("this user cannot make links:", err)
	}
	openStore(t, path)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("got %v, %v", info, err)
	}
}

func TestOpenRestrictsWorldReadableEmptyFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not have these modes")
	}
	for before, after := range map[os.FileMode]os.FileMode{0o644: 0o600, 0o660: 0o660} {
		path := newTempPath(t)
		inboxtest.RequireNoError(t, os.WriteFile(path, nil, before))
		inboxtest.RequireNoError(t, os.Chmod(path, before))
		appendEvents(t, openStore(t, path), "a")
		for _, suffix := range []string{"", "-wal"} {
			info, err := os.Stat(path + suffix)
			inboxtest.RequireNoError(t, err)
			if info.Mode().Perm() != after {
				t.Errorf("%s went from %s to %s, expected %s", info.Name(), before, info.Mode(), after)
			}
		}
	}
}

func TestOpenRejectsInvalidPaths(t *testing.T) {
	dir := t.TempDir()
	notes, text := filepath.Join(dir, "notes.txt"), strings.Repeat("not a database\n", 100)
	inboxtest.RequireNoError(t, os.WriteFile(notes, []byte(text), 0o600))
	newer := filepath.Join(dir, "newer.db")
	_, err := openStore(t, newer).DB().Exec(`UPDATE hookwell_version SET version = 999`)
	inboxtest.RequireNoError(t, err)
	missing := filepath.Join(dir, "missing", "hooks.db")
	for path, expected := range map[string]string{
		"": "needs the path", ":memory:": "OpenMemory", notes: "not a database", newer: "version 999", dir: dir, missing: missing,
	} {
		if _, err := sqlite.Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("Open(%q) returned %v, expected an error with %q", path, err, expected)
		}
	}
	if got, err := os.ReadFile(notes); err != nil || string(got) != text {
		t.Errorf("the file that is not a database was changed (%v)", err)
	}
}

func TestOpenAcceptsCompatibleNewerSchema(t *testing.T) {
	path := newTempPath(t)
	checkVersions := func(store *sqlite.Store, expected string) {
		t.Helper()
		var got string
		inboxtest.RequireNoError(t, store.DB().QueryRow(`SELECT version || ' ' || schema_version FROM hookwell_version`).Scan(&got))
		if got != expected {
			t.Errorf("the oldest compatible and current version are %s, expected %s", got, expected)
		}
	}
	store := openStore(t, path)
	checkVersions(store, "1 2")
	_, err := store.DB().Exec(`UPDATE hookwell_version SET version = 2, schema_version = 999`)
	inboxtest.RequireNoError(t, err)
	store = openStore(t, path)
	appendEvents(t, store, "a")
	checkVersions(store, "2 999")
}

func TestKeysPersistAcrossRestart(t *testing.T) {
	path := newTempPath(t)
	store := openStore(t, path)
	appendEvents(t, store, "a")
	inboxtest.RequireNoError(t, store.Close())
	if _, err := store.Append(t.Context(), time.Time{}, newRecords("b")); err == nil {
		t.Error("a closed store accepted an event")
	}
	if results := appendEvents(t, openStore(t, path), "a", "b"); !results[0].Duplicate || results[1].Duplicate {
		t.Errorf("after a restart: %+v", results)
	}
}

func TestMemoryStoresAreIsolated(t *testing.T) {
	for range 2 {
		store, err := sqlite.OpenMemory(t.Context())
		inboxtest.RequireNoError(t, err)
		t.Cleanup(func() { inboxtest.RequireNoError(t, store.Close()) })
		if appendEvents(t, store, "a")[0].Duplicate || countRows(t, store, "events") != 1 {
			t.Fatal("the store is not empty at first, or its readers see another")
		}
	}
}

func TestConnectionPragmas(t *testing.T) {
	const full = 2
	store := openStore(t, newTempPath(t))
	if got, err := store.QueryPragma(t.Context(), "synchronous"); err != nil || got != full {
		t.Errorf("the writer has synchronous=%d (%v)", got, err)
	}
	for name, db := range store.ListPools() {
		db.SetMaxIdleConns(0) // Each query now opens a connection.
		for range 2 {
			var (
				synchronous, busyTimeout int
				journal                  string
			)
			inboxtest.RequireNoError(t, db.QueryRow(`SELECT * FROM pragma_synchronous, pragma_busy_timeout, pragma_journal_mode`).Scan(&synchronous, &busyTimeout, &journal))
			if synchronous != full || busyTimeout == 0 || journal != "wal" {
				t.Errorf("%s: synchronous=%d, busy_timeout=%d, journal_mode=%s", name, synchronous, busyTimeout, journal)
			}
		}
	}
}

func TestConcurrentProcessesOpenNewFile(t *testing.T) {
	const variable = "HOOKWELL_TEST_SQLITE_FILE"
	if path := os.Getenv(variable); path != "" {
		appendEvents(t, openStore(t, path), "shared", strconv.Itoa(os.Getpid()))
		return
	}
	if testing.Short() {
		t.Skip("it starts processes")
	}
	path := newTempPath(t)
	var g errgroup.Group
	for range 8 {
		g.Go(func() error {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), variable+"="+path)
			output, err := cmd.CombinedOutput()
			if err != nil {
				t.Logf("%s", output)
			}
			return err
		})
	}
	inboxtest.RequireNoError(t, g.Wait())
	if n := countRows(t, openStore(t, path), "events"); n != 9 {
		t.Errorf("%d events, expected one per process and one shared", n)
	}
}
