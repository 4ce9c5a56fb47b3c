package storetest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/ops"
)

// lockedRand is a seeded random number generator that is safe for concurrent use.
type lockedRand struct {
	mu  sync.Mutex
	rng *rand.Rand
}

func (r *lockedRand) intN(n int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.rng.IntN(n)
}

var errConnection = errors.New("connection lost")

// faultyStore wraps the store of one worker. Work fails at random, before or after its commit.
// After a simulated crash, Work does nothing until crashed is reset.
type faultyStore struct {
	driver.Store
	random  *lockedRand
	crashed bool
	crashes int
}

func (f *faultyStore) Work(ctx context.Context, request driver.WorkRequest) (driver.WorkResponse, error) {
	outcome := f.random.intN(30)
	if outcome == 0 && !f.crashed {
		return driver.WorkResponse{}, errConnection
	}
	if !f.crashed && outcome != 1 {
		got, err := f.Store.Work(ctx, request)
		switch {
		case err == nil && outcome == 2:
			return driver.WorkResponse{}, errConnection
		case err != nil || outcome != 3:
			return got, err
		}
	}
	if !f.crashed {
		f.crashed = true
		f.crashes++
	}
	return driver.WorkResponse{ClaimResults: make([]driver.ClaimResult, len(request.ClaimRequests))}, nil
}

// orderChecker is a handler that fails at random and checks the order of its calls. An event's
// type is its ordering key, and its ID is a sequence number.
type orderChecker struct {
	s      *suite
	random *lockedRand

	mu        sync.Mutex
	running   map[string]bool // by destination and key
	latest    map[string]int
	succeeded map[string]bool // by destination and id
	failures  int
}

func (r *orderChecker) handle(_ context.Context, e inbox.Event) error {
	orderingKey := e.Destination + "/" + e.Type
	n, err := strconv.Atoi(e.ID)
	r.mu.Lock()
	if r.running[orderingKey] || n < r.latest[orderingKey] || err != nil {
		r.s.t.Errorf("%s: event %s started after event %d, which is running: %t", orderingKey, e.ID, r.latest[orderingKey], r.running[orderingKey])
	}
	r.running[orderingKey], r.latest[orderingKey] = true, n
	r.mu.Unlock()

	for range r.random.intN(20) {
		runtime.Gosched()
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.running[orderingKey] = false
	outcome := r.random.intN(16)
	if outcome > 4 {
		r.succeeded[e.Destination+"/"+e.ID] = true
		return nil
	}
	r.failures++
	if outcome == 4 {
		panic("the handler has a bug")
	}
	return []error{errHandler, inbox.Unavailable(errHandler), inbox.RetryAfter(0, errHandler), inbox.Permanent(errHandler)}[outcome]
}

func (s *suite) InboxKeepsOrderUnderFaultsSeed1() { s.runRandomFaults(1) }

func (s *suite) InboxKeepsOrderUnderFaultsSeed2() {
	if testing.Short() {
		s.t.Skip("-short runs one seed")
	}
	s.runRandomFaults(2)
}

// runRandomFaults runs three workers and a sender concurrently, in rounds. The clock advances only
// between rounds, so that the lease of a running worker never expires.
func (s *suite) runRandomFaults(seed uint64) {
	const (
		events, perRound, keys = 90, 6, 5
		attempts               = 4
	)
	random := &lockedRand{rng: rand.New(rand.NewPCG(seed, 0))}
	r := &orderChecker{s: s, random: random, running: map[string]bool{}, latest: map[string]int{}, succeeded: map[string]bool{}}
	workers := []*faultyStore{{Store: s.store, random: random}, {Store: s.store, random: random}, {Store: s.store, random: random}}
	f := s.newClusterOnStores([]inbox.Destination{
		{Handler: r.handle, OrderBy: orderByType, Concurrency: 3, Retry: inbox.Retry{Attempts: attempts}},
		{Handler: r.handle, OrderBy: orderByType, Name: mailer, Retry: inbox.Retry{Attempts: attempts}},
	}, workers[0], workers[1], workers[2])

	sent := 0
	send := func() error {
		for end := min(sent+perRound, events); sent < end; sent++ {
			// Sometimes resend an earlier event first.
			for _, n := range []int{sent - random.intN(sent+1)*random.intN(2), sent} {
				e := hookwell.Event{ID: strconv.Itoa(n), Type: strconv.Itoa(n % keys)}
				if _, err := f.instances[random.intN(len(workers))].Receive(s.t.Context(), f.Source, e); err != nil {
					return err
				}
			}
		}
		return nil
	}
	for round, pending := 0, true; pending; round++ {
		if round == 1000 {
			s.t.Fatal("deliveries are still pending after 1000 rounds")
		}
		s.runConcurrently(len(workers)+1, func(i int) error {
			if i == len(workers) {
				return send()
			}
			workers[i].crashed = false
			if err := f.drainInstance(s.t.Context(), i); !errors.Is(err, errConnection) {
				return err
			}
			return nil
		})
		f.Clock.Advance(time.Duration(random.intN(90)) * time.Second)
		left, err := f.Ops.Status(s.t.Context())
		s.requireNoError(err)
		pending = sent < events
		for _, destination := range left.Destinations {
			pending = pending || destination.Backlog.N > 0
		}
	}

	assertEqual(s, "events", len(f.Events()), events)
	for _, id := range newNumericIDs(events) {
		deliveries := f.Event(id).Deliveries
		assertEqual(s, "deliveries of "+id, len(deliveries), 2)
		for _, delivery := range deliveries {
			s.requireNoError(checkFinalState(delivery, attempts, r.succeeded[delivery.Destination+"/"+id]))
		}
	}
	if crashes := workers[0].crashes + workers[1].crashes + workers[2].crashes; crashes < 3 || r.failures < 20 {
		s.t.Fatalf("too few faults: %d crashes and %d failures, expected at least 3 and 20", crashes, r.failures)
	}
}

// checkFinalState checks that d is Done or Dead, and that its attempts agree with that state.
func checkFinalState(d ops.Delivery, maxAttempts int, succeeded bool) error {
	n := len(d.Attempts)
	ok := n > 0 && n <= maxAttempts
	for i, a := range d.Attempts {
		ok = ok && a.Number == i+1 && (a.Error == "") == (i == n-1 && d.State == ops.Done)
	}
	switch {
	case ok && d.State == ops.Done && succeeded:
	case ok && d.State == ops.Dead && (n == maxAttempts || d.Attempts[n-1].Error == errHandler.Error()):
	default:
		return fmt.Errorf("a delivery whose handler succeeded (%t) ended as %+v", succeeded, d)
	}
	return nil
}
