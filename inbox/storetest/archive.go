package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/glob"
)

// findAll calls Find until the range of q is exhausted.
func (s *suite) findAll(q driver.Query) (all []driver.Summary) {
	s.t.Helper()
	for !q.Empty() {
		found, rest, err := s.store.Find(s.t.Context(), q)
		s.requireNoError(err)
		if rest == q.Range || len(found) > q.Step {
			s.t.Fatalf("a step of %+v found %d events and left %+v", q, len(found), rest)
		}
		all, q.Range = append(all, found...), rest
	}
	return all
}

func (s *suite) loadEvent(id driver.EventID) driver.EventDetail {
	s.t.Helper()
	loaded, err := s.store.Load(s.t.Context(), []driver.EventID{id})
	s.requireNoError(err)
	assertEqual(s, "events loaded", len(loaded), 1)
	return loaded[0]
}

// assertDeliveryStates checks the state of each delivery of the event.
func (s *suite) assertDeliveryStates(id driver.EventID, expected map[string]driver.State) {
	s.t.Helper()
	got := map[string]driver.State{}
	for _, d := range s.loadEvent(id).Deliveries {
		got[d.Destination] = d.State
	}
	assertEqual(s, "states", got, expected)
}

// FindMatchesFullScan gives each filter rare and common values, because they use different query
// plans.
func (s *suite) FindMatchesFullScan() {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[min(random.IntN(len(from)), random.IntN(len(from)))] }
	sources, types := []string{sourceName, "bank", "rare"}, []string{"order.paid", "order.sent", "", "refund", specialBytes}
	// The final state of each delivery, by destination.
	finalStates := map[string]driver.State{"done": driver.Done, "also": driver.Done, "dead": driver.Dead, "ready": driver.Ready, "later": driver.Waiting}
	finalStates[driver.Router(sourceName)] = driver.Unrouted
	var model []driver.Summary
	var records []driver.Record
	for i := range 400 {
		name := strconv.Itoa(i)
		e := driver.Summary{Source: pick(sources...), Type: pick(types...), ProviderID: name, State: driver.Unrouted, Size: int64(len(name))}
		deliveries := []driver.NewDelivery{newUnroutedDelivery()}
		if i%17 != 0 {
			destinations := []string{"done", pick("also", "dead", "later", "ready")}
			if i > 150 && i%40 != 0 {
				destinations[1] = "also"
			}
			deliveries, e.State, e.Attempts = []driver.NewDelivery{newDelivery(destinations[0]), newDelivery(destinations[1])}, finalStates[destinations[1]], 1
		}
		e.States = map[string]driver.State{}
		for _, delivery := range deliveries {
			e.States[delivery.Destination] = finalStates[delivery.Destination]
		}
		r := newRecord(name, deliveries...)
		r.Event.Source, r.Event.Type = e.Source, e.Type
		model, records = append(model, e), append(records, r)
	}
	for i, stored := range s.appendRecords(records...) {
		model[i].ID = stored.ID
	}
	for _, destination := range []string{"done", "also", "dead", "later"} {
		s.finishClaims(finalStates[destination], s.requestClaims(newClaimRequest(destination, len(model))).Claims...)
	}

	for range 250 {
		q := driver.Query{
			Range: driver.Range{To: maxEventID}, OldestFirst: random.IntN(2) == 0, Step: 3 + random.IntN(60),
			Source: pick("", "", sourceName, "bank", "rare", "none"), Type: pick("", "", "order.*", "*", "refund", "a\x00b*", specialBytes, "none"),
		}
		if i := random.IntN(6); i < 5 {
			q.State = &[]driver.State{driver.Ready, driver.Dead, driver.Done, driver.Unrouted, driver.Discarded}[i]
		}
		q.Destination = pick("", "", "done", "dead", "later", "none")
		if random.IntN(3) == 0 {
			q.Range = driver.Range{From: model[random.IntN(200)].ID, To: model[200+random.IntN(200)].ID}
		}
		if random.IntN(8) == 0 {
			for range 100 {
				q.IDs = append(q.IDs, model[random.IntN(len(model))].ID)
			}
		}
		expected := slices.DeleteFunc(slices.Clone(model), func(e driver.Summary) bool {
			hasDelivery := false
			for destination, state := range e.States {
				if state == driver.Waiting {
					state = driver.Ready
				}
				hasDelivery = hasDelivery || (q.State == nil || *q.State == state) && (q.Destination == "" || q.Destination == destination)
			}
			return e.ID < q.From || e.ID >= q.To || q.IDs != nil && !slices.Contains(q.IDs, e.ID) || !hasDelivery ||
				q.Source != "" && q.Source != e.Source || q.Type != "" && !glob.Match(q.Type, e.Type)
		})
		if !q.OldestFirst {
			slices.Reverse(expected)
		}
		assertEqual(s, fmt.Sprintf("events for %+v", q), s.findAll(q), expected)
	}
}

