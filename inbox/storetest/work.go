package storetest

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// addEvents stores n events named by number, in one commit.
func (s *suite) addEvents(n int, deliveries ...driver.NewDelivery) {
	s.t.Helper()
	records := make([]driver.Record, n)
	for i := range records {
		records[i] = newRecord(strconv.Itoa(i), deliveries...)
	}
	s.appendRecords(records...)
}

func (s *suite) WorkClaimsByDueTimeAndThenID() {
	s.addEvent("retried")
	s.recordResults(s.newResult(s.assertClaims(billing, "retried")[0], driver.Waiting, time.Second))
	s.appendRecords(newRecord("a"), newRecord("b"), newRecord("c"))
	s.advanceClock(2 * time.Second)
	s.addEvent("late")
	assertEqual(s, "the first two", s.listProviderIDs(s.requestClaims(newClaimRequest(billing, 2)).Claims), []string{"a", "b"})
	s.assertClaims(billing, "c", "retried", "late")
	s.assertClaims(billing)
}

func (s *suite) WorkReturnsClaimResultsInRequestOrder() {
	s.addEvent("a", newDelivery(billing))
	s.addEvent("b", newDelivery(mailer))
	s.addEvent("c", newDelivery("unrequested"))
	request := s.fillRequest(driver.WorkRequest{ClaimRequests: []driver.ClaimRequest{newClaimRequest(mailer, 5), newClaimRequest("idle", 5), newClaimRequest(billing, 5)}})
	got, err := s.store.Work(s.t.Context(), request)
	s.requireNoError(err)
	for i, names := range [][]string{{"b"}, nil, {"a"}} {
		assertEqual(s, "claims", s.listProviderIDs(got.ClaimResults[i].Claims), names)
	}
	assertEqual(s, "token", got.ClaimResults[0].Claims[0].Lease.Token, request.Token)
	assertEqual(s, "attempt", s.assertClaims("unrequested", "c")[0].Attempt, 1)
}

func (s *suite) WorkEnforcesMaxAndClaimLimit() {
	s.addEvents(200)
	for _, c := range []struct{ maxClaims, limit int }{{5, 5}, {5, 2}, {5, 0}, {0, 0}} {
		claimRequest, readyCount := newClaimRequest(billing, c.maxClaims), -1
		claimRequest.ClaimLimit = func(_ *driver.DestinationState, candidates []driver.Claim) int {
			readyCount = len(candidates)
			return c.limit
		}
		assertEqual(s, "claims", len(s.requestClaims(claimRequest).Claims), c.limit)
		assertEqual(s, "ready count passed to ClaimLimit", readyCount, c.maxClaims)
	}
	assertEqual(s, "running", s.readDestinationState(billing).Running, 7)
	assertEqual(s, "the rest", len(s.requestClaims(newClaimRequest(billing, 1000)).Claims), 193)
}

func (s *suite) WorkSkipsFinishedDeliveries() {
	s.addEvents(2)
	claims := s.assertClaims(billing, "0", "1")
	s.finishClaims(driver.Done, claims[0])
	s.finishClaims(driver.Dead, claims[1])
	s.advanceClock(24 * time.Hour)
	assertEqual(s, "expired leases", len(s.requestClaims(newClaimRequest(billing, 5)).Expired), 0)
	s.assertClaims(billing)
}

func (s *suite) WorkCountsAttemptUnlessClaimIsReleased() {
	s.addEvent("a")
	s.finishClaims(driver.Ready, s.assertClaims(billing, "a")...)
	second := s.assertClaims(billing, "a")[0]
	s.recordResults(driver.Result{Lease: second.Lease, State: driver.Ready})
	again := s.assertClaims(billing, "a")[0]
	assertEqual(s, "Attempt and AttemptSinceReplay", []int{second.Attempt, second.AttemptSinceReplay, again.Attempt, again.AttemptSinceReplay}, []int{2, 2, 2, 2})
	assertEqual(s, "nonce", again.Nonce, newDelivery(billing).Nonce)
}

func (s *suite) WorkRecordsResultsBeforeClaiming() {
	s.addEvent("a", newOrderedDelivery(1))
	s.addEvent("b", newOrderedDelivery(1))
	claimRequest, running := newClaimRequest(billing, 5), -1
	claimRequest.Sweep, claimRequest.ClaimLimit = false, func(f *driver.DestinationState, candidates []driver.Claim) int {
		running = f.Running
		return len(candidates)
	}
	got := s.callWork(driver.WorkRequest{Results: []driver.Result{s.newResult(s.assertClaims(billing, "a")[0], driver.Done, 0)}, ClaimRequests: []driver.ClaimRequest{claimRequest}})
	assertEqual(s, "claims", s.listProviderIDs(got.ClaimResults[0].Claims), []string{"b"})
	assertEqual(s, "running", running, 0)
}

// A worker resends its results if it received no response from Work.
func (s *suite) WorkIgnoresDuplicateResult() {
	s.addEvent("a")
	s.finishClaims(driver.Ready, s.assertClaims(billing, "a")...)
	released := driver.Result{Lease: s.assertClaims(billing, "a")[0].Lease, State: driver.Ready}
	s.recordResults(released, released)
	s.recordResults(released)
	assertEqual(s, "attempt", s.assertClaims(billing, "a")[0].Attempt, 2)
}

