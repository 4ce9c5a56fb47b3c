package sqlite_test

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/sqlite"
)

const deletedMarker = "deleted-value-7f3a"

func countMarkers(path string) int {
	wal, _ := os.ReadFile(path + "-wal") // It may not exist.
	return bytes.Count(append(inboxtest.Must(os.ReadFile(path)), wal...), []byte(deletedMarker))
}

// writeRandomRows inserts, replaces and deletes rows of many sizes, in a table b-tree and an index b-tree.
func writeRandomRows(t *testing.T, db *sql.DB, random *rand.Rand, rowCount int, hasMarkers bool) {
	tx := inboxtest.Must(db.Begin())
	for range rowCount {
		table, text := []string{"with_rowid", "without_rowid"}[random.IntN(2)], "a value that is kept"
		isMarked := hasMarkers && random.IntN(2) == 0
		if isMarked {
			text = deletedMarker
		}
		value, id := bytes.Repeat([]byte(text), 1+random.IntN(1<<random.IntN(11))), random.Int64N(2000)<<40
		digest := sha256.Sum256(value)
		if _, err := tx.Exec(`REPLACE INTO `+table+` VALUES (?, ?, ?, ?)`, id, isMarked, value, digest[:]); err != nil {
			t.Error(err)
		}
	}
	if err := tx.Commit(); err != nil {
		t.Error(err)
	}
}

func TestScrubOverwritesOnlyDeletedValuesDuringWrites(t *testing.T) {
	path, random := filepath.Join(t.TempDir(), "inbox.db"), rand.New(rand.NewPCG(1, 2))
	store := inboxtest.Must(sqlite.Open(t.Context(), path))
	defer store.Close()
	db := store.DB()
	const columns = ` (id INTEGER PRIMARY KEY, is_marked INTEGER, value BLOB, digest BLOB)`
	inboxtest.Must(db.Exec(`CREATE TABLE with_rowid` + columns + `; CREATE TABLE without_rowid` + columns + ` WITHOUT ROWID`))
	writeRandomRows(t, db, random, 5000, true)
	inboxtest.Must(db.Exec(`DELETE FROM with_rowid WHERE is_marked; DELETE FROM without_rowid WHERE is_marked`))
	writeRandomRows(t, db, random, 200, false)
	inboxtest.Must(db.Exec(`PRAGMA wal_checkpoint(TRUNCATE)`))
	if countMarkers(path) == 0 {
		t.Fatal("expected deleted values in the file before Scrub")
	}

	var writer sync.WaitGroup
	writer.Go(func() {
		for range 100 {
			writeRandomRows(t, db, random, 5, false)
		}
	})
	err := store.Scrub(t.Context())
	if writer.Wait(); err != nil {
		t.Fatal(err)
	}
	var integrity string
	if err := db.QueryRow(`PRAGMA integrity_check`).Scan(&integrity); err != nil || integrity != "ok" {
		t.Fatalf("integrity_check: %s, %v", integrity, err)
	}
	rows, rowCount := inboxtest.Must(db.Query(`SELECT value, digest FROM with_rowid UNION ALL SELECT value, digest FROM without_rowid`)), 0
	defer rows.Close()
	for ; rows.Next(); rowCount++ {
		var value, digest []byte
		if err := rows.Scan(&value, &digest); err != nil || sha256.Sum256(value) != [sha256.Size]byte(digest) {
			t.Fatalf("row %d was changed: %v", rowCount, err)
		}
	}
	if rows.Err() != nil || rowCount < 1000 {
		t.Errorf("read %d rows (%v), expected at least 1000", rowCount, rows.Err())
	}
	if count := countMarkers(path); count != 0 {
		t.Errorf("the files contain %d deleted values, expected none", count)
	}
}

// A row that is inserted meanwhile takes free pages for its overflow, and then a leaf beyond the file's former end.
func TestScrubCompletesWhileTheFileGrows(t *testing.T) {
	store := inboxtest.Must(sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "inbox.db")))
	defer store.Close()
	db := store.DB()
	inboxtest.Must(db.Exec(`CREATE TABLE growing (value BLOB); INSERT INTO growing VALUES (randomblob(4000));
		CREATE TABLE emptied (value BLOB); INSERT INTO emptied VALUES (randomblob(100000)); DELETE FROM emptied`))
	inboxtest.RequireNoError(t, sqlite.ScrubAroundWrite(t.Context(), store, func() {
		inboxtest.Must(db.Exec(`INSERT INTO growing VALUES (randomblob(100000))`))
	}))
}

// With a large page size, page 1 is a leaf, and a long CREATE statement in it has an overflow chain.
func TestScrubCompletesWithSchemaOverflowFromFirstPage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "inbox.db")
	db := inboxtest.Must(sql.Open("sqlite", path))
	inboxtest.Must(db.Exec(`PRAGMA page_size = 16384; CREATE TABLE wide (value TEXT DEFAULT '` + strings.Repeat("x", 17000) + `')`))
	inboxtest.RequireNoError(t, db.Close())
	store := inboxtest.Must(sqlite.Open(t.Context(), path))
	defer store.Close()
	inboxtest.RequireNoError(t, store.Scrub(t.Context()))
	var integrity string
	if err := store.DB().QueryRow(`PRAGMA integrity_check`).Scan(&integrity); err != nil || integrity != "ok" {
		t.Fatalf("integrity_check: %s, %v", integrity, err)
	}
}
