package sqlite_test

import (
	"database/sql"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func TestWALShrinksAfterLongRead(t *testing.T) {
	t.Parallel()
	path := newTempPath(t)
	store := openStore(t, path)
	getWALSize := func() int64 {
		info, err := os.Stat(path + "-wal")
		inboxtest.RequireNoError(t, err)
		return info.Size()
	}
	reader, err := store.DB().BeginTx(t.Context(), &sql.TxOptions{ReadOnly: true})
	inboxtest.RequireNoError(t, err)
	inboxtest.RequireNoError(t, reader.QueryRow(`SELECT count(*) FROM hookwell_events`).Scan(new(int)))
	for i := range 28 {
		large := newRecords(fmt.Sprint(i))
		large[0].Event.Payload = make([]byte, 1<<20)
		_, err := store.Append(t.Context(), time.Time{}, large)
		inboxtest.RequireNoError(t, err)
	}
	peakSize := getWALSize()
	inboxtest.RequireNoError(t, reader.Rollback())
	for i := range 3 {
		appendEvents(t, store, fmt.Sprint("after ", i))
	}
	if size := getWALSize(); peakSize < 28<<20 || size > peakSize/2 {
		t.Errorf("the WAL grew to %d bytes, and is now %d", peakSize, size)
	}
}

func TestRecoversFromFullDisk(t *testing.T) {
	store := openStore(t, newTempPath(t))
	setMaxPages := func(pages int) {
		_, err := store.QueryPragma(t.Context(), fmt.Sprint("max_page_count = ", pages))
		inboxtest.RequireNoError(t, err)
	}
	setMaxPages(1) // SQLite raises this to the current size.
	batch := generateNames("", 20)
	for range 2 {
		if _, err := store.Append(t.Context(), time.Time{}, newRecords(batch...)); err == nil || !strings.Contains(err.Error(), "full") {
			t.Fatalf("on a full disk, Append returned %v", err)
		}
	}
	setMaxPages(1 << 20)
	for i, result := range appendEvents(t, store, batch...) {
		if result.Duplicate {
			t.Errorf("the failed commit left the key of event %d", i)
		}
	}
}

func generateNames(prefix string, n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint(prefix, "/", i))
	}
	return names
}

func TestRetentionBoundsFileSize(t *testing.T) {
	t.Parallel()
	store, ctx := openStore(t, newTempPath(t)), t.Context()
	var pages []int
	for hour := range 16 {
		now := time.Date(2031, 1, 1, hour, 0, 0, 0, time.UTC)
		_, err := store.Append(ctx, now, newRecords(generateNames(now.String(), 50)...))
		inboxtest.RequireNoError(t, err)
		inboxtest.RequireNoError(t, completeAll(ctx, store, now))
		bound := driver.EventIDAt(now.Add(-2 * time.Hour))
		_, err = store.PruneEvents(ctx, 0, map[driver.State]driver.EventID{driver.Done: bound}, 1000)
		inboxtest.RequireNoError(t, err)
		_, err = store.PruneKeys(ctx, nil, bound, 1000)
		inboxtest.RequireNoError(t, err)
		n, err := store.QueryPragma(ctx, "page_count")
		inboxtest.RequireNoError(t, err)
		pages = append(pages, n)
	}
	if pages[15] > pages[5]+pages[5]/20 || countRows(t, store, "attempts") != 150 {
		t.Errorf("pages by the hour: %v, with %d attempts", pages, countRows(t, store, "attempts"))
	}
}

// A statement that reads only an index's ends, or one row of it, costs the same with any history.
func TestWritePlansAvoidScansAndSorts(t *testing.T) {
	store := openStore(t, newTempPath(t))
	batch := newRecords("plain", "ordered", "debounced")
	batch[1].Deliveries[0].OrderingKeyHash = 1
	batch[2].Deliveries[0].OrderingKeyHash, batch[2].Deliveries[0].Debounce = 2, time.Second
	_, err := store.Append(t.Context(), time.Time{}, batch)
	inboxtest.RequireNoError(t, err)
	inboxtest.RequireNoError(t, completeAll(t.Context(), store, time.Time{}))

	slowPlan := regexp.MustCompile(`^SCAN (hookwell_|e\b)|TEMP B-TREE|\(destination=\?\)`)
	args, checked := make([]any, 64), 0
	for _, statement := range store.ListPreparedStatements() {
		if strings.Contains(statement, "CREATE ") || !strings.Contains(statement, "hookwell_") || strings.Contains(statement, "hookwell_version") {
			continue
		}
		checked++
		rows, err := store.DB().Query(`EXPLAIN QUERY PLAN `+statement, args...)
		inboxtest.RequireNoError(t, err)
		for rows.Next() {
			var step string
			inboxtest.RequireNoError(t, rows.Scan(new(int), new(int), new(int), &step))
			if slowPlan.MatchString(step) {
				t.Errorf("%s\nin %s", step, statement)
			}
		}
		inboxtest.RequireNoError(t, rows.Err())
	}
	if checked < 15 {
		t.Errorf("only %d statements were checked", checked)
	}
}
