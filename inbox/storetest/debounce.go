package storetest

import (
	"strconv"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

const (
	debounce      = 10 * time.Second
	debounceLimit = 25 * time.Second
)

func newDebouncedDelivery(keyHash int64) driver.NewDelivery {
	r := newOrderedDelivery(keyHash)
	r.Debounce, r.DebounceLimit = debounce, debounceLimit
	return r
}

// assertClaimsAfter checks that the named events become Ready after exactly d, and claims them.
func (s *suite) assertClaimsAfter(d time.Duration, names ...string) []driver.Claim {
	s.t.Helper()
	s.advanceClock(d - time.Microsecond)
	s.assertClaims(billing)
	s.advanceClock(time.Microsecond)
	return s.assertClaims(billing, names...)
}

// assertQueueEmpty checks that billing has no delivery that can become Ready later.
func (s *suite) assertQueueEmpty() {
	s.t.Helper()
	s.advanceClock(maxDelay)
	s.assertExpired(0)
	s.assertClaims(billing)
}

func (s *suite) DebounceRunsLastEventOfBurst() {
	s.addEvent("a", newDebouncedDelivery(1))
	s.advanceClock(debounce / 2)
	s.appendRecords(newRecord("b", newDebouncedDelivery(1)), newRecord("c", newDebouncedDelivery(1)), newRecord("other", newDebouncedDelivery(2)))
	s.advanceClock(time.Second)
	s.appendRecords(newRecord("b", newDebouncedDelivery(1))) // A duplicate supersedes nothing.
	s.finishClaims(driver.Done, s.assertClaimsAfter(debounce-time.Second, "c", "other")...)
	s.assertQueueEmpty()
}

func (s *suite) DebounceEnforcesLimit() {
	for i := range 4 {
		s.assertClaims(billing)
		s.appendRecords(newRecord(strconv.Itoa(i), newDebouncedDelivery(1)))
		s.advanceClock(6 * time.Second)
	}
	s.finishClaims(driver.Done, s.assertClaimsAfter(time.Second, "3")...)
	s.addEvent("next burst", newDebouncedDelivery(1))
	s.assertClaimsAfter(debounce, "next burst")
}

func (s *suite) DebounceRunsImmediatelyAfterLimit() {
	s.addEvent("a", newDebouncedDelivery(1))
	s.advanceClock(time.Hour)
	s.addEvent("b", newDebouncedDelivery(1))
	s.assertClaims(billing, "b")
}

func (s *suite) DebounceSupersedesRetry() {
	s.addEvent("a", newDebouncedDelivery(1))
	s.recordResults(s.newResult(s.assertClaimsAfter(debounce, "a")[0], driver.Waiting, time.Hour))
	s.advanceClock(time.Minute)
	s.addEvent("b", newDebouncedDelivery(1))
	s.finishClaims(driver.Done, s.assertClaimsAfter(debounce, "b")...)
	s.assertQueueEmpty()
}

func (s *suite) DebounceSupersedesAllPendingDeliveriesOfKey() {
	s.appendRecords(newRecord("a", newOrderedDelivery(1)), newRecord("b", newOrderedDelivery(1)), newRecord("c", newDebouncedDelivery(1)), newRecord("d", newOrderedDelivery(1)))
	s.finishClaims(driver.Done, s.assertClaimsAfter(debounce, "c")...)
	s.finishClaims(driver.Done, s.assertClaims(billing, "d")...)
	s.assertQueueEmpty()
}

func (s *suite) DebounceFinishesRunningAttemptWithoutRetry() {
	for _, state := range []driver.State{driver.Done, driver.Dead, driver.Waiting, driver.Ready} {
		name := strconv.Itoa(int(state))
		s.addEvent("running"+name, newDebouncedDelivery(1))
		running := s.assertClaimsAfter(debounce, "running"+name)[0]
		s.addEvent("superseded"+name, newDebouncedDelivery(1))
		s.addEvent("last"+name, newDebouncedDelivery(1))
		assertEqual(s, "lost", s.renewLeases(running.Lease), nil)
		s.finishClaims(state, running)
		s.finishClaims(driver.Done, s.assertClaimsAfter(debounce, "last"+name)...)
		s.assertQueueEmpty()
	}
}

func (s *suite) DebounceWaitsForRunningPredecessor() {
	s.addEvent("a", newDebouncedDelivery(1))
	running := s.assertClaimsAfter(debounce, "a")[0]
	s.addEvent("b", newDebouncedDelivery(1))
	s.advanceClock(debounce)
	s.assertClaims(billing)
	s.finishClaims(driver.Done, running)
	s.assertClaims(billing, "b")
}

func (s *suite) DebounceKeepsOneOfConcurrentEvents() {
	s.runConcurrently(10, func(i int) error {
		_, err := s.store.Append(s.t.Context(), s.now, []driver.Record{newRecord(strconv.Itoa(i), newDebouncedDelivery(1))})
		return err
	})
	s.advanceClock(debounce)
	claims := s.requestClaims(newClaimRequest(billing, 10)).Claims
	assertEqual(s, "claims", len(claims), 1)
	s.finishClaims(driver.Done, claims...)
	s.assertQueueEmpty()
}
