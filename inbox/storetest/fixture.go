package storetest

import (
	"crypto/sha256"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

const (
	sourceName    = "shop"
	billing       = "billing"
	mailer        = "mailer"
	leaseDuration = 15 * time.Second
	maxDelay      = 6 * time.Hour
	// specialBytes contains what text columns reject or interpret: NUL, its JSON escape, a lone
	// surrogate, SQL metacharacters and truncated UTF-8.
	specialBytes = "a\x00b\\u0000\xed\xa0\x80\xff'\"%_$1@events\xe2\x82"
)

func newKey(name string) driver.Key {
	sum := sha256.Sum256([]byte(name))
	return driver.Key{Hash: [16]byte(sum[:])}
}

func newLookupOnlyKey(name string) driver.Key {
	k := newKey(name)
	k.LookupOnly = true
	return k
}

func newDelivery(destination string) driver.NewDelivery {
	return driver.NewDelivery{Destination: destination, State: driver.Ready, Nonce: 7}
}

func newOrderedDelivery(keyHash int64) driver.NewDelivery {
	r := newDelivery(billing)
	r.OrderingKeyHash = keyHash
	return r
}

func newUnroutedDelivery() driver.NewDelivery {
	return driver.NewDelivery{Destination: driver.Router(sourceName), State: driver.Unrouted}
}

// newRecord returns a record whose key, provider ID and payload are name. Without deliveries, it
// has one to billing.
func newRecord(name string, deliveries ...driver.NewDelivery) driver.Record {
	if deliveries == nil {
		deliveries = []driver.NewDelivery{newDelivery(billing)}
	}
	return driver.Record{
		Keys:       []driver.Key{newKey(name)},
		Event:      &driver.Event{Source: sourceName, Type: "order.paid", ProviderID: name, Payload: []byte(name)},
		Deliveries: deliveries,
	}
}

func (s *suite) appendRecords(records ...driver.Record) []driver.AppendResult {
	s.t.Helper()
	stored, err := s.store.Append(s.t.Context(), s.now, records)
	s.requireNoError(err)
	assertEqual(s, "results of Append", len(stored), len(records))
	return stored
}

// addEvent advances the clock by a millisecond and stores an event, which must not be a duplicate.
func (s *suite) addEvent(name string, deliveries ...driver.NewDelivery) driver.EventID {
	s.t.Helper()
	s.advanceClock(time.Millisecond)
	stored := s.appendRecords(newRecord(name, deliveries...))[0]
	assertEqual(s, name+" is a duplicate", stored.Duplicate, false)
	return stored.ID
}

func newToken() int64 { return 1 + rand.Int64N(math.MaxInt64) }

// fillRequest sets the request's time, lease duration and a new token.
func (s *suite) fillRequest(request driver.WorkRequest) driver.WorkRequest {
	request.Now, request.Lease, request.Token = s.now, leaseDuration, newToken()
	return request
}

func (s *suite) callWork(request driver.WorkRequest) driver.WorkResponse {
	s.t.Helper()
	got, err := s.store.Work(s.t.Context(), s.fillRequest(request))
	s.requireNoError(err)
	assertEqual(s, "claim results", len(got.ClaimResults), len(request.ClaimRequests))
	return got
}

// newClaimRequest returns a request that sweeps and claims up to maxClaims deliveries.
func newClaimRequest(destination string, maxClaims int) driver.ClaimRequest {
	return driver.ClaimRequest{
		Destination: destination, Max: maxClaims, Sweep: true, MaxDelay: maxDelay,
		ClaimLimit: func(_ *driver.DestinationState, candidates []driver.Claim) int { return len(candidates) },
	}
}

func (s *suite) requestClaims(w driver.ClaimRequest) driver.ClaimResult {
	s.t.Helper()
	return s.callWork(driver.WorkRequest{ClaimRequests: []driver.ClaimRequest{w}}).ClaimResults[0]
}

// assertClaims claims all Ready deliveries of destination, which must be of the named events, in
// order.
func (s *suite) assertClaims(destination string, names ...string) []driver.Claim {
	s.t.Helper()
	claims := s.requestClaims(newClaimRequest(destination, 100)).Claims
	assertEqual(s, "claims on "+destination, s.listProviderIDs(claims), names)
	return claims
}

func (s *suite) loadClaimedEvent(c driver.Claim) driver.Event {
	events, err := s.store.LoadEvents(s.t.Context(), []driver.EventID{c.Lease.Event})
	if err != nil || events[c.Lease.Event] == nil {
		s.t.Errorf("the claimed event %s was not loaded: %v", c.Lease.Event, err)
		return driver.Event{}
	}
	return *events[c.Lease.Event]
}

func (s *suite) listProviderIDs(claims []driver.Claim) (names []string) {
	for _, c := range claims {
		names = append(names, s.loadClaimedEvent(c).ProviderID)
	}
	return names
}

func (s *suite) newResult(c driver.Claim, state driver.State, delay time.Duration) driver.Result {
	attempt := &driver.Attempt{Number: c.Attempt, At: s.now, Duration: time.Millisecond}
	if state != driver.Done {
		attempt.Error = "attempt failed"
	}
	return driver.Result{Lease: c.Lease, State: state, Delay: delay, Attempt: attempt}
}

func (s *suite) recordResults(results ...driver.Result) {
	s.t.Helper()
	s.callWork(driver.WorkRequest{Results: results})
}

// finishClaims records one attempt for each claim, with the given state and no delay.
func (s *suite) finishClaims(state driver.State, claims ...driver.Claim) {
	s.t.Helper()
	var results []driver.Result
	for _, c := range claims {
		results = append(results, s.newResult(c, state, 0))
	}
	s.recordResults(results...)
}

// readDestinationState returns the state that ClaimLimit receives, and claims nothing.
func (s *suite) readDestinationState(destination string) (state driver.DestinationState) {
	s.t.Helper()
	s.requestClaims(driver.ClaimRequest{Destination: destination, ClaimLimit: func(f *driver.DestinationState, _ []driver.Claim) int {
		state = *f
		return 0
	}})
	return state
}

func (s *suite) listDueDestinations() []string {
	s.t.Helper()
	due, err := s.store.ListDueDestinations(s.t.Context(), s.now, driver.ClockLimits{})
	s.requireNoError(err)
	slices.Sort(due)
	return due
}

// runConcurrently calls do n times concurrently, and fails the test if any call returns an error.
func (s *suite) runConcurrently(n int, do func(i int) error) {
	s.t.Helper()
	var wg sync.WaitGroup
	errs, begin := make([]error, n), make(chan struct{})
	for i := range n {
		wg.Go(func() {
			<-begin
			errs[i] = do(i)
		})
	}
	close(begin)
	wg.Wait()
	for _, err := range errs {
		s.requireNoError(err)
	}
}
