//go:build unix

package sqlite_test

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/sqlite"
)

var discardLogs = sqlite.Logger(slog.New(slog.DiscardHandler))

// openThroughSymlinks returns a store with two events, whose path is root/current/hooks.db.
// The file is root/data/real.db.
func openThroughSymlinks(t *testing.T) *sqlite.Store {
	t.Chdir(t.TempDir())
	inboxtest.RequireNoError(t, errors.Join(os.Mkdir("data", 0o700), os.Mkdir("v1", 0o700), os.Mkdir("v2", 0o700),
		os.Symlink("../data/real.db", "v1/hooks.db"), os.Symlink("v1", "current")))
	store := openStore(t, "current/hooks.db", discardLogs)
	appendEvents(t, store, "a", "b")
	return store
}

// copyFile uses the file system alone, as a restart after kill -9 would.
func copyFile(t *testing.T, from, targetPath string) {
	t.Helper()
	content, err := os.ReadFile(from)
	inboxtest.RequireNoError(t, err)
	inboxtest.RequireNoError(t, os.WriteFile(targetPath, content, 0o600))
}

// checkRecoveredEvents checks that the file that cause names has both events, before Close is called.
func checkRecoveredEvents(t *testing.T, cause error) {
	t.Helper()
	recoveredPath := "data/real.db"
	if match := regexp.MustCompile(`(\S+) contains every acknowledged event: stop`).FindStringSubmatch(cause.Error()); match != nil {
		recoveredPath = match[1]
	}
	path := newTempPath(t)
	copyFile(t, recoveredPath, path)
	if results := appendEvents(t, openStore(t, path), "a", "b"); !results[0].Duplicate || !results[1].Duplicate {
		t.Errorf("%s lacks an acknowledged event: %+v", recoveredPath, results)
	}
}

func TestAppendFailsAndRecoversEventsAfterFileLoss(t *testing.T) {
	const path = "data/real.db"
	replace := func(name string) error {
		return errors.Join(os.WriteFile("other", nil, 0o600), os.Rename("other", name))
	}
	for name, c := range map[string]struct {
		change   func() error
		expected string
	}{
		"delete database":  {func() error { return os.Remove(path) }, "hooks.db was deleted or moved"},
		"move database":    {func() error { return os.Rename(path, "moved.db") }, "hooks.db was deleted or moved"},
		"replace database": {func() error { return replace(path) }, "hooks.db was replaced"},
		"delete WAL":       {func() error { return os.Remove(path + "-wal") }, "real.db-wal was deleted or moved"},
		"replace WAL":      {func() error { return replace(path + "-wal") }, "real.db-wal was replaced"},
		"delete WAL index": {func() error { return os.Remove(path + "-shm") }, "real.db-shm was deleted or moved"},
		"delete directory": {func() error { return os.RemoveAll("data") }, "hooks.db was deleted or moved"},
		"move directory":   {func() error { return os.Rename("data", "moved") }, "hooks.db was deleted or moved"},
		"retarget symlink": {func() error { return errors.Join(os.Remove("current"), os.Symlink("v2", "current")) }, "hooks.db was deleted or moved"},
		"move database behind a symlink": {func() error {
			return errors.Join(os.Rename(path, "moved.db"), os.Symlink("../moved.db", path))
		}, "real.db was replaced"},
	} {
		t.Run(name, func(t *testing.T) {
			store := openThroughSymlinks(t)
			inboxtest.RequireNoError(t, c.change())
			var err error
			for _, name := range []string{"c", "c", "a"} { // A duplicate is not acknowledged either.
				if _, err = store.Append(t.Context(), time.Time{}, newRecords(name)); err == nil || !strings.Contains(err.Error(), c.expected) {
					t.Fatalf("Append(%q) returned %v, expected an error with %q", name, err, c.expected)
				}
			}
			if store.AddCounters(t.Context(), []driver.Counter{{Kind: driver.CounterProbe, Count: 1}}) == nil {
				t.Error("the readiness probe's write succeeded")
			}
			checkRecoveredEvents(t, err)
		})
	}
}

