package postgres_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
	"github.com/go-hookwell/hookwell/postgres"
)

// strictStore fails the test on errors that an inbox would hide by retrying.
type strictStore struct {
	*postgres.Store
	t *testing.T
}

func (s strictStore) reportError(err error) error {
	if err != nil && s.t.Context().Err() == nil {
		s.t.Error(err)
	}
	return err
}

func (s strictStore) Append(ctx context.Context, now time.Time, records []driver.Record) ([]driver.AppendResult, error) {
	stored, err := s.Store.Append(ctx, now, records)
	return stored, s.reportError(err)
}

func (s strictStore) Work(ctx context.Context, request driver.WorkRequest) (driver.WorkResponse, error) {
	got, err := s.Store.Work(ctx, request)
	return got, s.reportError(err)
}

func TestInstancesDeliverDuplicatesOnce(t *testing.T) {
	const events = 240
	forEachConnectionMode(t, func(t *testing.T, newURL func(*testing.T) string) {
		url := newURL(t)
		var plain, ordered callCounter
		var instances []instance
		for range 3 {
			instances = append(instances, startInstance(t, inbox.Config{
				Store: strictStore{openStore(t, url), t}, CommitTimeout: time.Minute,
				Destinations: []inbox.Destination{
					{Handler: plain.handle},
					{Name: "ordered", Handler: ordered.handle, OrderBy: func(e inbox.Event) (string, error) { return e.ID[len(e.ID)-1:], nil }},
				},
			}))
		}
		runConcurrently(24, func(sender int) {
			for id := sender; id < events; id += 24 {
				runConcurrently(3, func(i int) { instances[i].sendExpectingSuccess(strconv.Itoa(id)) })
			}
		})
		runConcurrently(50, func(i int) { instances[i%2].sendExpectingSuccess("fifty-at-once") })

		inboxtest.WaitUntil(t, "all deliveries end", func() bool { return countRows(t, url, "deliveries WHERE state <> {done}") == 0 })
		inboxtest.RequireEqual(t, "events", countRows(t, url, "events"), events+1)
		inboxtest.RequireEqual(t, "deliveries", countRows(t, url, "deliveries"), 2*(events+1))
		for _, calls := range []*callCounter{&plain, &ordered} {
			ids, callCount := calls.getTotals()
			inboxtest.RequireEqual(t, "events handled, and calls", [2]int{ids, callCount}, [2]int{events + 1, events + 1})
		}
	})
}

func TestOverlappingBatchesDoNotDeadlock(t *testing.T) {
	url := pgtest.URL(t)
	stores := []*postgres.Store{openStore(t, url), openStore(t, url), openStore(t, url)}
	const rounds, size = 15, 40
	for range rounds {
		records := newRecords(size, 20)
		for i := range records {
			records[i].Deliveries[0].Debounce = time.Duration(records[i].Deliveries[0].OrderingKeyHash % 2)
		}
		var newEventCount atomic.Int64
		runConcurrently(len(stores), func(i int) {
			shuffled := slices.Clone(records)
			rand.Shuffle(size, func(a, b int) { shuffled[a], shuffled[b] = shuffled[b], shuffled[a] })
			for j := range shuffled {
				shuffled[j].Keys = append(newRecords(1, 0)[0].Keys, shuffled[j].Keys...)
			}
			stored, _ := strictStore{stores[i], t}.Append(t.Context(), time.Time{}, shuffled)
			newEventCount.Add(int64(len(slices.DeleteFunc(stored, func(s driver.AppendResult) bool { return s.Duplicate }))))
		})
		inboxtest.RequireEqual(t, "new events", newEventCount.Load(), size)
	}
	inboxtest.RequireEqual(t, "keys, excluding those of duplicates", countRows(t, url, "keys"), 2*rounds*size)
}

func TestConcurrentDiscardAndWorkSucceed(t *testing.T) {
	url := pgtest.URL(t)
	store := openStore(t, url)
	for range 20 {
		var ids []driver.EventID
		for _, s := range appendRecords(t, store, newRecords(100, 0)) {
			ids = append(ids, s.ID)
		}
		request := newWorkRequest(0)
		for i, c := range completeAndClaim(t, store, nil, 100) {
			if i < 50 {
				request.Renew = append(request.Renew, c.Lease)
			} else {
				request.Results = append(request.Results, newDoneResult(c))
			}
		}
		var errs [2]error
		runConcurrently(2, func(i int) {
			if i == 0 {
				_, errs[i] = store.Work(t.Context(), request)
			} else {
				_, errs[i] = store.Discard(t.Context(), time.Time{}, driver.Selection{Events: ids})
			}
		})
		inboxtest.RequireNoError(t, errors.Join(errs[:]...))
	}
}

func TestFailedCommitAcknowledgesNoDuplicate(t *testing.T) {
	forEachConnectionMode(t, func(t *testing.T, newURL func(*testing.T) string) {
		url := newURL(t)
		instances := []instance{startInstance(t, inbox.Config{Store: openStore(t, url)}), startInstance(t, inbox.Config{Store: openStore(t, url)})}
		pgtest.Exec(t, pgtest.DirectURL(t, url), `
			CREATE FUNCTION reject() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''rejected at commit''; END';
			CREATE CONSTRAINT TRIGGER reject AFTER INSERT ON hookwell_events INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION reject()`)
		runConcurrently(10, func(i int) {
			if status := instances[i%2].send("one"); status != http.StatusServiceUnavailable {
				t.Errorf("a request got status %d", status)
			}
		})
		inboxtest.RequireEqual(t, "keys", countRows(t, url, "keys"), 0)
		pgtest.Exec(t, pgtest.DirectURL(t, url), `DROP TRIGGER reject ON hookwell_events`)
		instances[0].sendExpectingSuccess("one")
		inboxtest.RequireEqual(t, "events", countRows(t, url, "events"), 1)
	})
}

