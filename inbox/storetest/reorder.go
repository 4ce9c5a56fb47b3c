package storetest

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/ops"
)

func orderByID(e inbox.Event) (string, error) { return e.ID, nil }

func (f *testCluster) reconfigure(d inbox.Destination) {
	f.s.t.Helper()
	f.s.requireNoError(f.Reconfigure([]*hookwell.Source{f.Source}, setDestinationDefaults(d), inbox.Retention{}))
}

func (s *suite) checkOrderAfterChangeFrom(previous func(inbox.Event) (string, error)) {
	handler := &recordingHandler{err: inbox.RetryAfter(time.Hour, errHandler)}
	f := s.newCluster(inbox.Destination{Handler: handler.handle, OrderBy: previous})
	f.postEvents("key1", "1")
	f.Drain()
	assertEqual(s, "first attempt", handler.takeIDs(), []string{"1"})
	f.postEvents("key1", "2")

	handler.err = nil
	f.reconfigure(inbox.Destination{Handler: handler.handle, OrderBy: orderByType})
	f.postEvents("key1", "3")
	f.postEvents("key2", "other")
	f.Drain()
	assertEqual(s, "while the oldest waits for its retry", handler.takeIDs(), []string{"other"})
	f.Clock.Advance(time.Hour)
	f.Drain()
	assertEqual(s, "after the retry delay", handler.takeIDs(), []string{"1", "2", "3"})
}

func (s *suite) OrderIsKeptWhenOrderByIsAdded()    { s.checkOrderAfterChangeFrom(nil) }
func (s *suite) OrderIsKeptWhenOrderByIsChanged()  { s.checkOrderAfterChangeFrom(orderByID) }
func (s *suite) OrderIsKeptWhenOrderByIsNarrowed() { s.checkOrderAfterChangeFrom(inbox.InOrder) }

func (s *suite) OrderIsKeptWhileInstancesReorderBacklog() {
	const eventCount, keyCount = 300, 3
	var (
		mu    sync.Mutex
		byKey = map[string][]int{}
		calls = make(chan struct{}, eventCount)
	)
	d := inbox.Destination{OrderBy: orderByType, Handler: func(_ context.Context, e inbox.Event) error {
		number, err := strconv.Atoi(e.ID)
		mu.Lock()
		defer mu.Unlock()
		byKey[e.Type] = append(byKey[e.Type], number)
		calls <- struct{}{}
		return err
	}}
	f := s.newCluster(d)
	for i, id := range newNumericIDs(eventCount) {
		// Events alternate between the old key and the new one, as during a rolling restart.
		if d.OrderBy = orderByType; i/7%2 == 0 {
			d.OrderBy = orderByID
		}
		f.reconfigure(d)
		f.postEvents(strconv.Itoa(i%keyCount), id)
	}
	stop := f.startInstances(f.instances[1:]...)
	waitForValues(s, "calls", calls, eventCount)
	stop()
	for key, order := range byKey {
		assertEqual(s, "order of key "+key, order, slices.Sorted(slices.Values(order)))
	}
}

func (s *suite) ChangeOrderingKeysStopsAtRunningDelivery() {
	ids := []driver.EventID{s.addEvent("running", newOrderedDelivery(1)), s.addEvent("blocked", newOrderedDelivery(1))}
	running := s.assertClaims(billing, "running")
	changes := []driver.PendingDelivery{{Event: ids[0], OrderingKeyHash: 2}, {Event: ids[1]}}
	applied, err := s.store.ChangeOrderingKeys(s.t.Context(), s.now, billing, changes)
	s.requireNoError(err)
	assertEqual(s, "changes applied while a delivery is running", applied, 0)

	s.finishClaims(driver.Ready, running...)
	applied, err = s.store.ChangeOrderingKeys(s.t.Context(), s.now, billing, changes)
	s.requireNoError(err)
	assertEqual(s, "changes applied", applied, 2)
	s.assertClaims(billing, "running", "blocked")
}

func (s *suite) WorkClaimsOnlyEventsBelowTheBound() {
	s.addEvent("a")
	request := newClaimRequest(billing, 10)
	request.Below = s.addEvent("b")
	assertEqual(s, "claims", s.listProviderIDs(s.requestClaims(request).Claims), []string{"a"})
}

func (s *suite) WorkerLeavesNewerPayloadFormatPending() {
	handler := &recordingHandler{}
	f := s.newCluster(inbox.Destination{Handler: handler.handle, Retry: inbox.Retry{Attempts: 1}})
	newer := newRecord("a")
	newer.Event.Payload = []byte("\x02a future format")
	id := s.appendRecords(newer)[0].ID
	f.drainEachSecond(45)
	f.assertStates(ops.Pending)
	assertEqual(s, "calls", handler.takeIDs(), nil)
	events, err := s.store.Load(s.t.Context(), []driver.EventID{id})
	s.requireNoError(err)
	assertEqual(s, "attempts", events[0].Deliveries[0].Attempts, 0)
}

func (s *suite) PruneKeepsEventWithUnknownState() {
	id := s.addEvent("a", newDelivery(billing), driver.NewDelivery{Destination: mailer, State: driver.Superseded + 1})
	s.finishClaims(driver.Done, s.assertClaims(billing, "a")...)
	s.assertClaims(mailer)
	_, err := s.store.PruneEvents(s.t.Context(), 0, map[driver.State]driver.EventID{driver.Done: id + 1}, 10)
	s.requireNoError(err)
	events, err := s.store.Load(s.t.Context(), []driver.EventID{id})
	s.requireNoError(err)
	assertEqual(s, "events", len(events), 1)
}