func TestAppendFailsAfterOverwriteInPlace(t *testing.T) {
	const path = "data/real.db"
	for name, change := range map[string]func(*testing.T){
		"truncate database": func(t *testing.T) { inboxtest.RequireNoError(t, os.Truncate(path, 0)) },
		"truncate WAL":      func(t *testing.T) { inboxtest.RequireNoError(t, os.Truncate(path+"-wal", 0)) },
		"copy backup": func(t *testing.T) {
			inboxtest.RequireNoError(t, sqlite.Backup(t.Context(), path, "backup.db"))
			copyFile(t, "backup.db", path)
			inboxtest.RequireNoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Second))) // File times are coarse.
		},
	} {
		t.Run(name, func(t *testing.T) {
			store := openThroughSymlinks(t)
			change(t)
			for range 2 {
				if _, err := store.Append(t.Context(), time.Time{}, newRecords("c")); err == nil || !strings.Contains(err.Error(), "truncated or overwritten") {
					t.Fatalf("Append returned %v", err)
				}
			}
		})
	}
}

func TestIdleStoreRecoversDeletedWAL(t *testing.T) {
	store := openThroughSymlinks(t)
	inboxtest.RequireNoError(t, os.Remove("data/real.db-wal"))
	_, err := store.ListDueDestinations(t.Context(), time.Time{}, driver.ClockLimits{})
	if err == nil {
		t.Fatal("the poll did not detect the deleted WAL")
	}
	checkRecoveredEvents(t, err)
}

func TestCloseRecoversDeletedDatabase(t *testing.T) {
	store := openThroughSymlinks(t)
	inboxtest.RequireNoError(t, os.Remove("data/real.db"))
	inboxtest.RequireNoError(t, store.Close())
	copies, _ := filepath.Glob("data/real.db.rescued-*")
	if len(copies) != 1 || countRows(t, openStore(t, copies[0]), "events") != 2 {
		t.Errorf("expected one copy with both events, got %v", copies)
	}
}

func TestAppendResumesAfterDatabaseIsMovedBack(t *testing.T) {
	store := openThroughSymlinks(t)
	inboxtest.RequireNoError(t, os.Rename("data", "moved"))
	if _, err := store.Append(t.Context(), time.Time{}, newRecords("c")); err == nil {
		t.Fatal("Append succeeded in a moved directory")
	}
	inboxtest.RequireNoError(t, os.Rename("moved", "data"))
	appendEvents(t, store, "c", "d")
	inboxtest.RequireNoError(t, store.Close())
	if n := countRows(t, openStore(t, "current/hooks.db"), "events"); n != 4 {
		t.Errorf("%d events after a restart, expected 4", n)
	}
}

func TestMaintenanceByAnotherConnectionIsNotFileLoss(t *testing.T) {
	store := openThroughSymlinks(t)
	other := openStore(t, "data/real.db")
	for _, statement := range []string{`VACUUM`, `PRAGMA wal_checkpoint(TRUNCATE)`, `CREATE TABLE orders (id)`, `PRAGMA wal_checkpoint(RESTART)`} {
		_, err := other.DB().Exec(statement)
		inboxtest.RequireNoError(t, err)
		appendEvents(t, store, statement)
	}
	inboxtest.RequireNoError(t, os.Chtimes("data/real.db", time.Time{}, time.Now().Add(time.Hour)))
	inboxtest.RequireNoError(t, other.Close())
	appendEvents(t, store, "last")
}

func TestTransactFailsIfDatabaseIsDeletedDuringHandler(t *testing.T) {
	path := newTempPath(t)
	store := openStore(t, path, discardLogs, sqlite.TxLimit(time.Minute))
	appendEvents(t, store, "a")
	claimed, err := store.Work(t.Context(), driver.WorkRequest{Token: 1, Lease: time.Hour, ClaimRequests: []driver.ClaimRequest{{
		Destination: "app", Max: 1, ClaimLimit: func(_ *driver.DestinationState, candidates []driver.Claim) int { return len(candidates) },
	}}})
	inboxtest.RequireNoError(t, err)
	callCount := 0
	for range 2 {
		err = store.Transact(t.Context(), func(context.Context, *sql.Tx) error {
			callCount++
			return os.Remove(path)
		}, func() (time.Time, driver.Result) {
			return time.Time{}, driver.Result{Lease: claimed.ClaimResults[0].Claims[0].Lease, State: driver.Done, Attempt: &driver.Attempt{Number: 1}}
		})
		if err == nil || !strings.Contains(err.Error(), "was deleted or moved") || callCount != 1 {
			t.Fatalf("Transact returned %v after %d handler calls, expected the file's error after 1", err, callCount)
		}
	}
}
