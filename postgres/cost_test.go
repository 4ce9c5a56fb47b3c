package postgres_test

import (
	"crypto/rand"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
	"github.com/go-hookwell/hookwell/postgres"
)

func TestRoundTrips(t *testing.T) {
	forEachConnectionMode(t, func(t *testing.T, newURL func(*testing.T) string) {
		proxy := newTCPProxy(t, newURL(t))
		store := openStore(t, proxy.url)
		claims := completeAndClaim(t, store, nil, 1) // The queue's connection is now the latest.
		for _, c := range []struct {
			name     string
			expected int64
			run      func()
		}{
			{"a single event", 1, func() { appendRecords(t, store, newRecords(1, 0)) }},
			{"a batch", 1, func() { appendRecords(t, store, newRecords(20, 0)) }},
			{"a batch with ordering keys", 2, func() { appendRecords(t, store, newRecords(20, 5)) }},
			{"results and claims", 2, func() { claims = completeAndClaim(t, store, claims, 100) }},
		} {
			c.run() // Statements are prepared on first use.
			c.run()
			inboxtest.RequireEqual(t, "round trips for "+c.name, proxy.countRoundTrips(c.run), c.expected)
		}
	})
}

// runQueueStatements runs each of the queue's statements.
func runQueueStatements(t *testing.T, store *postgres.Store) {
	debounced, duplicate := newRecords(2, 1), newRecords(1, 0)
	for i := range debounced {
		debounced[i].Deliveries[0].OrderingKeyHash, debounced[i].Deliveries[0].Debounce, debounced[i].Deliveries[0].DebounceLimit = -1, time.Hour, time.Hour
	}
	appendRecords(t, store, duplicate)
	duplicate[0].Keys = append(duplicate[0].Keys, newRecords(1, 0)[0].Keys...)
	for _, records := range [][]driver.Record{newRecords(4, 2), newRecords(4, 0), debounced, duplicate} {
		appendRecords(t, store, records)
	}
	for claims := completeAndClaim(t, store, nil, 2); len(claims) > 0; claims = completeAndClaim(t, store, claims, 2) {
		request := newWorkRequest(0)
		request.Renew, request.ClaimRequests[0].Sweep = []driver.Lease{claims[0].Lease}, true
		_, err := store.Work(t.Context(), request)
		inboxtest.RequireNoError(t, err)
	}
	_, err := store.ListDueDestinations(t.Context(), time.Time{}, driver.ClockLimits{})
	inboxtest.RequireNoError(t, err)
}

func TestCachedPlansDoNotScanHistory(t *testing.T) {
	t.Parallel()
	for name, analyze := range map[string]string{"New": `SELECT`, "Vacuumed": `VACUUM ANALYZE hookwell_deliveries, hookwell_events, hookwell_keys`} {
		t.Run(name, func(t *testing.T) {
			url, application := pgtest.URL(t), rand.Text()
			store := openStore(t, pgtest.WithParameter(t, url, "application_name", application))
			pgtest.Exec(t, url, `ALTER TABLE hookwell_deliveries SET (autovacuum_enabled = off)`)
			pgtest.Exec(t, url, analyze)
			runQueueStatements(t, store)

			// A session reports its read statistics when it ends.
			pagesRead := func(application string) int {
				inboxtest.WaitUntil(t, "the sessions end", func() bool {
					return pgtest.QueryValue[bool](t, url, `SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = $1)`, application)
				})
				return pgtest.QueryValue[int](t, url, `
					SELECT sum(heap_blks_hit + heap_blks_read + idx_blks_hit + idx_blks_read) FROM pg_statio_user_tables WHERE schemaname = current_schema()`)
			}
			filler := pgtest.WithParameter(t, url, "application_name", application+"-filler")
			addHistory(t, filler, 100_000, 50_000)
			pgtest.Exec(t, filler, `
				UPDATE hookwell_deliveries SET lane = event, position = 0 WHERE event BETWEEN 100001 AND 150000;
				INSERT INTO hookwell_keys SELECT int8send(n), n, false FROM generate_series(1::bigint, 50000) n;
				INSERT INTO hookwell_events SELECT n, '', '', '', '' FROM generate_series(1, 50000) n`)
			before := pagesRead(application + "-filler")
			runQueueStatements(t, store)
			inboxtest.RequireNoError(t, store.Close())
			if pages := pagesRead(application) - before; pages < 100 || pages > 2000 {
				t.Fatalf("a dozen events took %d page reads", pages)
			}
		})
	}
}

func TestClaimRespectsMaxWithStaleStatistics(t *testing.T) {
	forEachConnectionMode(t, func(t *testing.T, newURL func(*testing.T) string) {
		url := newURL(t)
		store := openStore(t, url)
		appendRecords(t, store, newRecords(1, 0))
		pgtest.Exec(t, pgtest.DirectURL(t, url), `ANALYZE hookwell_deliveries`)
		appendRecords(t, store, newRecords(200, 0))
		inboxtest.RequireEqual(t, "claims", len(completeAndClaim(t, store, nil, 5)), 5)
		inboxtest.RequireEqual(t, "running", countRows(t, url, "deliveries WHERE state = {running}"), 5)
	})
}

func TestSweepFindsDeliveriesBelowCursor(t *testing.T) {
	store := openStore(t, pgtest.URL(t))
	completeAndClaim(t, store, nil, 1)
	late, err := store.Append(t.Context(), time.Now().Add(-time.Hour), newRecords(2, 0))
	inboxtest.RequireNoError(t, err)
	request := newWorkRequest(1)
	request.ClaimRequests[0].Sweep = true
	got, err := store.Work(t.Context(), request)
	inboxtest.RequireNoError(t, err)
	inboxtest.RequireEqual(t, "the sweep's claim", got.ClaimResults[0].Claims[0].Lease.Event, late[0].ID)
	inboxtest.RequireEqual(t, "the next claim", completeAndClaim(t, store, nil, 1)[0].Lease.Event, late[1].ID)
}
