//go:build linux

package harness

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Load sends events First, First+1 and so on, each as soon as a connection is free.
type Load struct {
	Addr, Secret string
	Events       *EventGenerator
	First        int
	Conns        int
	// Path is the request path. Empty means the constant Path.
	Path string
	// Limit is the maximum number of events to send. Zero means no limit.
	Limit int
	// SendsPerEvent is the number of near-simultaneous requests for each event. Zero means 1.
	SendsPerEvent int
	// Requests, if set, are sent instead of Events. Limit must be <= len(Requests).
	Requests [][]byte
	// Delay is the sleep after each request.
	Delay time.Duration
}

// Result summarizes the requests and responses of a Load.
type Result struct {
	StartedAt time.Time
	Elapsed   time.Duration
	// Acked lists the events that got a 2xx, once each and in order.
	Acked []int
	// Next is the first event that was not sent.
	Next int
	// Statuses counts the requests by response status. Status 0 means no response.
	Statuses map[int]int
	// Latencies has an entry for each response, in ascending order.
	Latencies []time.Duration
}

// Run sends until ctx ends or the limit is reached, and waits for the last responses.
func (l Load) Run(ctx context.Context) Result {
	var (
		total = Result{StartedAt: time.Now(), Next: l.First, Statuses: map[int]int{}}
		next  atomic.Int64
		mu    sync.Mutex
		wg    sync.WaitGroup
	)
	for range l.Conns {
		wg.Go(func() {
			s := NewSender(l.Addr, l.Secret)
			defer s.Close()
			s.Path = cmp.Or(l.Path, Path)
			send := s.Post
			if l.Requests != nil {
				send = func(request []byte) (int, error) { return s.Send(request) }
			}
			var body []byte
			for ctx.Err() == nil {
				n := int(next.Add(1)-1) / max(l.SendsPerEvent, 1)
				if l.Limit > 0 && n >= l.Limit {
					return
				}
				if l.Requests == nil {
					body = l.Events.AppendBody(body[:0], l.First+n)
				} else {
					body = l.Requests[n]
				}
				startedAt := time.Now()
				status, err := send(body)
				elapsed := time.Since(startedAt)
				mu.Lock()
				total.recordResponse(l.First+n, status, elapsed)
				mu.Unlock()
				if err != nil {
					time.Sleep(20 * time.Millisecond)
				}
				time.Sleep(l.Delay)
			}
		})
	}
	wg.Wait()
	total.Elapsed = time.Since(total.StartedAt)
	slices.Sort(total.Latencies)
	slices.Sort(total.Acked)
	total.Acked = slices.Compact(total.Acked)
	return total
}

func (r *Result) recordResponse(event, status int, elapsed time.Duration) {
	r.Next = max(r.Next, event+1)
	r.Statuses[status]++
	if status != 0 {
		r.Latencies = append(r.Latencies, elapsed)
	}
	if status/100 == 2 {
		r.Acked = append(r.Acked, event)
	}
}

// Start runs the load in the background, until stop is called.
func (l Load) Start() (stop func() Result) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan Result, 1)
	go func() { done <- l.Run(ctx) }()
	return sync.OnceValue(func() Result {
		cancel()
		return <-done
	})
}
