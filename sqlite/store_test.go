package sqlite_test

import (
	"context"
	"crypto/sha256"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/inbox/storetest"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/sqlite"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newTempPath(t *testing.T) string { return filepath.Join(t.TempDir(), "hooks.db") }

func openStore(t *testing.T, path string, options ...sqlite.Option) *sqlite.Store {
	t.Helper()
	store, err := sqlite.Open(t.Context(), path, options...)
	inboxtest.RequireNoError(t, err)
	t.Cleanup(func() { inboxtest.RequireNoError(t, store.Close()) })
	return store
}

// newRecords returns a 2 KiB event for each name, which is its key.
func newRecords(names ...string) (records []driver.Record) {
	for _, name := range names {
		sum := sha256.Sum256([]byte(name))
		records = append(records, driver.Record{
			Keys:       []driver.Key{{Hash: [16]byte(sum[:])}},
			Event:      &driver.Event{Source: "shop", ProviderID: name, Payload: make([]byte, 2048)},
			Deliveries: []driver.NewDelivery{{Destination: "app", State: driver.Ready}},
		})
	}
	return records
}

func appendEvents(t *testing.T, store *sqlite.Store, names ...string) []driver.AppendResult {
	t.Helper()
	results, err := store.Append(t.Context(), time.Time{}, newRecords(names...))
	inboxtest.RequireNoError(t, err)
	return results
}

// completeAll claims the Ready deliveries, and records them as Done.
func completeAll(ctx context.Context, store *sqlite.Store, now time.Time) error {
	got, err := store.Work(ctx, driver.WorkRequest{Now: now, Token: 1, Lease: time.Hour, ClaimRequests: []driver.ClaimRequest{{
		Destination: "app", Max: 1000, Sweep: true, MaxDelay: time.Hour, ClaimLimit: func(_ *driver.DestinationState, candidates []driver.Claim) int { return len(candidates) },
	}}})
	if err != nil {
		return err
	}
	request := driver.WorkRequest{Now: now, Token: 2}
	for _, c := range got.ClaimResults[0].Claims {
		request.Results = append(request.Results, driver.Result{Lease: c.Lease, State: driver.Done, Attempt: &driver.Attempt{Number: c.Attempt}})
	}
	_, err = store.Work(ctx, request)
	return err
}

func countRows(t *testing.T, store *sqlite.Store, table string) (n int) {
	t.Helper()
	inboxtest.RequireNoError(t, store.DB().QueryRow(`SELECT count(*) FROM hookwell_`+table).Scan(&n))
	return n
}

func TestStore(t *testing.T) {
	storetest.Run(t, func(t *testing.T) driver.Store { return openStore(t, newTempPath(t)) })
}
