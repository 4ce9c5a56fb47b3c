package storetest

import "github.com/go-hookwell/hookwell/inbox/driver"

func (s *suite) EraseRevokesLeasesAndKeepsKeys() {
	ctx := s.t.Context()
	ids := []driver.EventID{s.addEvent("done", newDelivery("app")), s.addEvent("running", newDelivery("app"))}
	claims := s.assertClaims("app", "done", "running")
	s.finishClaims(driver.Done, claims[0])
	countChanges := func(changes []driver.Change, err error) int {
		s.requireNoError(err)
		return len(changes)
	}
	selection := driver.Selection{Events: ids}
	assertEqual(s, "changes with OnlyDelivered", countChanges(s.store.Erase(ctx, s.now, selection, driver.EraseOptions{OnlyDelivered: true})), 1)
	assertEqual(s, "changes of the event and its delivery", countChanges(s.store.Erase(ctx, s.now, selection, driver.EraseOptions{})), 2)
	s.requireNoError(s.store.Scrub(ctx))

	s.finishClaims(driver.Done, claims[1])
	assertEqual(s, "replayed", countChanges(s.store.Replay(ctx, s.now, selection, driver.ReplayOptions{IncludeDone: true, NamedByID: true})), 0)
	found, _, err := s.store.Find(ctx, driver.Query{Range: driver.Range{To: maxEventID}, OldestFirst: true, Step: 10})
	s.requireNoError(err)
	var states []driver.State
	for _, e := range found {
		assertEqual(s, "Erased", e.Erased, true)
		states = append(states, e.State)
	}
	assertEqual(s, "states", states, []driver.State{driver.Done, driver.Discarded})
	assertEqual(s, "keys", s.probeKeys("done", "running"), []string{"done", "running"})
}
