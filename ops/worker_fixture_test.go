package ops_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

var (
	errPermanent  = inbox.Permanent(errors.New("rejected"))
	errRetryAfter = inbox.RetryAfter(time.Hour, errors.New("too many requests"))
)

// workerFixture is a working inbox with the sources shop and bank. Its destinations belong to shop.
type workerFixture struct {
	*inboxtest.Fixture
	sources []*hookwell.Source
	routes  ops.Routes

	mutex sync.Mutex
	// outcomes and calls are by destination. Calls has the provider's IDs.
	outcomes map[string]error
	calls    map[string][]string
}

func newWorkerFixture(t *testing.T, store driver.Store) *workerFixture {
	f := &workerFixture{sources: newSources(t), outcomes: map[string]error{}, calls: map[string][]string{}}
	f.Fixture = inboxtest.New(t, inbox.Config{Store: store, Sources: f.sources, Lease: time.Minute, CommitTimeout: 30 * time.Second})
	f.Ops = ops.New(store, ops.WithClock(f.Clock), ops.WithRoutes(func() ops.Routes { return f.routes }))
	return f
}

func runOnBothStores(t *testing.T, test func(t *testing.T, f *workerFixture)) {
	t.Run("SQLite", func(t *testing.T) { test(t, newWorkerFixture(t, newMemoryStore(t))) })
	t.Run("PostgreSQL", func(t *testing.T) { test(t, newWorkerFixture(t, newPostgresStore(t))) })
}

func (f *workerFixture) configureDestinations(destinations ...inbox.Destination) {
	f.routes = ops.Routes{Sources: map[string][]string{"shop": nil, "bank": nil}, Destinations: map[string]string{}}
	for i, d := range destinations {
		destinations[i].Source, destinations[i].Handler, f.routes.Destinations[d.Name] = "shop", f.handleEvent, "shop"
	}
	inboxtest.RequireNoError(f.T, f.Reconfigure(f.sources, destinations, inbox.Retention{}))
}

func (f *workerFixture) handleEvent(_ context.Context, e inbox.Event) error {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	f.calls[e.Destination] = append(f.calls[e.Destination], e.ID)
	return f.outcomes[e.Destination]
}

// receiveEvents stores events of one type, which is also the key for orderByType.
func (f *workerFixture) receiveEvents(eventType string, ids ...string) {
	for _, id := range ids {
		f.Clock.Advance(time.Millisecond)
		inboxtest.Must(f.Receive(f.T.Context(), f.sources[0], hookwell.Event{ID: id, Type: eventType, Body: []byte(`{}`)}))
	}
}

func orderByType(e inbox.Event) (string, error) { return e.Type, nil }

// expectCalls makes every handler succeed, runs what is due, and checks the calls in any order.
func (f *workerFixture) expectCalls(expected map[string][]string) {
	f.T.Helper()
	clear(f.outcomes)
	clear(f.calls)
	f.Drain()
	for _, ids := range f.calls {
		slices.Sort(ids)
	}
	inboxtest.RequireEqual(f.T, "calls", f.calls, expected)
}

func (f *workerFixture) expectStates(id string, expected map[string]ops.State) {
	f.T.Helper()
	inboxtest.RequireEqual(f.T, "delivery states of "+id, inboxtest.Must(f.Ops.Resolve(f.T.Context(), "", id)).Destinations, expected)
}

func (f *workerFixture) replayEvents(filter ops.Filter) ops.Result {
	return inboxtest.Must(f.Ops.Replay(f.T.Context(), filter, ops.Action{}))
}

func (f *workerFixture) countEvents(filter ops.Filter) int {
	return inboxtest.Must(f.Ops.Count(f.T.Context(), filter, 0)).Events
}