func (s *suite) FindHandlesManyTypes() {
	records := make([]driver.Record, 2100)
	for i := range records {
		records[i] = newRecord(strconv.Itoa(i))
		records[i].Event.Type = fmt.Sprintf("type.%04d", i)
	}
	s.appendRecords(records...)
	found := s.findAll(driver.Query{Range: driver.Range{To: maxEventID}, Type: "type.209*", Step: 1000})
	assertEqual(s, "events of the last ten types", len(found), 10)
	kinds, err := s.store.ListEventKinds(s.t.Context(), 2)
	s.requireNoError(err)
	assertEqual(s, "kinds", kinds, []driver.EventKind{{Source: sourceName, Type: "type.0000"}, {Source: sourceName, Type: "type.0001"}})
}

func (s *suite) LoadReturnsEveryByte() {
	r := newRecord(specialBytes, newDelivery(billing), driver.NewDelivery{Destination: mailer, State: driver.Dead, RoutingError: specialBytes, Nonce: 9})
	r.Event.Type = specialBytes
	id := s.appendRecords(r)[0].ID
	result := s.newResult(s.assertClaims(billing, specialBytes)[0], driver.Waiting, time.Minute)
	result.Attempt.Status, result.Attempt.Error, result.Attempt.Output = 503, specialBytes, specialBytes
	s.recordResults(result)
	assertEqual(s, "event", s.loadEvent(id), driver.EventDetail{ID: id, Event: *r.Event, Deliveries: []driver.Delivery{
		{Destination: billing, State: driver.Waiting, Due: s.now.Add(time.Minute), Nonce: 7, Attempts: 1, History: []driver.Attempt{*result.Attempt}},
		{Destination: mailer, State: driver.Dead, RoutingError: specialBytes, Nonce: 9},
	}})
}

func (s *suite) FindKeysByPrefixReturnsMatchingKeys() {
	low, high, next := driver.Key{Hash: [16]byte{1, 0xff}}, driver.Key{Hash: [16]byte{1, 0xff, 0xff, 0xff}, LookupOnly: true}, driver.Key{Hash: [16]byte{2}}
	r := newRecord("a")
	r.Keys = []driver.Key{low, high, next}
	id := s.appendRecords(r)[0].ID
	keys, err := s.store.FindKeysByPrefix(s.t.Context(), []byte{1, 0xff})
	s.requireNoError(err)
	slices.SortFunc(keys, func(a, b driver.StoredKey) int { return slices.Compare(a.Hash[:], b.Hash[:]) })
	assertEqual(s, "keys", keys, []driver.StoredKey{{Key: low, Event: id}, {Key: high, Event: id}})
}

