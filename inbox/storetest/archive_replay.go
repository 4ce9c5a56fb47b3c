package storetest

import (
	"slices"
	"strconv"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

type statesByDestination = map[string]driver.State

// assertReplay checks how many deliveries a replay changes, and that a dry run agrees.
func (s *suite) assertReplay(options driver.ReplayOptions, expectedCount int, ids ...driver.EventID) {
	s.t.Helper()
	planned, err := s.store.Replay(s.t.Context(), s.now, driver.Selection{Events: ids, DryRun: true}, options)
	s.requireNoError(err)
	changes, err := s.store.Replay(s.t.Context(), s.now, driver.Selection{Events: ids}, options)
	s.requireNoError(err)
	assertEqual(s, "changes of the dry run", planned, changes)
	assertEqual(s, "replayed deliveries", len(slices.DeleteFunc(changes, func(c driver.Change) bool { return c.Offer })), expectedCount)
}

func (s *suite) assertDiscard(expectedCount int, ids ...driver.EventID) {
	s.t.Helper()
	changes, err := s.store.Discard(s.t.Context(), s.now, driver.Selection{Events: ids})
	s.requireNoError(err)
	assertEqual(s, "discarded deliveries", len(changes), expectedCount)
}

// finishRoutings claims all deliveries of router, and reroutes each to deliveries.
func (s *suite) finishRoutings(router string, deliveries ...driver.NewDelivery) {
	s.t.Helper()
	var routings []driver.Routing
	for _, c := range s.requestClaims(newClaimRequest(router, 100)).Claims {
		routings = append(routings, driver.Routing{Lease: c.Lease, Deliveries: deliveries})
	}
	s.requireNoError(s.store.Reroute(s.t.Context(), s.now, routings))
}

// runRouter routes the deliveries that await routing for a destination, and offers nothing.
func (s *suite) runRouter(destination string, deliveries ...driver.NewDelivery) {
	s.t.Helper()
	s.finishRoutings(driver.DestinationRouter(destination), deliveries...)
	s.finishRoutings(driver.Router(sourceName))
}

func (s *suite) ReplayResetsAttemptsAndSkipsDone() {
	id := s.addEvent("a", newDelivery(billing), newDelivery(mailer))
	s.finishClaims(driver.Dead, s.assertClaims(billing, "a")...)
	s.finishClaims(driver.Done, s.assertClaims(mailer, "a")...)
	s.advanceClock(7 * 24 * time.Hour)
	s.assertReplay(driver.ReplayOptions{}, 1, id, id+1)
	s.assertReplay(driver.ReplayOptions{}, 0, id)
	// A worker of version 0.1.0 claims only the source's router, which must lose no delivery.
	s.finishRoutings(driver.Router(sourceName), newDelivery(billing), newDelivery(mailer), newDelivery("added"))
	s.assertClaims(billing)
	s.runRouter(billing, newDelivery(billing))
	s.assertDeliveryStates(id, statesByDestination{billing: driver.Ready, mailer: driver.Done, "added": driver.Ready})
	c := s.assertClaims(billing, "a")[0]
	assertEqual(s, "Attempt, AttemptSinceReplay and Nonce", [3]int64{int64(c.Attempt), int64(c.AttemptSinceReplay), c.Nonce}, [3]int64{2, 1, 7})
	s.finishClaims(driver.Done, c)
	assertEqual(s, "attempts in the history", len(s.loadEvent(id).Deliveries[1].History), 2)
}

func (s *suite) ReplayOfDoneChangesNonce() {
	id := s.addEvent("a")
	s.finishClaims(driver.Done, s.assertClaims(billing, "a")...)
	s.assertReplay(driver.ReplayOptions{}, 0, id)
	s.finishRoutings(driver.Router(sourceName), newDelivery(billing))
	s.assertDeliveryStates(id, statesByDestination{billing: driver.Done})
	s.assertReplay(driver.ReplayOptions{IncludeDone: true}, 1, id)
	s.runRouter(billing, newDelivery(billing))
	assertEqual(s, "nonce", s.assertClaims(billing, "a")[0].Nonce, 8)
}

func (s *suite) ReplayEnqueuesAtTailOldestFirst() {
	a, b := s.addEvent("a", newOrderedDelivery(2)), s.addEvent("b")
	s.addEvent("c", newOrderedDelivery(1))
	claims := s.assertClaims(billing, "a", "b", "c")
	s.finishClaims(driver.Dead, claims[:2]...)
	s.assertReplay(driver.ReplayOptions{}, 2, b, a)
	s.runRouter(billing, newOrderedDelivery(1))
	s.addEvent("d", newOrderedDelivery(1))
	s.assertClaims(billing)
	s.finishClaims(driver.Done, claims[2])
	for _, name := range []string{"a", "b", "d"} {
		s.finishClaims(driver.Done, s.assertClaims(billing, name)...)
	}
}

func (s *suite) ReplayNeverSupersedesNewerEvent() {
	old, latest := s.addEvent("old", newDebouncedDelivery(1)), s.addEvent("latest", newDebouncedDelivery(1))
	s.assertReplay(driver.ReplayOptions{IncludeDone: true}, 1, old, latest)
	s.runRouter(billing, newDebouncedDelivery(1))
	s.assertDeliveryStates(old, statesByDestination{billing: driver.Superseded})
	s.assertReplay(driver.ReplayOptions{IncludeDone: true, NamedByID: true}, 1, old, latest)
	s.runRouter(billing, newDebouncedDelivery(1))
	s.finishClaims(driver.Done, s.assertClaimsAfter(debounce, "latest")...)
	s.assertClaims(billing, "old")
}

func (s *suite) ReplayCancelsRetryDelay() {
	unordered, head := s.addEvent("unordered"), s.addEvent("head", newOrderedDelivery(1))
	s.addEvent("next", newOrderedDelivery(1))
	for _, c := range s.assertClaims(billing, "unordered", "head") {
		s.recordResults(s.newResult(c, driver.Waiting, time.Hour))
	}
	s.assertReplay(driver.ReplayOptions{}, 1, unordered)
	s.runRouter(billing, newDelivery(billing))
	assertEqual(s, "AttemptSinceReplay", s.assertClaims(billing, "unordered")[0].AttemptSinceReplay, 2)
	s.assertReplay(driver.ReplayOptions{}, 1, head)
	s.assertClaims(billing)
	s.runRouter(billing, newOrderedDelivery(1))
	s.recordResults(s.newResult(s.assertClaims(billing, "head")[0], driver.Waiting, time.Hour))

	s.assertReplay(driver.ReplayOptions{}, 1, head)
	s.runRouter(billing)
	s.assertDeliveryStates(head, statesByDestination{billing: driver.Discarded})
	s.assertClaims(billing, "next")
}

func (s *suite) ReplayReroutesRoutingErrorsAndUnroutedEvents() {
	fault := driver.NewDelivery{Destination: billing, State: driver.Dead, RoutingError: "no such field"}
	faulty := s.addEvent("faulty", fault)
	s.assertReplay(driver.ReplayOptions{}, 1, faulty)
	fault.RoutingError = specialBytes
	s.runRouter(billing, fault)
	assertEqual(s, "deliveries", s.loadEvent(faulty).Deliveries, []driver.Delivery{{Destination: billing, State: driver.Dead, RoutingError: specialBytes}})
	s.assertReplay(driver.ReplayOptions{}, 1, faulty)
	s.runRouter(billing)
	s.assertDeliveryStates(faulty, statesByDestination{driver.Router(sourceName): driver.Unrouted})
	s.assertReplay(driver.ReplayOptions{}, 1, faulty)
	s.finishRoutings(driver.Router(sourceName), newOrderedDelivery(1))
	s.assertDeliveryStates(faulty, statesByDestination{billing: driver.Ready})
}

func (s *suite) ReplaySkipsDiscardedUnlessNamedByID() {
	a, b := s.addEvent("a"), s.addEvent("b", newUnroutedDelivery())
	s.assertDiscard(2, a, b)
	s.assertReplay(driver.ReplayOptions{IncludeDone: true}, 0, a, b)
	s.assertClaims(driver.Router(sourceName))
	s.assertReplay(driver.ReplayOptions{NamedByID: true}, 2, a, b)
	s.assertClaims(driver.Router(sourceName), "a", "b")
	s.runRouter(billing, newDelivery(billing))
	assertEqual(s, "nonce", s.assertClaims(billing, "a")[0].Nonce, 7)
}

func (s *suite) DiscardCancelsClaimedRouting() {
	id := s.addEvent("a")
	s.finishClaims(driver.Dead, s.assertClaims(billing, "a")...)
	selection := driver.Selection{Events: []driver.EventID{id}}
	// The event has no delivery to mailer, so that replay only offers it.
	for _, selection.Destination = range []string{billing, mailer} {
		_, err := s.store.Replay(s.t.Context(), s.now, selection, driver.ReplayOptions{NamedByID: true})
		s.requireNoError(err)
		claim := s.assertClaims(driver.DestinationRouter(selection.Destination), "a")[0]
		s.assertDiscard(1, id)
		s.requireNoError(s.store.Reroute(s.t.Context(), s.now, []driver.Routing{{Lease: claim.Lease, Deliveries: []driver.NewDelivery{newDelivery(selection.Destination)}}}))
		s.assertDeliveryStates(id, statesByDestination{billing: driver.Discarded})
	}
}

func (s *suite) DiscardUnblocksOrderingKeyAndSkipsDone() {
	done := s.addFinishedEvent("done", driver.Done)
	dead := s.addFinishedEvent("dead", driver.Dead)
	head := s.addEvent("head", newOrderedDelivery(1), newDelivery(mailer))
	second := s.addEvent("second", newOrderedDelivery(1))
	s.addEvent("third", newOrderedDelivery(1))
	s.finishClaims(driver.Done, s.assertClaims(mailer, "head")...)
	s.assertDiscard(3, done, dead, head, second)
	s.assertDiscard(0, done, dead, head, second)
	s.assertDeliveryStates(done, statesByDestination{"finished": driver.Done})
	s.assertDeliveryStates(head, statesByDestination{billing: driver.Discarded, mailer: driver.Done})
	s.assertClaims(billing, "third")
}

func (s *suite) DiscardWaitsForRunningAttempt() {
	fails, succeeds, replayed := s.addEvent("fails", newOrderedDelivery(1)), s.addEvent("succeeds"), s.addEvent("replayed")
	s.addEvent("next", newOrderedDelivery(1))
	claims := s.assertClaims(billing, "fails", "succeeds", "replayed")
	s.assertDiscard(3, fails, succeeds, replayed)
	s.assertDiscard(0, fails)
	s.assertReplay(driver.ReplayOptions{}, 0, fails)
	s.assertReplay(driver.ReplayOptions{NamedByID: true}, 1, replayed)
	s.assertClaims(billing)
	s.advanceClock(time.Second)
	s.recordResults(s.newResult(claims[0], driver.Ready, 0), s.newResult(claims[1], driver.Done, 0), s.newResult(claims[2], driver.Ready, 0))
	s.assertDeliveryStates(fails, statesByDestination{billing: driver.Discarded})
	s.assertDeliveryStates(succeeds, statesByDestination{billing: driver.Done})
	s.assertClaims(billing, "replayed", "next")
}

func (s *suite) DiscardAndReplayRunConcurrentlyWithWork() {
	var ids []driver.EventID
	for i := range 24 {
		ids = append(ids, s.addEvent(strconv.Itoa(i), newOrderedDelivery(int64(1+i%3))))
	}
	ctx, all := s.t.Context(), driver.ReplayOptions{IncludeDone: true, NamedByID: true}
	routeAll := func() error {
		result, err := s.store.Work(ctx, s.fillRequest(driver.WorkRequest{ClaimRequests: []driver.ClaimRequest{newClaimRequest(driver.DestinationRouter(billing), len(ids))}}))
		if err != nil {
			return err
		}
		var routings []driver.Routing
		for _, c := range result.ClaimResults[0].Claims {
			routings = append(routings, driver.Routing{Lease: c.Lease, Deliveries: []driver.NewDelivery{newOrderedDelivery(int64(1 + slices.Index(ids, c.Lease.Event)%3))}})
		}
		return s.store.Reroute(ctx, s.now, routings)
	}
	s.runConcurrently(5, func(role int) (err error) {
		for i := 0; err == nil && i < 12; i++ {
			switch role {
			case 0:
				_, err = s.store.Discard(ctx, s.now, driver.Selection{Events: ids[i : 2*i]})
			case 1:
				_, err = s.store.Replay(ctx, s.now, driver.Selection{Events: ids[:2*i]}, all)
			case 2:
				err = routeAll()
			default:
				var got driver.WorkResponse
				if got, err = s.store.Work(ctx, s.fillRequest(driver.WorkRequest{ClaimRequests: []driver.ClaimRequest{newClaimRequest(billing, 2)}})); err == nil {
					var request driver.WorkRequest
					for _, c := range got.ClaimResults[0].Claims {
						request.Results = append(request.Results, s.newResult(c, driver.Dead, 0))
					}
					_, err = s.store.Work(ctx, s.fillRequest(request))
				}
			}
		}
		return err
	})
	// Each ordering key still has exactly one head.
	_, err := s.store.Replay(ctx, s.now, driver.Selection{Events: ids}, all)
	s.requireNoError(err)
	s.requireNoError(routeAll())
	s.finishRoutings(driver.Router(sourceName))
	for range len(ids) / 3 {
		claims := s.requestClaims(newClaimRequest(billing, 100)).Claims
		assertEqual(s, "heads", len(claims), 3)
		s.finishClaims(driver.Done, claims...)
	}
	s.assertQueueEmpty()
}
