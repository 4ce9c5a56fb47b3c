//go:build linux

package harness

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"
)

// Sink is a mock destination. It checks the body of each event, and records when the event first
// arrived at each path.
type Sink struct {
	*httptest.Server
	events  *EventGenerator
	buffers sync.Pool

	mu             sync.Mutex
	seen           map[string]map[int]bool
	arrivals       []time.Time
	arrivalOrder   []int
	reject         RejectFunc
	corruptedCount int
}

// RejectFunc may write an error response to the delivery of an event, and reports whether it did.
type RejectFunc func(w http.ResponseWriter, event int) bool

// NewSink starts a sink on loopback.
func NewSink(events *EventGenerator) *Sink {
	s := &Sink{events: events, seen: map[string]map[int]bool{}}
	s.buffers.New = func() any { return new(bytes.Buffer) }
	s.Server = httptest.NewServer(http.HandlerFunc(s.handleDelivery))
	return s
}

func (s *Sink) handleDelivery(w http.ResponseWriter, r *http.Request) {
	buf := s.buffers.Get().(*bytes.Buffer)
	defer s.buffers.Put(buf)
	buf.Reset()
	if _, err := buf.ReadFrom(r.Body); err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	buf.Grow(buf.Len())
	i := s.events.IdentifyBody(buf.Bytes())

	s.mu.Lock()
	defer s.mu.Unlock()
	if i >= 0 && s.reject != nil && s.reject(w, i) {
		return
	}
	w.WriteHeader(http.StatusNoContent)
	if s.seen[r.URL.Path] == nil {
		s.seen[r.URL.Path] = map[int]bool{}
	}
	if seen := s.seen[r.URL.Path]; i < 0 {
		s.corruptedCount++
	} else if !seen[i] {
		seen[i] = true
		s.arrivals, s.arrivalOrder = append(s.arrivals, time.Now()), append(s.arrivalOrder, i)
	}
}

// SetRejectFunc makes the sink call reject for each delivery, one at a time. A rejected delivery is
// not an arrival.
func (s *Sink) SetRejectFunc(reject RejectFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reject = reject
}

// ListArrivedEvents returns the event of each first delivery so far, in order of arrival.
func (s *Sink) ListArrivedEvents() []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.arrivalOrder)
}

// WaitForArrivals waits for n first deliveries, and returns the times of all so far. It fails if a
// body was corrupted, or if no new delivery arrives within timeout.
func (s *Sink) WaitForArrivals(n int, timeout time.Duration) (at []time.Time, err error) {
	err = WaitUntilZero(timeout, func() (int, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if at = s.arrivals; s.corruptedCount > 0 {
			return 0, fmt.Errorf("%d bodies arrived corrupted", s.corruptedCount)
		}
		return n - len(at), nil
	})
	return at, err
}

// WaitForEvents waits until each of events has arrived at path. It fails as WaitForArrivals does.
func (s *Sink) WaitForEvents(path string, events []int, timeout time.Duration) error {
	missing := slices.Clone(events)
	err := WaitUntilZero(timeout, func() (int, error) {
		s.mu.Lock()
		defer s.mu.Unlock()
		for len(missing) > 0 && s.seen[path][missing[0]] {
			missing = missing[1:]
		}
		return len(missing), nil
	})
	if err != nil {
		err = fmt.Errorf("event %d was acknowledged and never delivered", missing[0])
	}
	_, corruptionErr := s.WaitForArrivals(0, 0)
	return errors.Join(err, corruptionErr)
}

// ErrNoProgress is wrapped by the error that WaitUntilZero returns on a timeout.
var ErrNoProgress = errors.New("no progress")

// WaitUntilZero polls countRemaining until it returns <= 0. It fails if the count is unchanged for
// timeout. The poll interval grows with the duration of countRemaining.
func WaitUntilZero(timeout time.Duration, countRemaining func() (int, error)) error {
	for last, changedAt := 0, time.Now(); ; {
		polledAt := time.Now()
		n, err := countRemaining()
		switch {
		case err != nil || n <= 0:
			return err
		case n != last:
			last, changedAt = n, time.Now()
		case time.Since(changedAt) > timeout:
			return fmt.Errorf("%w for %s, with %d left", ErrNoProgress, timeout, n)
		}
		time.Sleep(min(5*time.Millisecond+20*time.Since(polledAt), 250*time.Millisecond))
	}
}
