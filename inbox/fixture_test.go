package inbox_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/logtest"
	"github.com/go-hookwell/hookwell/sqlite"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	errDisk    = errors.New("disk I/O error")
	errHandler = errors.New("the handler failed")
)

// fixture adds a SQLite file and fault injection to the shared fixture. Only T, Source
// and Logs are set before openInbox.
type fixture struct {
	*inboxtest.Fixture
	db    *sqlite.Store
	store *faultyStore
}

// runInBubble runs test in a synctest bubble, where sleeping takes no real time.
func runInBubble(t *testing.T, test func(*testing.T, *fixture)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, newFixture(t)) })
}

// newFixture is called directly by tests that use sockets, which a bubble cannot wait on.
func newFixture(t *testing.T) *fixture {
	t.Helper()
	db, err := sqlite.Open(t.Context(), filepath.Join(t.TempDir(), "hooks.db"))
	inboxtest.RequireNoError(t, err)
	t.Cleanup(func() { inboxtest.RequireNoError(t, db.Close()) })
	f := &fixture{Fixture: &inboxtest.Fixture{T: t, Logs: new(logtest.Buffer)}, db: db}
	f.Source = f.newSource(hookwell.SourceConfig{})
	return f
}

func (f *fixture) newSource(c hookwell.SourceConfig) *hookwell.Source {
	c.Name, c.Scheme, c.Logger = cmp.Or(c.Name, inboxtest.DefaultSource), cmp.Or(c.Scheme, "standard"), f.Logs.Logger()
	return hookwelltest.NewSource(f.T, c)
}

// openInbox creates the inbox, on a new faultyStore.
func (f *fixture) openInbox(c inbox.Config, destinations ...inbox.Destination) {
	f.T.Helper()
	f.store = &faultyStore{Store: f.db}
	c.Store, c.Logger, c.Destinations = f.store, f.Logs.Logger(), destinations
	c.Sources = append([]*hookwell.Source{f.Source}, c.Sources...)
	if c.Clock == nil {
		c.Clock = inboxtest.SystemClock{}
	}
	f.Fixture = f.NewPeer(c) // Unlike inboxtest.New, it keeps f.Logs.
}

// newPeer returns another instance on the same database, without the faults of f.store.
func (f *fixture) newPeer(c inbox.Config, destinations ...inbox.Destination) *fixture {
	peer := *f
	peer.openInbox(c, destinations...)
	return &peer
}

func (f *fixture) reconfigureDestinations(destinations ...inbox.Destination) error {
	return f.Reconfigure([]*hookwell.Source{f.Source}, f.WithDefaults(destinations...), inbox.Retention{})
}

// startWorker returns once the worker is idle.
func (f *fixture) startWorker() (stop func() error) {
	defer synctest.Wait()
	return f.StartWorker()
}

// advanceTime advances the bubble's clock, and waits until all goroutines are blocked.
func advanceTime(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (f *fixture) postEvent(e hookwell.Event) (status int) {
	return inboxtest.Serve(f, f.NewRequest(e)).Code
}

// sendIDs posts a sample event with each ID, and requires status 204.
func (f *fixture) sendIDs(ids ...string) {
	f.T.Helper()
	for _, id := range ids {
		inboxtest.RequireEqual(f.T, "status of "+id, f.postEvent(hookwell.Event{ID: id}), http.StatusNoContent)
	}
}

// postAsync posts e on a new goroutine, and returns once the request has finished or is blocked.
func (f *fixture) postAsync(e hookwell.Event) <-chan int {
	status := make(chan int, 1)
	go func() { status <- f.postEvent(e) }()
	synctest.Wait()
	return status
}

// queryColumn returns the only column of query, in which "@" expands to the table prefix.
func (f *fixture) queryColumn(query string) (values []string) {
	f.T.Helper()
	rows, err := f.db.DB().QueryContext(f.T.Context(), strings.ReplaceAll(query, "@", "hookwell_"))
	inboxtest.RequireNoError(f.T, err)
	defer rows.Close()
	for rows.Next() {
		var value string
		inboxtest.RequireNoError(f.T, rows.Scan(&value))
		values = append(values, value)
	}
	inboxtest.RequireNoError(f.T, rows.Err())
	return values
}

func (f *fixture) listCounterTotals() []string {
	return f.queryColumn(`SELECT kind || ' ' || name || ' ' || detail || ' ' || count FROM @tallies WHERE span = 0 ORDER BY 1`)
}

// requireStoredIDs checks the provider IDs of all events, oldest first.
func (f *fixture) requireStoredIDs(expected ...string) {
	f.T.Helper()
	inboxtest.RequireEqual(f.T, "stored events", f.queryColumn(`SELECT provider_id FROM @events ORDER BY id`), expected)
}

// requireStates checks the states of all deliveries, by event and then destination.
func (f *fixture) requireStates(expected ...driver.State) {
	f.T.Helper()
	actual := f.queryColumn(`SELECT state FROM @deliveries ORDER BY event, destination`)
	inboxtest.RequireEqual(f.T, "states", fmt.Sprint(actual), fmt.Sprint(expected))
}

// requireAttemptErrors checks that each attempt's error contains its substring. An empty one requires a success.
func (f *fixture) requireAttemptErrors(substrings ...string) {
	f.T.Helper()
	actual := f.queryColumn(`SELECT error FROM @attempts ORDER BY event, destination, number`)
	if !slices.EqualFunc(actual, substrings, func(message, substring string) bool {
		return strings.Contains(message, substring) && (substring != "" || message == "")
	}) {
		f.T.Fatalf("got attempt errors %q, expected %q", actual, substrings)
	}
}

// attemptRecorder adds assertions to the shared recorder.
type attemptRecorder struct{ inboxtest.Recorder }

// requireAttempts checks all calls, each formatted as "ID#attempt".
func (r *attemptRecorder) requireAttempts(t testing.TB, expected ...string) {
	t.Helper()
	var actual []string
	for _, call := range r.Calls() {
		actual = append(actual, fmt.Sprint(call.ID, "#", call.Attempt))
	}
	inboxtest.RequireEqual(t, "attempts", actual, expected)
}

// requireGap checks the time between the call at index and the next one.
func (r *attemptRecorder) requireGap(t testing.TB, index int, minGap, maxGap time.Duration) {
	t.Helper()
	calls := r.Calls()
	if gap := calls[index+1].StartedAt.Sub(calls[index].StartedAt); gap < minGap || gap > maxGap {
		t.Fatalf("the gap after call %d is %s, expected %s to %s", index, gap, minGap, maxGap)
	}
}

// newSlowHandler returns a handler that succeeds after d, unless it is cancelled.
func newSlowHandler(d time.Duration) inbox.Handler {
	return func(ctx context.Context, _ inbox.Event) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// onFirstAttempt returns a handler that calls first on attempt 1, and then succeeds.
func onFirstAttempt(first inbox.Handler) inbox.Handler {
	return func(ctx context.Context, e inbox.Event) error {
		if e.Attempt > 1 {
			return nil
		}
		return first(ctx, e)
	}
}

func generateIDs(count int) (ids []string) {
	for i := range count {
		ids = append(ids, strconv.Itoa(i))
	}
	return ids
}