func (s *suite) ListBacklogsCountsUpToLimit() {
	s.addFinishedEvent("dead", driver.Dead)
	s.addEvent("unrouted", newUnroutedDelivery())
	oldest := s.addEvent("a")
	s.addEvent("b")
	claims := s.assertClaims(billing, "a", "b")
	s.recordResults(s.newResult(claims[0], driver.Waiting, time.Hour))
	s.addEvent("c", newDelivery(billing), newDelivery("removed"))
	last := s.addEvent("d")
	s.requireNoError(s.store.SetPaused(s.t.Context(), mailer, true))

	listBacklogs := func(limit int64) map[string]driver.Backlog {
		all, err := s.store.ListBacklogs(s.t.Context(), limit)
		s.requireNoError(err)
		byName := map[string]driver.Backlog{}
		for _, b := range all {
			name := b.Destination
			b.Destination = ""
			byName[name] = b
		}
		return byName
	}
	got, due := listBacklogs(100), last.Time().Add(-time.Millisecond)
	leaseExpiry := got[billing].LeaseExpiry
	assertEqual(s, "the lease expires after the last event", leaseExpiry.After(last.Time()), true)
	assertEqual(s, billing, got[billing], driver.Backlog{Pending: 4, Running: 1, Oldest: oldest, FirstDue: due, LeaseExpiry: leaseExpiry})
	assertEqual(s, "finished", got["finished"], driver.Backlog{Dead: 1})
	assertEqual(s, "router", got[driver.Router(sourceName)], driver.Backlog{Unrouted: 1})
	assertEqual(s, mailer, got[mailer], driver.Backlog{Paused: true})
	assertEqual(s, "pending for a destination that no worker has configured", got["removed"].Pending, 1)
	assertEqual(s, "pending up to 3", listBacklogs(3)[billing].Pending, 3)
}

func (s *suite) SetPausedIsVisibleToWorkers() {
	s.addEvent("a")
	for _, paused := range []bool{true, true, false, true} {
		s.requireNoError(s.store.SetPaused(s.t.Context(), billing, paused))
		assertEqual(s, "paused", s.readDestinationState(billing).Paused, paused)
		assertEqual(s, "due", len(s.listDueDestinations()) == 1, !paused)
	}
}

func (s *suite) CountersAccumulateAndExpire() {
	count := func(startTime time.Time, n int64, last time.Time) driver.Counter {
		t := driver.Counter{Kind: driver.CounterRejected, Name: sourceName, Detail: "why", Span: time.Minute, Retention: time.Hour, Start: startTime, Count: n, Last: last}
		s.requireNoError(s.store.AddCounters(s.t.Context(), []driver.Counter{t}))
		t.Retention = 0
		return t
	}
	read := func(span time.Duration, since time.Time) []driver.Counter {
		counters, err := s.store.ListCounters(s.t.Context(), span, since)
		s.requireNoError(err)
		return counters
	}
	sum := count(s.now, 2, s.now.Add(time.Second))
	count(s.now, 3, s.now)
	sum.Count = 5
	next := count(s.now.Add(time.Hour), 1, s.now.Add(time.Hour))
	assertEqual(s, "counters", read(time.Minute, s.now), []driver.Counter{sum, next})
	assertEqual(s, "later counters", read(time.Minute, next.Start), []driver.Counter{next})
	assertEqual(s, "counters of another span", read(time.Hour, s.now), nil)
	last := count(next.Start.Add(time.Minute), 1, next.Last)
	assertEqual(s, "counters within retention", read(time.Minute, s.now), []driver.Counter{next, last})
}

func (s *suite) CompareAndSwapMetadataIsAtomic() {
	for _, step := range [][2]string{{"", "open"}, {"open", "sent"}, {"sent", ""}} {
		var swapCount atomic.Int64
		s.runConcurrently(6, func(int) error {
			swapped, err := s.store.CompareAndSwapMetadata(s.t.Context(), "incident", step[0], step[1])
			if swapped {
				swapCount.Add(1)
			}
			return err
		})
		assertEqual(s, "successful swaps", swapCount.Load(), 1)
		metadata, err := s.store.ListMetadata(s.t.Context())
		s.requireNoError(err)
		assertEqual(s, "metadata value", metadata["incident"], step[1])
	}
}
