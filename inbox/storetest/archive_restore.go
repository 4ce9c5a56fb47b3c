package storetest

import (
	"strconv"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// newForeignEvent returns an event of another store, with name as its key.
func newForeignEvent(id driver.EventID, name string, deliveries ...driver.Delivery) driver.RestoredEvent {
	if deliveries == nil {
		deliveries = []driver.Delivery{{Destination: billing, State: driver.Done}}
	}
	return driver.RestoredEvent{EventDetail: driver.EventDetail{ID: id, Event: *newRecord(name).Event, Deliveries: deliveries}, Key: new(newKey(name))}
}

func (s *suite) restoreEvents(events ...driver.RestoredEvent) []driver.AppendResult {
	s.t.Helper()
	stored, err := s.store.Restore(s.t.Context(), events)
	s.requireNoError(err)
	return stored
}

func (s *suite) RestorePreservesFieldsAndIsIdempotent() {
	var events []driver.RestoredEvent
	for i := range 35 {
		events = append(events, newForeignEvent(driver.EventIDAt(s.now)+driver.EventID(i), specialBytes+strconv.Itoa(i),
			driver.Delivery{Destination: billing, State: driver.Waiting, Due: s.now, Nonce: 1<<62 + 1, Attempts: 2, AttemptsBeforeReplay: 1, History: []driver.Attempt{
				{Number: 2, At: s.now, Duration: time.Second, Status: 500, Error: specialBytes, Output: specialBytes},
			}},
			driver.Delivery{Destination: mailer, State: driver.Dead, OrderingKeyHash: -5, Deadline: s.now, RoutingError: specialBytes}))
	}
	for _, duplicate := range []bool{false, true} {
		for i, stored := range s.restoreEvents(events...) {
			assertEqual(s, "stored", stored, driver.AppendResult{ID: events[i].ID, Duplicate: duplicate})
			assertEqual(s, "event", s.loadEvent(stored.ID), events[i].EventDetail)
		}
	}
	s.advanceClock(time.Second)
	assertEqual(s, "a resend", s.appendRecords(newRecord(specialBytes + "0"))[0], driver.AppendResult{ID: events[0].ID, Duplicate: true})
}

func (s *suite) RestoreNeverOverwritesOrDuplicates() {
	local := s.addEvent("local")
	events := []driver.RestoredEvent{newForeignEvent(local, "foreign"), newForeignEvent(local-1, "local"), newForeignEvent(local+1, "twice"), newForeignEvent(local+1, "twice")}
	stored := s.restoreEvents(events...)
	moved := stored[0].ID
	assertEqual(s, "the time of the event that moved", moved.Time(), local.Time())
	assertEqual(s, "stored", stored, []driver.AppendResult{{ID: moved}, {ID: local, Duplicate: true}, {ID: local + 1}, {ID: local + 1, Duplicate: true}})
	assertEqual(s, "events", []string{s.loadEvent(local).ProviderID, s.loadEvent(moved).ProviderID}, []string{"local", "foreign"})
	assertEqual(s, "stored again", s.restoreEvents(events[0]), []driver.AppendResult{{ID: moved, Duplicate: true}})
	assertEqual(s, "number of events", len(s.findAll(driver.Query{Range: driver.Range{To: maxEventID}, Step: 10})), 3)
}

func (s *suite) RestoreBlocksOrderedDeliveriesUntilEnqueued() {
	base := driver.EventIDAt(s.now)
	ordered := func(id driver.EventID, name string) driver.RestoredEvent {
		return newForeignEvent(id, name, driver.Delivery{Destination: billing, State: driver.Ready, OrderingKeyHash: 1, Due: s.now})
	}
	s.restoreEvents(ordered(base, "a"), ordered(base+1, "b"), ordered(base+2, "never enqueued"))
	s.addEvent("live", newOrderedDelivery(1))
	live := s.assertClaims(billing, "live")
	for range 2 {
		s.requireNoError(s.store.EnqueueRestored(s.t.Context(), []driver.RestoredDelivery{
			{Event: base + 1, Destination: billing, OrderingKeyHash: 1, State: driver.Ready},
			{Event: base, Destination: billing, OrderingKeyHash: 1, State: driver.Ready},
		}))
	}
	s.assertClaims(billing)
	s.finishClaims(driver.Done, live...)
	s.finishClaims(driver.Done, s.assertClaims(billing, "b")...)
	s.finishClaims(driver.Done, s.assertClaims(billing, "a")...)
	s.assertClaims(billing)
	s.assertReplay(driver.ReplayOptions{}, 1, base+2)
	s.runRouter(billing, newOrderedDelivery(1))
	s.assertClaims(billing, "never enqueued")
}

func (s *suite) ListKeysOmitsOnlyKeysOfLaterEvents() {
	early := s.addEvent("early")
	late := s.addEvent("late")
	orphan := driver.StoredKey{Key: newLookupOnlyKey("orphan"), Event: late + 5}
	n, err := s.store.RestoreKeys(s.t.Context(), []driver.StoredKey{orphan, {Key: newLookupOnlyKey("early"), Event: 1}})
	s.requireNoError(err)
	assertEqual(s, "new keys", n, 1)
	got := map[driver.StoredKey]int{}
	for cursor := []byte(nil); ; {
		keys, err := s.store.ListKeys(s.t.Context(), cursor, late, 1)
		if s.requireNoError(err); len(keys) == 0 {
			break
		}
		got[keys[0]]++
		cursor = keys[0].Hash[:]
	}
	assertEqual(s, "keys", got, map[driver.StoredKey]int{orphan: 1, {Key: newKey("early"), Event: early}: 1})
}

func (s *suite) RestoreIgnoresSharedLookupOnlyKey() {
	local := newRecord("local")
	local.Keys = []driver.Key{newLookupOnlyKey("shared")}
	id := s.appendRecords(local)[0].ID
	foreign := newForeignEvent(id-1, "foreign")
	foreign.Key = new(newLookupOnlyKey("shared"))
	assertEqual(s, "stored", s.restoreEvents(foreign), []driver.AppendResult{{ID: id - 1}})
	assertEqual(s, "stored again", s.restoreEvents(foreign), []driver.AppendResult{{ID: id - 1, Duplicate: true}})
}

func (s *suite) RestoreDeduplicatesConcurrentCalls() {
	for round := range 5 {
		var events []driver.RestoredEvent
		for i := range 20 {
			e := newForeignEvent(driver.EventIDAt(s.now)+driver.EventID(20*round+i), strconv.Itoa(i))
			e.Key = nil
			events = append(events, e)
		}
		s.runConcurrently(3, func(int) error {
			_, err := s.store.Restore(s.t.Context(), events)
			return err
		})
	}
	assertEqual(s, "number of events", len(s.findAll(driver.Query{Range: driver.Range{To: maxEventID}, Step: 200})), 100)
}

func (s *suite) AppendSkipsRestoredIDs() {
	// Another store has used the IDs that this store would assign next.
	last := s.appendRecords(newRecord("first"))[0].ID
	s.restoreEvents(newForeignEvent(last+1, "a"), newForeignEvent(last+2, "b"), newForeignEvent(last+4, "c"))
	for _, records := range [][]driver.Record{{newRecord("single")}, {newRecord("one"), newRecord("two")}} {
		for i, stored := range s.appendRecords(records...) {
			assertEqual(s, "event", s.loadEvent(stored.ID).ProviderID, records[i].Event.ProviderID)
		}
	}
	assertEqual(s, "number of events", len(s.findAll(driver.Query{Range: driver.Range{To: maxEventID}, Step: 10})), 7)
}

// newRestoredEvent returns an event of another store, with the given key.
func newRestoredEvent(id driver.EventID, name string, key driver.Key) driver.RestoredEvent {
	e := newForeignEvent(id, name)
	e.Key = &key
	return e
}

func (s *suite) RestoreSeparatesEventsWithOneIDByDiscriminator() {
	first, second, third := newDiscriminatedKey("id", 1), newDiscriminatedKey("id", -2), newDiscriminatedKey("id", 3)
	// This store received the second event first, so the two stores derive different keys.
	local := s.appendRecords(newRecordWithKeys("second", second))[0].ID
	events := []driver.RestoredEvent{
		newRestoredEvent(local-3, "first", first),
		newRestoredEvent(local-2, "second", second.Derive()),
		newRestoredEvent(local-1, "third", third.Derive()),
	}
	for _, duplicate := range []bool{false, true} {
		assertEqual(s, "stored", s.restoreEvents(events...), []driver.AppendResult{
			{ID: local - 3, Duplicate: duplicate}, {ID: local, Duplicate: true}, {ID: local - 1, Duplicate: duplicate},
		})
	}
	assertEqual(s, "resends", s.appendRecords(newRecordWithKeys("first", first), newRecordWithKeys("second", second), newRecordWithKeys("third", third)), []driver.AppendResult{
		{ID: local - 3, Duplicate: true}, {ID: local, Duplicate: true}, {ID: local - 1, Duplicate: true},
	})
}

func (s *suite) RestoreKeysKeepsDiscriminatorsAndDerivedKeys() {
	first, second := newDiscriminatedKey("id", 1), newDiscriminatedKey("id", -2)
	id := driver.EventIDAt(s.now)
	for _, expectedCount := range []int{2, 0} {
		insertedCount, err := s.store.RestoreKeys(s.t.Context(), []driver.StoredKey{{Key: first, Event: id - 9}, {Key: second, Event: id - 1}})
		s.requireNoError(err)
		assertEqual(s, "inserted keys", insertedCount, expectedCount)
	}
	// The first key has expired, but the second is found only through it.
	_, err := s.store.PruneKeys(s.t.Context(), nil, id-5, 10)
	s.requireNoError(err)
	found, err := s.store.FindKeysByPrefix(s.t.Context(), first.Hash[:])
	s.requireNoError(err)
	assertEqual(s, "the first key", found, []driver.StoredKey{{Key: first, Event: id - 9}})
	assertEqual(s, "resend", s.appendRecords(newRecordWithKeys("second", second)), []driver.AppendResult{{ID: id - 1, Duplicate: true}})
}
