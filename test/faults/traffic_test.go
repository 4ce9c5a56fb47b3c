//go:build linux

package faults

import (
	"context"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

const senderCount = 32

// traffic simulates a provider. It retries most events until they are acknowledged, abandons a
// few, and resends some, immediately or much later.
type traffic struct {
	// Once acked reaches quota, the senders slow down, so that the faults are spread over the events.
	quota, acked atomic.Int64
	next, clock  atomic.Int64
	unstored     atomic.Int64 // responses with status 503
	stop         func()

	mu       sync.Mutex
	requests []request
}

func startTraffic(seed uint64, secret string, addrs [nodeCount]string) *traffic {
	ctx, cancel := context.WithCancel(context.Background())
	var wg sync.WaitGroup
	t := &traffic{stop: func() { cancel(); wg.Wait() }}
	events := newEventGenerator()
	for i := range senderCount {
		wg.Go(func() {
			var conns [nodeCount]*harness.Sender
			for n := range conns {
				conns[n] = harness.NewSender(addrs[(i+n)%nodeCount], secret)
				conns[n].Timeout = 2 * lease
				defer conns[n].Close()
			}
			random := rand.New(rand.NewPCG(seed, uint64(i)))
			for ctx.Err() == nil {
				event, isNew := t.pickEvent(random)
				body := events.AppendBody(nil, event)
				for attempt := 0; ctx.Err() == nil; attempt++ {
					acked := t.send(conns[attempt%nodeCount], event, body)
					if acked && isNew {
						t.acked.Add(1)
					}
					if acked || random.IntN(8) == 0 {
						break
					}
					time.Sleep(10 * time.Millisecond)
				}
				t.waitIfOverQuota(ctx, random)
			}
		})
	}
	return t
}

// waitIfOverQuota sleeps longer the further acked is past quota, or until quota is raised. Otherwise a
// backlog could keep one node in all of a destination's slots, and the other from its failpoint.
func (t *traffic) waitIfOverQuota(ctx context.Context, random *rand.Rand) {
	excess := max(t.acked.Load()-t.quota.Load(), 0)
	delay := time.Duration(random.Int64N(min(100+2*excess, 1000))) * time.Millisecond
	for deadline := time.Now().Add(delay); time.Now().Before(deadline) && t.acked.Load() >= t.quota.Load() && ctx.Err() == nil; {
		time.Sleep(20 * time.Millisecond)
	}
}

func (t *traffic) pickEvent(random *rand.Rand) (event int, isNew bool) {
	switch sent, choice := int(t.next.Load()), random.IntN(20); {
	case sent > 0 && choice == 0:
		return sent - 1, false
	case sent > 0 && choice == 1:
		return random.IntN(sent), false
	}
	return int(t.next.Add(1)) - 1, true
}

func (t *traffic) send(to *harness.Sender, event int, body []byte) (acked bool) {
	r := request{event: event, sent: t.clock.Add(1)}
	r.status, _ = to.Post(body) // A status of zero records the error.
	r.responded = t.clock.Add(1)
	if r.status == http.StatusServiceUnavailable {
		t.unstored.Add(1)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.requests = append(t.requests, r)
	return r.status == http.StatusNoContent
}
