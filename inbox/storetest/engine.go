package storetest

import (
	"strconv"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

func (s *suite) LoadEventsOmitsMissingEvents() {
	id := s.addEvent("a")
	events, err := s.store.LoadEvents(s.t.Context(), []driver.EventID{id, id + 1})
	s.requireNoError(err)
	assertEqual(s, "events", events, map[driver.EventID]*driver.Event{id: newRecord("a").Event})
}

func (s *suite) RegisterDestinationsKeepsExistingState() {
	s.requireNoError(s.store.SetPaused(s.t.Context(), billing, true))
	names := []string{billing}
	for i := range 1500 {
		names = append(names, "d"+strconv.Itoa(i))
	}
	s.requireNoError(s.store.RegisterDestinations(s.t.Context(), names))
	known, err := s.store.ListDestinations(s.t.Context())
	s.requireNoError(err)
	assertEqual(s, "destinations", len(known), len(names))
	assertEqual(s, "paused", known[billing].Paused, true)
	assertEqual(s, "due", s.listDueDestinations(), nil)
}

func (s *suite) ListDueDestinationsFindsTimesBeyondLimits() {
	s.addEvent("waiting", newDelivery(billing))
	s.addEvent("running", newDelivery(mailer))
	s.recordResults(s.newResult(s.assertClaims(billing, "waiting")[0], driver.Waiting, time.Minute))
	s.assertClaims(mailer, "running")
	for rewind, expectedCount := range []int{0, 2} {
		s.advanceClock(time.Duration(-rewind) * 24 * time.Hour)
		due, err := s.store.ListDueDestinations(s.t.Context(), s.now, driver.ClockLimits{Lease: leaseDuration, Delay: maxDelay})
		s.requireNoError(err)
		assertEqual(s, "destinations beyond the limits", len(due), expectedCount)
		assertEqual(s, "due without limits", s.listDueDestinations(), nil)
	}
}

// addDelayedEvents leaves three deliveries waiting for an hour, with each kind of delay.
func (s *suite) addDelayedEvents() {
	s.appendRecords(newRecord("backoff"), newRecord("outage"), newRecord("requested"))
	var results []driver.Result
	for _, claim := range s.assertClaims(billing, "backoff", "outage", "requested") {
		results = append(results, s.newResult(claim, driver.Waiting, time.Hour))
	}
	results[1].IsOutageDelay, results[2].IsOutageDelay, results[2].MinDelay = true, true, time.Minute
	s.recordResults(results...)
}

func (s *suite) WorkEndsOnlyOutageDelays() {
	s.addDelayedEvents()
	request := newClaimRequest(billing, 10)
	request.EndOutageDelays = true
	claims := s.requestClaims(request).Claims
	assertEqual(s, "claims", s.listProviderIDs(claims), []string{"outage"})
	s.finishClaims(driver.Done, claims...)
	assertEqual(s, "next due time", s.readDestinationState(billing).NextDue, s.now.Add(time.Minute))
	s.advanceClock(time.Minute)
	s.assertClaims(billing, "requested")
}

func (s *suite) WorkSelectsProbesByOrder() {
	s.addDelayedEvents()
	s.addEvent("retried")
	retried := s.assertClaims(billing, "retried")
	s.addEvent("older")
	s.addEvent("newer")
	s.advanceClock(time.Millisecond)
	s.finishClaims(driver.Ready, retried...)
	claimProbes := func(order driver.ClaimOrder, maxAttempts int) []string {
		request := newClaimRequest(billing, 10)
		request.Order, request.MaxAttempts = order, maxAttempts
		return s.listProviderIDs(s.requestClaims(request).Claims)
	}
	assertEqual(s, "newest first", claimProbes(driver.NewestFirst, 0), []string{"newer", "older"})
	assertEqual(s, "past MaxAttempts", claimProbes(driver.OutageDelayedFirst, 1), nil)
	assertEqual(s, "delayed by the outage", claimProbes(driver.OutageDelayedFirst, 2), []string{"outage"})
}

func (s *suite) SweepKeepsRequestedDelayBeyondMaxDelay() {
	s.addEvent("a")
	result := s.newResult(s.assertClaims(billing, "a")[0], driver.Waiting, 4*maxDelay)
	result.MinDelay = result.Delay
	s.recordResults(result)
	for range 4 {
		s.assertClaims(billing)
		s.advanceClock(maxDelay)
	}
	s.assertClaims(billing, "a")
}

func (s *suite) AppendDebouncesALargeBatch() {
	const eventCount, keyCount = 1000, 100
	records := make([]driver.Record, eventCount)
	var expected []string
	for i := range records {
		delivery := newOrderedDelivery(int64(1 + i%keyCount))
		delivery.Debounce, delivery.DebounceLimit = time.Second, time.Minute
		if records[i] = newRecord(strconv.Itoa(i), delivery); i >= eventCount-keyCount {
			expected = append(expected, strconv.Itoa(i))
		}
	}
	s.appendRecords(records[:eventCount/2]...)
	s.appendRecords(records[eventCount/2:]...)
	s.assertClaims(billing)
	s.advanceClock(time.Second)
	s.finishClaims(driver.Done, s.assertClaims(billing, expected...)...)
	s.assertClaims(billing)
}
