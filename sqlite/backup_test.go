package sqlite_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/sqlite"
)

func TestBackupExcludesUncommittedWrites(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	path, targetPath := filepath.Join(dir, "live ?#%.db"), filepath.Join(dir, "copy 'a'.db")
	if runtime.GOOS == "windows" {
		path = filepath.Join(dir, "live.db")
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	live, err := sqlite.Open(ctx, path)
	check(err)
	defer live.Close()
	// The event is only in the WAL, which a plain copy of the file would miss.
	_, err = live.Append(ctx, time.Time{}, []driver.Record{{
		Event: &driver.Event{Source: "shop", Payload: []byte{0}}, Deliveries: []driver.NewDelivery{{Destination: "billing", State: driver.Ready}},
	}})
	check(err)
	tx, err := live.DB().BeginTx(ctx, nil)
	check(err)
	_, err = tx.ExecContext(ctx, `DELETE FROM hookwell_events`)
	check(err)
	check(sqlite.Backup(ctx, path, targetPath))
	check(tx.Rollback())

	if info, err := os.Stat(targetPath); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Fatalf("the copy is not private: %v, %v", info, err)
	}
	restored, err := sqlite.Open(ctx, targetPath)
	check(err)
	defer restored.Close()
	if n, err := ops.New(restored).Count(ctx, ops.Filter{State: ops.Pending}, 0); err != nil || n.Events != 1 {
		t.Fatalf("the copy has %+v, %v", n, err)
	}
}

func TestFailedBackupChangesNoFile(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, name := range []string{"notes.txt", "stale.db-wal"} {
		if err := os.WriteFile(name, []byte("not a database"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for text, files := range map[string][2]string{
		"notes.txt exists":       {"a.db", "notes.txt"},
		"stale.db-wal exists":    {"a.db", "stale.db"},
		"back up absent.db":      {"absent.db", "copy.db"},
		"as Hookwell's database": {"notes.txt", "copy.db"},
	} {
		if err := sqlite.Backup(t.Context(), files[0], files[1]); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, expected an error with %q", err, text)
		}
	}
	if remaining, _ := filepath.Glob("*"); len(remaining) != 2 {
		t.Errorf("the directory contains %v", remaining)
	}
}