func (s *suite) WorkAcceptsSpecialBytesInAttempt() {
	s.addEvent("a")
	r := s.newResult(s.assertClaims(billing, "a")[0], driver.Ready, 0)
	r.Attempt.Error, r.Attempt.Output, r.Attempt.Status = specialBytes, specialBytes, math.MinInt32
	s.recordResults(r)
	s.assertClaims(billing, "a")
}

func (s *suite) WorkAssignsEachDeliveryToOneWorker() {
	const events = 120
	s.addEvents(events, newDelivery(billing), newDelivery(mailer))
	var (
		mu      sync.Mutex
		claimed = map[string]int{}
	)
	s.runConcurrently(4, func(worker int) error {
		claimRequests := []driver.ClaimRequest{newClaimRequest(billing, 7), newClaimRequest(mailer, 7)}
		if worker%2 == 0 {
			slices.Reverse(claimRequests)
		}
		for results := []driver.Result(nil); ; {
			got, err := s.store.Work(s.t.Context(), s.fillRequest(driver.WorkRequest{Results: results, ClaimRequests: claimRequests}))
			if err != nil {
				return err
			}
			results = nil
			for _, c := range slices.Concat(got.ClaimResults[0].Claims, got.ClaimResults[1].Claims) {
				results = append(results, s.newResult(c, driver.Done, 0))
				mu.Lock()
				claimed[fmt.Sprint(c.Lease.Event, c.Lease.Destination)]++
				mu.Unlock()
			}
			if results == nil {
				return nil
			}
		}
	})
	assertEqual(s, "deliveries claimed", len(claimed), 2*events)
	for delivery, n := range claimed {
		assertEqual(s, "claims on "+delivery, n, 1)
	}
}

func (s *suite) ClaimLimitReadsAndUpdatesDestinationState() {
	initial := s.readDestinationState(billing)
	if !initial.Now.Equal(s.now) || !initial.NextAttemptAt.Equal(time.Unix(0, 0)) || initial.CircuitOpen || initial.Paused || initial.Running != 0 {
		s.t.Fatalf("a new destination's state is %+v", initial)
	}
	next := s.now.Add(time.Second + 7*time.Nanosecond)
	for _, circuitOpen := range []bool{true, false} {
		s.requestClaims(driver.ClaimRequest{Destination: billing, ClaimLimit: func(f *driver.DestinationState, _ []driver.Claim) int {
			f.CircuitOpen, f.NextAttemptAt, f.Paused = circuitOpen, next, true
			return 0
		}})
		if got := s.readDestinationState(billing); got.CircuitOpen != circuitOpen || !got.NextAttemptAt.Equal(next) || got.Paused {
			s.t.Fatalf("the state is %+v, expected CircuitOpen %t, NextAttemptAt %s, and not paused", got, circuitOpen, next)
		}
		assertEqual(s, "CircuitOpen of another destination", s.readDestinationState(mailer).CircuitOpen, false)
	}
}

func (s *suite) ClaimLimitCallsAreSerialized() {
	const workers, requestCount, limit = 6, 5, 9
	s.addEvents(50)
	s.runConcurrently(workers, func(int) error {
		claimRequest := newClaimRequest(billing, 1)
		claimRequest.ClaimLimit = func(f *driver.DestinationState, candidates []driver.Claim) int {
			f.NextAttemptAt = f.NextAttemptAt.Add(time.Nanosecond)
			return min(len(candidates), limit-f.Running)
		}
		for range requestCount {
			if _, err := s.store.Work(s.t.Context(), s.fillRequest(driver.WorkRequest{ClaimRequests: []driver.ClaimRequest{claimRequest}})); err != nil {
				return err
			}
		}
		return nil
	})
	state := s.readDestinationState(billing)
	assertEqual(s, "changes kept", state.NextAttemptAt.UnixNano(), workers*requestCount)
	assertEqual(s, "running", state.Running, limit)
}

func (s *suite) ListDueDestinationsTracksDeliveryStates() {
	s.assertClaims(billing)
	s.assertClaims(mailer)
	assertDue := func(when string, names ...string) {
		s.t.Helper()
		assertEqual(s, "due "+when, s.listDueDestinations(), names)
	}
	assertDue("when empty")
	s.addEvent("a", newOrderedDelivery(1))
	s.addEvent("b", newOrderedDelivery(1))
	assertDue("when ready", billing)
	s.assertClaims(billing, "a")
	s.advanceClock(leaseDuration - time.Microsecond)
	assertDue("when running or blocked")
	s.advanceClock(time.Microsecond)
	assertDue("when expired", billing)
	s.recordResults(s.newResult(s.requestClaims(newClaimRequest(billing, 0)).Expired[0], driver.Waiting, time.Minute))
	s.advanceClock(time.Minute - time.Microsecond)
	assertDue("when waiting")
	s.advanceClock(time.Microsecond)
	assertDue("when done waiting", billing)
	s.finishClaims(driver.Dead, s.assertClaims(billing, "a")...)
	s.finishClaims(driver.Done, s.assertClaims(billing, "b")...)
	assertDue("when all have ended")
}

func (s *suite) ListDueDestinationsIncludesNewDestination() {
	s.addEvent("a")
	assertEqual(s, "due", s.listDueDestinations(), []string{billing})
}
