//go:build unix

package sqlite_test

import (
	"crypto/sha256"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/internal/sqlstore"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/sqlite"
)

// hashFiles skips the WAL's index, which is shared memory and contains no data.
func hashFiles(t *testing.T, directory string) map[string][32]byte {
	entries, err := os.ReadDir(directory)
	inboxtest.RequireNoError(t, err)
	hashes := map[string][32]byte{}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), "-shm") {
			content, err := os.ReadFile(filepath.Join(directory, entry.Name()))
			inboxtest.RequireNoError(t, err)
			hashes[entry.Name()] = sha256.Sum256(content)
		}
	}
	return hashes
}

// checkReadable expects two events at path, and in a backup of it.
func checkReadable(t *testing.T, path string) {
	t.Helper()
	backup := newTempPath(t)
	inboxtest.RequireNoError(t, sqlite.Backup(t.Context(), path, backup))
	for _, path := range []string{path, backup} {
		store := openStore(t, path, sqlite.Mode(sqlstore.ModeRead))
		if n, err := ops.New(store).Count(t.Context(), ops.Filter{}, 0); err != nil || n.Events != 2 {
			t.Errorf("%s has %+v (%v), expected 2 events", path, n, err)
		}
		if _, err := store.Append(t.Context(), time.Time{}, newRecords("c")); err == nil {
			t.Error("a read-only store accepted an event")
		}
		inboxtest.RequireNoError(t, store.Close())
	}
}

// forEachCopy calls test with each kind of copy of a database with two events.
func forEachCopy(t *testing.T, test func(t *testing.T, path string)) {
	livePath, closedPath := newTempPath(t), newTempPath(t)
	appendEvents(t, openStore(t, livePath), "a", "b")
	closed := openStore(t, closedPath)
	appendEvents(t, closed, "a", "b")
	inboxtest.RequireNoError(t, closed.Close())
	copyLive := func(suffixes ...string) func(*testing.T, string) {
		return func(t *testing.T, path string) {
			for _, suffix := range suffixes {
				copyFile(t, livePath+suffix, path+suffix)
			}
		}
	}
	for name, write := range map[string]func(*testing.T, string){
		"backup": func(t *testing.T, path string) {
			inboxtest.RequireNoError(t, sqlite.Backup(t.Context(), livePath, path))
		},
		"closed":        func(t *testing.T, path string) { copyFile(t, closedPath, path) },
		"WAL":           copyLive("", "-wal"),
		"WAL and index": copyLive("", "-wal", "-shm"),
	} {
		t.Run(name, func(t *testing.T) {
			path := newTempPath(t)
			write(t, path)
			test(t, path)
		})
	}
}

func TestReadModeChangesNoFile(t *testing.T) {
	forEachCopy(t, func(t *testing.T, path string) {
		before := hashFiles(t, filepath.Dir(path))
		checkReadable(t, path)
		if after := hashFiles(t, filepath.Dir(path)); !maps.Equal(before, after) {
			t.Errorf("the files changed from %x to %x", before, after)
		}
	})
}

func TestReadModeNeedsNoWritePermission(t *testing.T) {
	const variable = "HOOKWELL_TEST_READ_ONLY_FILE"
	if path := os.Getenv(variable); path != "" {
		// Root ignores file modes, so this child process drops its privileges.
		if os.Geteuid() == 0 {
			const nobody = 65534
			inboxtest.RequireNoError(t, syscall.Setuid(nobody))
		}
		checkReadable(t, path)
		return
	}
	pattern := "-test.run=^" + t.Name() + "$"
	forEachCopy(t, func(t *testing.T, path string) {
		directory := filepath.Dir(path)
		files, _ := filepath.Glob(path + "*")
		for _, name := range files {
			inboxtest.RequireNoError(t, os.Chmod(name, 0o444))
		}
		inboxtest.RequireNoError(t, os.Chmod(filepath.Dir(directory), 0o755))
		inboxtest.RequireNoError(t, os.Chmod(directory, 0o555))
		t.Cleanup(func() { inboxtest.RequireNoError(t, os.Chmod(directory, 0o700)) })
		cmd := exec.CommandContext(t.Context(), os.Args[0], pattern)
		cmd.Env = append(os.Environ(), variable+"="+path)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
	})
}

func TestReadModeDoesNotWaitForWriter(t *testing.T) {
	path := newTempPath(t)
	live := openStore(t, path)
	appendEvents(t, live, "a", "b")
	tx, err := live.DB().Begin()
	inboxtest.RequireNoError(t, err)
	_, err = tx.Exec(`DELETE FROM hookwell_events`)
	inboxtest.RequireNoError(t, err)
	checkReadable(t, path)
	inboxtest.RequireNoError(t, tx.Rollback())
}

func TestReadModeSeesWriterThatStartsLater(t *testing.T) {
	path := newTempPath(t)
	inboxtest.RequireNoError(t, openStore(t, path).Close())
	reader := openStore(t, path, sqlite.Mode(sqlstore.ModeRead))
	appendEvents(t, openStore(t, path), "a")
	if n := countRows(t, reader, "events"); n != 1 {
		t.Errorf("the reader sees %d events, expected 1", n)
	}
}