func TestWorkerIgnoresUnknownDestinations(t *testing.T) {
	url := pgtest.URL(t)
	var calls callCounter
	startInstance(t, inbox.Config{Store: openStore(t, url), Destinations: []inbox.Destination{{Handler: calls.handle}}})
	newer := startInstance(t, inbox.Config{Store: openStore(t, url), ReceiveOnly: true,
		Destinations: []inbox.Destination{{Handler: calls.handle}, {Name: "added", Handler: calls.handle}}})
	newer.sendExpectingSuccess("one")
	inboxtest.WaitUntil(t, "the known delivery is done", func() bool { return countRows(t, url, "deliveries WHERE state = {done}") == 1 })
	inboxtest.RequireEqual(t, "unclaimed deliveries", countRows(t, url, "deliveries WHERE destination = 'added' AND state = {ready} AND attempts = 0"), 1)
}

func TestPartitionedWorkerLosesLease(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	proxy, started, cancelled := newTCPProxy(t, url), make(chan struct{}), make(chan error, 1)
	a := startInstance(t, inbox.Config{Store: openStore(t, proxy.url), Lease: time.Second, Destinations: []inbox.Destination{{
		Handler: func(ctx context.Context, e inbox.Event) error {
			if e.ID == "slow" && e.Attempt == 1 {
				close(started)
				<-ctx.Done()
				cancelled <- context.Cause(ctx)
				return inbox.Permanent(errors.New("too late"))
			}
			return nil
		},
	}}})
	a.sendExpectingSuccess("slow")
	<-started
	resume := proxy.stall()
	defer resume()
	startInstance(t, inbox.Config{Store: openStore(t, url), Destinations: []inbox.Destination{{Handler: new(callCounter).handle}}})
	inboxtest.WaitUntil(t, "the other worker completes the delivery", func() bool { return countRows(t, url, "deliveries WHERE state = {done}") == 1 })
	inboxtest.RequireEqual(t, "cancellation cause", <-cancelled, driver.ErrLeaseLost)

	resume()
	inboxtest.WaitUntil(t, "the first worker reconnects", func() bool { return a.send("later") == http.StatusNoContent })
	inboxtest.WaitUntil(t, "both deliveries are done", func() bool { return countRows(t, url, "deliveries WHERE state = {done}") == 2 })
	inboxtest.RequireEqual(t, "late results in the history", countRows(t, url, "attempts WHERE error LIKE '%too late%'"), 0)
}

func TestPauseInWorkReleasesLocks(t *testing.T) {
	t.Parallel()
	forEachConnectionMode(t, func(t *testing.T, newURL func(*testing.T) string) {
		t.Parallel()
		url := newURL(t)
		paused, other := openStore(t, url), openStore(t, url)
		appendRecords(t, paused, newRecords(2, 1))
		request := newWorkRequest(1)
		request.Renew = []driver.Lease{completeAndClaim(t, paused, nil, 1)[0].Lease}
		request.ClaimRequests[0].ClaimLimit = func(*driver.DestinationState, []driver.Claim) int {
			// These wait for the locks of the ordering key and the destination.
			appendRecords(t, other, newRecords(1, 1))
			completeAndClaim(t, other, nil, 1)
			return 0
		}
		if _, err := paused.Work(t.Context(), request); err == nil {
			t.Fatal("Work committed after it had lost its locks")
		}
	})
}

func TestPauseInLargePipelineReleasesLocks(t *testing.T) {
	t.Parallel()
	forEachConnectionMode(t, func(t *testing.T, newURL func(*testing.T) string) {
		t.Parallel()
		url := newURL(t)
		proxy := newTCPProxy(t, url)
		name := strconv.Itoa(rand.Int())
		paused, other := openStore(t, pgtest.WithParameter(t, proxy.url, "application_name", name)), openStore(t, url)
		appendRecords(t, other, append(newRecords(1, 1), newRecords(99, 0)...))
		request := newWorkRequest(0)
		for _, c := range completeAndClaim(t, paused, nil, 100) {
			r := newDoneResult(c)
			r.Attempt.Output = strings.Repeat("x", 4096)
			request.Results = append(request.Results, r)
		}
		var (
			sent  atomic.Int64
			pause sync.Once
		)
		proxy.onTraffic.Store(new(func(bytes int) {
			if sent.Add(int64(bytes)) < 200<<10 {
				return
			}
			pause.Do(func() {
				inboxtest.WaitUntil(t, "the ordering key is locked", func() bool {
					return pgtest.QueryValue[bool](t, pgtest.DirectURL(t, url), `SELECT EXISTS (SELECT FROM pg_locks JOIN pg_stat_activity USING (pid)
						WHERE locktype = 'advisory' AND wait_event = 'ClientRead' AND application_name = $1)`, name)
				})
				ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
				defer cancel()
				if _, err := other.Append(ctx, time.Time{}, newRecords(1, 1)); err != nil {
					t.Errorf("intake for the same ordering key: %v", err)
				}
			})
		}))
		if _, err := paused.Work(t.Context(), request); err == nil {
			t.Fatal("Work kept its locks through the pause")
		}
		_, err := paused.Work(t.Context(), request)
		inboxtest.RequireNoError(t, err)
		inboxtest.RequireEqual(t, "deliveries done", countRows(t, url, "deliveries WHERE state = {done}"), 100)
	})
}
