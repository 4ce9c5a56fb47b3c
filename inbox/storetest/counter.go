package storetest

import (
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

func (s *suite) readTotals() map[string]int64 {
	s.t.Helper()
	counters, err := s.store.ListCounters(s.t.Context(), 0, time.Unix(0, 0))
	s.requireNoError(err)
	totals := map[string]int64{}
	for _, counter := range counters {
		totals[counter.Kind] += counter.Count
	}
	return totals
}

// Append and Work must update the counters themselves, because a process may crash right after
// them.
func (s *suite) CountersAreCommittedWithEventsAndResults() {
	s.addEvent("a")
	s.advanceClock(time.Millisecond)
	s.appendRecords(newRecord("a"), newRecord("b"), newRecord("c"), newRecord("d"))
	claims := s.assertClaims(billing, "a", "b", "c", "d")
	s.recordResults(s.newResult(claims[0], driver.Done, 0), s.newResult(claims[1], driver.Waiting, time.Hour), s.newResult(claims[2], driver.Dead, 0),
		driver.Result{Lease: claims[3].Lease, State: driver.Ready})
	s.finishClaims(driver.Done, claims[0]) // Its lease has ended.

	for range 3 {
		assertEqual(s, "totals", s.readTotals(), map[string]int64{driver.CounterAccepted: 4, driver.CounterDone: 1, driver.CounterFailed: 2, driver.CounterDead: 1})
		minute := s.now.Truncate(time.Minute)
		counters, err := s.store.ListCounters(s.t.Context(), time.Minute, minute)
		s.requireNoError(err)
		assertEqual(s, "counters of the minute", len(counters), 4)
		assertEqual(s, "accepted", counters[0], driver.Counter{Kind: driver.CounterAccepted, Name: sourceName, Span: time.Minute, Start: minute, Count: 4, Last: s.now})
		s.runConcurrently(4, func(int) error { return s.store.AddCounters(s.t.Context(), nil) })
	}
}
