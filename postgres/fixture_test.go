package postgres_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
	"github.com/go-hookwell/hookwell/postgres"
)

const testDestination = "billing"

// newRecords returns new events of about the size of a compressed 2 KiB request, with orderingKeyCount distinct ordering keys.
func newRecords(n int, orderingKeyCount int64) []driver.Record {
	records := make([]driver.Record, n)
	for i := range records {
		r := driver.Record{
			Keys:       make([]driver.Key, 1),
			Event:      &driver.Event{Source: "payments", Type: "invoice.paid", ProviderID: rand.Text(), Payload: make([]byte, 950)},
			Deliveries: []driver.NewDelivery{{Destination: testDestination, State: driver.Ready, Nonce: 1 << 61}},
		}
		rand.Read(r.Keys[0].Hash[:])
		if orderingKeyCount > 0 {
			r.Deliveries[0].OrderingKeyHash = 1 + mathrand.Int64N(orderingKeyCount)
		}
		records[i] = r
	}
	return records
}

func appendRecords(t testing.TB, store *postgres.Store, records []driver.Record) []driver.AppendResult {
	t.Helper()
	stored, err := store.Append(t.Context(), time.Time{}, records)
	inboxtest.RequireNoError(t, err)
	return stored
}

// newWorkRequest returns a request that claims up to maxClaims deliveries of testDestination.
func newWorkRequest(maxClaims int) driver.WorkRequest {
	return driver.WorkRequest{Token: 1 + mathrand.Int64N(1<<62), Lease: time.Minute, ClaimRequests: []driver.ClaimRequest{{
		Destination: testDestination, Max: maxClaims, MaxDelay: 6 * time.Hour, ClaimLimit: func(_ *driver.DestinationState, candidates []driver.Claim) int { return len(candidates) },
	}}}
}

// completeAndClaim records the claims in done as Done, and returns up to maxClaims new ones.
func completeAndClaim(t testing.TB, store *postgres.Store, done []driver.Claim, maxClaims int) []driver.Claim {
	t.Helper()
	request := newWorkRequest(maxClaims)
	for _, c := range done {
		request.Results = append(request.Results, newDoneResult(c))
	}
	got, err := store.Work(t.Context(), request)
	inboxtest.RequireNoError(t, err)
	return got.ClaimResults[0].Claims
}

func newDoneResult(c driver.Claim) driver.Result {
	return driver.Result{Lease: c.Lease, State: driver.Done, Attempt: &driver.Attempt{Number: c.Attempt, At: time.Now()}}
}

// addHistory adds deliveries that are done, and others that are due in an hour.
func addHistory(t testing.TB, url string, done, future int) {
	pgtest.Exec(t, url, sqlstore.ExpandStates(fmt.Sprintf(`
		INSERT INTO hookwell_deliveries (event, destination, nonce, state, due)
		SELECT n, 'billing', 0, CASE WHEN n <= %d THEN {done} ELSE {waiting} END, CASE WHEN n <= %[1]d THEN 0 ELSE %d END FROM generate_series(1, %d) n`,
		done, time.Now().Add(time.Hour).UnixMicro(), done+future)))
}

// countRows counts rows on the shared server, as in countRows(t, url, "keys WHERE weak").
func countRows(t testing.TB, url, from string) int {
	t.Helper()
	return pgtest.QueryValue[int](t, pgtest.DirectURL(t, url), `SELECT count(*) FROM hookwell_`+sqlstore.ExpandStates(from))
}

// instance is a running inbox with one source.
type instance struct {
	t        *testing.T
	inbox    *inbox.Inbox
	source   *hookwell.Source
	logLines *lineCounter
}

// startInstance runs an inbox until the test ends. Its destinations default to testDestination.
func startInstance(t *testing.T, config inbox.Config) instance {
	t.Helper()
	i := instance{t: t, source: hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "standard"}), logLines: &lineCounter{}}
	config.Sources = []*hookwell.Source{i.source}
	config.Logger = slog.New(slog.NewTextHandler(i.logLines, &slog.HandlerOptions{Level: slog.LevelWarn}))
	for j := range config.Destinations {
		d := &config.Destinations[j]
		d.Name, d.Source = cmp.Or(d.Name, testDestination), i.source.Name()
	}
	var err error
	i.inbox, err = inbox.New(config)
	inboxtest.RequireNoError(t, err)
	var running sync.WaitGroup
	running.Go(func() { _ = i.inbox.Run(t.Context()) }) // Some tests prevent a graceful shutdown.
	t.Cleanup(running.Wait)
	return i
}

func (i instance) send(id string) (status int) {
	w := httptest.NewRecorder()
	i.inbox.Handler(i.source).ServeHTTP(w, hookwelltest.Request(i.t, i.source, "/", hookwell.Event{ID: id}))
	return w.Code
}

func (i instance) sendExpectingSuccess(id string) {
	if status := i.send(id); status != http.StatusNoContent {
		i.t.Errorf("event %s got status %d", id, status)
	}
}

type lineCounter struct{ atomic.Int64 }

func (c *lineCounter) Write(line []byte) (int, error) {
	c.Add(1)
	return len(line), nil
}

// callCounter counts handler calls by the provider's event ID.
type callCounter struct {
	mu   sync.Mutex
	byID map[string]int
}

func (c *callCounter) add(id string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byID == nil {
		c.byID = map[string]int{}
	}
	c.byID[id]++
}

func (c *callCounter) handle(_ context.Context, e inbox.Event) error {
	c.add(e.ID)
	return nil
}

// getTotals returns the number of distinct IDs, and the number of calls.
func (c *callCounter) getTotals() (ids, callCount int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range c.byID {
		callCount += n
	}
	return len(c.byID), callCount
}

func runConcurrently(n int, fn func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { fn(i) })
	}
	wg.Wait()
}
