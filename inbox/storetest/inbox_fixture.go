package storetest

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

var errHandler = errors.New("handler failed")

// testCluster is several instances of one inbox that share the suite's store and a clock. The
// embedded Fixture uses the suite's store directly.
type testCluster struct {
	*inboxtest.Fixture
	s         *suite
	instances []*inboxtest.Fixture
}

// newInboxConfig returns the configuration of an inbox on the suite's store, with one source.
func (s *suite) newInboxConfig(source hookwell.SourceConfig, destinations []inbox.Destination) inbox.Config {
	s.t.Helper()
	clock, logger := hookwelltest.NewClock(), slog.New(slog.DiscardHandler)
	clock.Set(startTime)
	source.Name, source.Clock, source.Logger = sourceName, clock, logger
	return inbox.Config{
		Store: s.store, Clock: clock, Logger: logger,
		Sources:      []*hookwell.Source{hookwelltest.NewSource(s.t, source)},
		Destinations: setDestinationDefaults(destinations...),
		// These timeouts use real time, and must not expire on a busy machine.
		Lease: time.Minute, CommitTimeout: 30 * time.Second,
	}
}

// newCluster returns three instances on the suite's store.
func (s *suite) newCluster(destinations ...inbox.Destination) *testCluster {
	s.t.Helper()
	f := s.newClusterOnStores(destinations, s.store, s.store)
	f.instances = slices.Insert(f.instances, 0, f.Fixture)
	return f
}

// newClusterOnStores returns an instance for each of stores. The embedded Fixture is not one of them.
func (s *suite) newClusterOnStores(destinations []inbox.Destination, stores ...inbox.Store) *testCluster {
	s.t.Helper()
	config := s.newInboxConfig(hookwell.SourceConfig{Scheme: "standard"}, destinations)
	f := &testCluster{Fixture: inboxtest.New(s.t, config), s: s}
	for _, config.Store = range stores {
		f.instances = append(f.instances, f.NewPeer(config))
	}
	return f
}

// setDestinationDefaults sets the source of each destination, and names it billing if it has no name.
func setDestinationDefaults(destinations ...inbox.Destination) []inbox.Destination {
	for i, d := range destinations {
		destinations[i].Name, destinations[i].Source = cmp.Or(d.Name, billing), sourceName
	}
	return destinations
}

// orderByType uses the event's type as its ordering key.
func orderByType(e inbox.Event) (string, error) { return e.Type, nil }

// postEvents posts events of one type, a millisecond apart.
func (f *testCluster) postEvents(eventType string, ids ...string) {
	f.s.t.Helper()
	for _, id := range ids {
		f.Clock.Advance(time.Millisecond)
		f.Send(hookwell.Event{ID: id, Type: eventType})
	}
}

func newNumericIDs(n int) (ids []string) {
	for i := range n {
		ids = append(ids, strconv.Itoa(i))
	}
	return ids
}

// drainInstance drains instance i. Unlike Fixture.Drain, it returns the error.
func (f *testCluster) drainInstance(ctx context.Context, i int) error {
	return f.instances[i].Inbox.Inbox.Drain(ctx)
}

// drainAll drains all instances concurrently.
func (f *testCluster) drainAll() {
	f.s.t.Helper()
	f.s.runConcurrently(len(f.instances), func(i int) error { return f.drainInstance(f.s.t.Context(), i) })
}

// drainEachSecond drains the first instance now, and again after each of the next seconds.
func (f *testCluster) drainEachSecond(seconds int) {
	f.s.t.Helper()
	f.Drain()
	for range seconds {
		f.Clock.Advance(time.Second)
		f.Drain()
	}
}

// startInstances starts instances, and returns a function that stops them.
func (f *testCluster) startInstances(instances ...*inboxtest.Fixture) (stop func()) {
	var stopFuncs []func() error
	for _, instance := range instances {
		stopFuncs = append(stopFuncs, instance.StartWorker())
	}
	stop = func() { f.s.runConcurrently(len(stopFuncs), func(i int) error { return stopFuncs[i]() }) }
	f.s.t.Cleanup(stop)
	return stop
}

// assertStates checks the state of every event, oldest first.
func (f *testCluster) assertStates(states ...ops.State) {
	f.s.t.Helper()
	var got []ops.State
	for _, e := range f.Events() {
		got = append(got, e.State)
	}
	assertEqual(f.s, "states", got, states)
}

func (f *testCluster) replay(a ops.Action, ids ...string) {
	f.s.t.Helper()
	_, err := f.Ops.Replay(f.s.t.Context(), ops.Filter{IDs: ids}, a)
	f.s.requireNoError(err)
}

// waitForValues receives n values from c. The timeout only turns a hang into a failure.
func waitForValues[T any](s *suite, what string, c <-chan T, n int) {
	s.t.Helper()
	limit := time.After(time.Minute)
	for i := range n {
		select {
		case <-c:
		case <-limit:
			s.t.Fatalf("%s: timed out after %d of %d values", what, i, n)
		}
	}
}

// recordingHandler records its calls and returns err.
type recordingHandler struct {
	mu    sync.Mutex
	calls []inbox.Event
	err   error
}

func (handler *recordingHandler) handle(_ context.Context, e inbox.Event) error {
	handler.mu.Lock()
	defer handler.mu.Unlock()
	handler.calls = append(handler.calls, e)
	return handler.err
}

// takeIDs returns the event IDs of the recorded calls, and clears the calls.
func (handler *recordingHandler) takeIDs() (ids []string) {
	handler.mu.Lock()
	defer handler.mu.Unlock()
	for _, e := range handler.calls {
		ids = append(ids, e.ID)
	}
	handler.calls = nil
	return ids
}

func sortIDs(ids []string) []string { return slices.Sorted(slices.Values(ids)) }
