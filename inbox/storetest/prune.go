package storetest

import (
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// pruneEvents calls PruneEvents until its cursor is zero, and returns the number of calls.
func (s *suite) pruneEvents(limit int, below driver.EventID, states ...driver.State) (calls int) {
	s.t.Helper()
	bounds := map[driver.State]driver.EventID{}
	for _, state := range states {
		bounds[state] = below
	}
	for cursor := driver.EventID(0); calls == 0 || cursor != 0; calls++ {
		next, err := s.store.PruneEvents(s.t.Context(), cursor, bounds, limit)
		s.requireNoError(err)
		if next != 0 && next <= cursor {
			s.t.Fatalf("the cursor went from %s to %s", cursor, next)
		}
		cursor = next
	}
	return calls
}

func (s *suite) pruneKeys(limit int, below driver.EventID) (calls int) {
	s.t.Helper()
	for cursor := []byte(nil); calls == 0 || cursor != nil; calls++ {
		var err error
		cursor, err = s.store.PruneKeys(s.t.Context(), cursor, below, limit)
		s.requireNoError(err)
	}
	return calls
}

const maxEventID = driver.EventID(1<<63 - 1)

// probeKeys returns the names whose keys are stored. It stores the keys of the other names.
func (s *suite) probeKeys(names ...string) (stored []string) {
	s.t.Helper()
	for _, name := range names {
		if s.appendRecords(driver.Record{Keys: []driver.Key{newKey(name)}})[0].Duplicate {
			stored = append(stored, name)
		}
	}
	return stored
}

// listStoredEvents returns the names whose events are still stored. It first prunes the keys of
// deleted events.
func (s *suite) listStoredEvents(names ...string) []string {
	s.t.Helper()
	s.pruneKeys(100, maxEventID)
	return s.probeKeys(names...)
}

// addFinishedEvent stores an event whose only delivery has finished with state.
func (s *suite) addFinishedEvent(name string, state driver.State) driver.EventID {
	s.t.Helper()
	id := s.addEvent(name, newDelivery("finished"))
	s.finishClaims(state, s.assertClaims("finished", name)...)
	return id
}

func (s *suite) PruneEventsUsesBoundPerState() {
	s.addFinishedEvent("old done", driver.Done)
	s.addFinishedEvent("old dead", driver.Dead)
	s.addEvent("unrouted", newUnroutedDelivery())
	deadBound := s.addFinishedEvent("dead", driver.Dead)
	s.addFinishedEvent("done", driver.Done)
	doneBound := s.addFinishedEvent("new done", driver.Done)
	next, err := s.store.PruneEvents(s.t.Context(), 0, map[driver.State]driver.EventID{driver.Done: doneBound, driver.Dead: deadBound}, 100)
	s.requireNoError(err)
	assertEqual(s, "cursor", next, 0)
	assertEqual(s, "kept", s.listStoredEvents("old done", "old dead", "unrouted", "dead", "done", "new done"), []string{"unrouted", "dead", "new done"})
}

func (s *suite) PruneEventsKeepsPendingEvents() {
	s.addEvent("running", newOrderedDelivery(1))
	s.addEvent("blocked", newOrderedDelivery(1))
	s.addEvent("waiting")
	s.recordResults(s.newResult(s.assertClaims(billing, "running", "waiting")[1], driver.Waiting, time.Hour))
	s.addEvent("half done", newDelivery(billing), newDelivery(mailer))
	s.finishClaims(driver.Done, s.assertClaims(mailer, "half done")...)
	s.addEvent("half dead", newDelivery(billing), newDelivery(mailer))
	s.finishClaims(driver.Dead, s.assertClaims(mailer, "half dead")...)
	s.addEvent("unrouted", newUnroutedDelivery())
	s.pruneEvents(2, maxEventID, driver.Done, driver.Dead, driver.Unrouted, driver.Superseded, driver.Discarded)
	pending := []string{"running", "blocked", "waiting", "half done", "half dead"}
	assertEqual(s, "kept", s.listStoredEvents(append(pending, "unrouted")...), pending)
}

func (s *suite) PruneEventsUsesLowestState() {
	s.addEvent("a", newDelivery(billing), newDelivery(mailer))
	s.finishClaims(driver.Done, s.assertClaims(billing, "a")...)
	s.finishClaims(driver.Dead, s.assertClaims(mailer, "a")...)
	s.addEvent("superseded", newDebouncedDelivery(1))
	s.addEvent("b", newDebouncedDelivery(1))
	s.pruneEvents(1, maxEventID, driver.Done, driver.Superseded)
	assertEqual(s, "kept", s.listStoredEvents("a", "superseded", "b"), []string{"a", "b"})
}

func (s *suite) PruneEventsWorksInBatchesAndKeepsKeys() {
	s.addEvents(20)
	s.finishClaims(driver.Done, s.requestClaims(newClaimRequest(billing, 20)).Claims...)
	assertEqual(s, "calls with no bounds", s.pruneEvents(3, maxEventID), 1)
	assertEqual(s, "calls", s.pruneEvents(3, maxEventID, driver.Done), 7)
	assertEqual(s, "keys", s.probeKeys("0", "19"), []string{"0", "19"})
	assertEqual(s, "kept", s.listStoredEvents("0", "2", "3", "19"), nil)
}

func (s *suite) PruneKeysDeletesOldKeysOfDeletedEvents() {
	s.addFinishedEvent("old", driver.Done)
	s.addEvent("pending")
	s.probeKeys("no event")
	s.advanceClock(time.Hour)
	bound := s.addFinishedEvent("new", driver.Done)
	s.pruneEvents(10, maxEventID, driver.Done)
	assertEqual(s, "calls", s.pruneKeys(3, bound), 2)
	assertEqual(s, "keys", s.probeKeys("old", "pending", "no event", "new"), []string{"pending", "new"})
}
