package storetest

import (
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

func (s *suite) renewLeases(leases ...driver.Lease) (lost []driver.Lease) {
	s.t.Helper()
	return s.callWork(driver.WorkRequest{Renew: leases}).Lost
}

func (s *suite) assertExpired(n int) []driver.Claim {
	s.t.Helper()
	expired := s.requestClaims(newClaimRequest(billing, 0)).Expired
	assertEqual(s, "expired leases", len(expired), n)
	return expired
}

func (s *suite) LeaseIsExtendedByRenewal() {
	s.addEvent("a")
	c := s.assertClaims(billing, "a")[0]
	for range 5 {
		s.advanceClock(leaseDuration - time.Microsecond)
		s.assertExpired(0)
		assertEqual(s, "lost", s.renewLeases(c.Lease), nil)
	}
	s.advanceClock(leaseDuration)
	s.assertExpired(1)
}

func (s *suite) LeaseIsValidUntilReclaimed() {
	s.addEvents(2)
	claims := s.assertClaims(billing, "0", "1")
	s.advanceClock(time.Hour)
	got := s.callWork(driver.WorkRequest{
		Results:       []driver.Result{s.newResult(claims[0], driver.Done, 0)},
		Renew:         []driver.Lease{claims[1].Lease},
		ClaimRequests: []driver.ClaimRequest{newClaimRequest(billing, 5)},
	})
	assertEqual(s, "lost, expired and claimed", len(got.Lost)+len(got.ClaimResults[0].Expired)+len(got.ClaimResults[0].Claims), 0)
	assertEqual(s, "running", s.readDestinationState(billing).Running, 1)
}

func (s *suite) LeaseIsReclaimedWithoutCountingAttempt() {
	s.addEvent("a", newOrderedDelivery(-5))
	old := s.assertClaims(billing, "a")[0]
	s.advanceClock(leaseDuration)
	request := s.fillRequest(driver.WorkRequest{ClaimRequests: []driver.ClaimRequest{newClaimRequest(billing, 5)}})
	got, err := s.store.Work(s.t.Context(), request)
	s.requireNoError(err)
	assertEqual(s, "claims", len(got.ClaimResults[0].Claims), 0)
	assertEqual(s, "expired", got.ClaimResults[0].Expired, []driver.Claim{{
		Lease: driver.Lease{Event: old.Lease.Event, Destination: billing, OrderingKeyHash: -5, Token: request.Token},
		Nonce: old.Nonce, Attempt: 1, AttemptSinceReplay: 1,
	}})
	s.assertExpired(0) // The new lease has the full duration.
	s.finishClaims(driver.Ready, got.ClaimResults[0].Expired...)
	assertEqual(s, "attempt", s.assertClaims(billing, "a")[0].Attempt, 2)
}

func (s *suite) LeaseHasNoEffectOnceLost() {
	s.addEvent("a", newOrderedDelivery(1))
	s.addEvent("b", newOrderedDelivery(1))
	s.addEvent("other")
	claims := s.assertClaims(billing, "a", "other")
	stale, kept := claims[0], claims[1]
	s.advanceClock(leaseDuration)
	s.renewLeases(kept.Lease)
	s.finishClaims(driver.Ready, s.assertExpired(1)...)
	current := s.assertClaims(billing, "a")[0]

	useStaleLease := func() {
		s.t.Helper()
		for _, state := range []driver.State{driver.Done, driver.Dead, driver.Waiting, driver.Ready} {
			s.finishClaims(state, stale)
		}
		s.recordResults(driver.Result{Lease: stale.Lease, State: driver.Ready})
		assertEqual(s, "lost", s.renewLeases(kept.Lease, stale.Lease), []driver.Lease{stale.Lease})
	}
	useStaleLease()
	s.assertClaims(billing)
	assertEqual(s, "lost", s.renewLeases(current.Lease), nil)

	s.finishClaims(driver.Done, current)
	useStaleLease()
	assertEqual(s, "lost once done", s.renewLeases(current.Lease), []driver.Lease{current.Lease})
	s.assertClaims(billing, "b")
}

func (s *suite) LeaseIsScopedToDestination() {
	s.addEvent("a", newDelivery(billing), newDelivery(mailer))
	got := s.callWork(driver.WorkRequest{ClaimRequests: []driver.ClaimRequest{newClaimRequest(billing, 1), newClaimRequest(mailer, 1)}})
	s.finishClaims(driver.Done, got.ClaimResults[0].Claims...)
	assertEqual(s, "lost", s.renewLeases(got.ClaimResults[1].Claims[0].Lease), nil)
}

func (s *suite) SweepIsRequiredToApplyDueTimes() {
	s.addEvents(2)
	s.recordResults(s.newResult(s.assertClaims(billing, "0", "1")[0], driver.Waiting, time.Second))
	s.advanceClock(time.Hour)
	claimRequest := newClaimRequest(billing, 5)
	claimRequest.Sweep = false
	got := s.requestClaims(claimRequest)
	assertEqual(s, "claimed or expired without a sweep", len(got.Claims)+len(got.Expired), 0)
	s.assertExpired(1)
	assertEqual(s, "claims after a sweep", s.listProviderIDs(s.requestClaims(claimRequest).Claims), []string{"0"})
}

func (s *suite) SweepIsScopedToDestination() {
	s.addEvents(2, newDelivery(billing), newDelivery(mailer))
	s.recordResults(s.newResult(s.assertClaims(billing, "0", "1")[0], driver.Waiting, 2*time.Hour))
	claims := s.assertClaims(mailer, "0", "1")
	s.recordResults(s.newResult(claims[0], driver.Waiting, 2*time.Hour))
	s.advanceClock(leaseDuration)
	short := newClaimRequest(billing, 0)
	short.MaxDelay = time.Second
	assertEqual(s, "expired", len(s.requestClaims(short).Expired), 1)
	assertEqual(s, "lost", s.renewLeases(claims[1].Lease), nil)
	s.advanceClock(time.Second)
	s.assertClaims(billing, "0")
	s.assertClaims(mailer)
}

func (s *suite) SweepReportsMoreAtLimit() {
	const n = driver.SweepLimit + 3
	s.addEvents(n)
	s.requestClaims(newClaimRequest(billing, n))
	s.advanceClock(leaseDuration)
	first, second := s.requestClaims(newClaimRequest(billing, 0)), s.requestClaims(newClaimRequest(billing, 0))
	assertEqual(s, "expired", []int{len(first.Expired), len(second.Expired)}, []int{driver.SweepLimit, 3})
	assertEqual(s, "more", []bool{first.More, second.More}, []bool{true, false})

	s.finishClaims(driver.Waiting, append(first.Expired, second.Expired...)...)
	first, second = s.requestClaims(newClaimRequest(billing, n)), s.requestClaims(newClaimRequest(billing, n))
	assertEqual(s, "claims", []int{len(first.Claims), len(second.Claims)}, []int{driver.SweepLimit, 3})
	assertEqual(s, "more", []bool{first.More, second.More}, []bool{true, false})
}

func (s *suite) SweepClampsDueTimesAfterClockMovesBackward() {
	s.addEvents(2)
	s.recordResults(s.newResult(s.assertClaims(billing, "0", "1")[0], driver.Waiting, time.Minute))
	s.addEvent("ready")
	s.advanceClock(-365 * 24 * time.Hour)
	assertEqual(s, "due", s.listDueDestinations(), []string{billing})
	s.finishClaims(driver.Done, s.assertClaims(billing, "ready")...)

	s.advanceClock(leaseDuration - time.Microsecond)
	s.assertExpired(0)
	s.advanceClock(time.Microsecond)
	s.finishClaims(driver.Done, s.assertExpired(1)...)
	s.advanceClock(maxDelay - leaseDuration - time.Microsecond)
	s.assertClaims(billing)
	s.advanceClock(time.Microsecond)
	s.assertClaims(billing, "0")
}

// As text, 10.5 sorts after 10.50001, and a time in one zone after a later one in another.
func (s *suite) ClockIsComparedAcrossZonesAndFractions() {
	west, east := time.FixedZone("west", -5*3600), time.FixedZone("east", 9*3600)
	s.now = startTime.In(east)
	s.appendRecords(newRecord("later"), newRecord("sooner"))
	claims := s.assertClaims(billing, "later", "sooner")
	s.recordResults(s.newResult(claims[0], driver.Waiting, 500_010*time.Microsecond), s.newResult(claims[1], driver.Waiting, 500*time.Millisecond))
	for _, step := range []struct {
		after time.Duration
		zone  *time.Location
		names []string
	}{
		{499_999_990, east, nil},
		{500_000_000, west, []string{"sooner"}},
		{500_000_010, east, nil},
		{500_010_000, west, []string{"later"}},
	} {
		s.now = startTime.Add(step.after).In(step.zone)
		assertEqual(s, "anything is due", len(s.listDueDestinations()), len(step.names))
		s.assertClaims(billing, step.names...)
	}
	s.assertExpired(0)
}

func (s *suite) ZeroTimeUsesStoreClock() {
	s.now = time.Time{}
	if at := s.appendRecords(newRecord("a"))[0].ID.Time(); time.Since(at).Abs() > time.Hour {
		s.t.Fatalf("the event was stored at %s", at)
	}
	if at := s.readDestinationState(billing).Now; time.Since(at).Abs() > time.Hour {
		s.t.Fatalf("DestinationState.Now is %s", at)
	}
	s.finishClaims(driver.Waiting, s.assertClaims(billing, "a")...)
	assertEqual(s, "due", s.listDueDestinations(), []string{billing})
	s.recordResults(s.newResult(s.assertClaims(billing, "a")[0], driver.Waiting, 2*time.Hour))
	assertEqual(s, "due", s.listDueDestinations(), nil)
	s.assertClaims(billing)
	s.now = time.Now().Add(3 * time.Hour)
	s.assertClaims(billing, "a")
}
