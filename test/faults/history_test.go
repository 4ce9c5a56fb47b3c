//go:build linux

package faults

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sort"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// The guarantees that a history can violate.
const (
	enoughTraffic     = "there is enough traffic"
	validStatus       = "a valid request gets 204 or 503"
	ackedIsStored     = "acknowledged means stored"
	storedOnce        = "one event per key"
	sameBytes         = "bytes are unchanged"
	deliveryEnds      = "every delivery ends"
	stableKey         = "the idempotency key is the same on every attempt"
	inOrder           = "order per key"
	exactLedger       = "the ledger is exact"
	withinConcurrency = "concurrency is limited across nodes"
)

// history is the record of one scenario. Events are identified by index, which is -1 for an event
// that differs from what was sent.
type history struct {
	requests []request
	// calls are the handler calls, in chronological order.
	calls []handlerCall

	// The remaining fields are the final content of the database.
	events        []storedEvent
	deliveries    map[delivery]driver.State
	attemptCounts map[delivery]int32
	credits       []credit
}

// request is one HTTP request. Its times come from a logical clock that all senders share.
type request struct {
	event           int
	sent, responded int64
	// status is zero without a response. Unless it is 204, the event may or may not be stored.
	status int
}

// handlerCall is a fixed-size journal record. At 64 bytes it never spans a page, so a kill cannot
// truncate it.
type handlerCall struct {
	ID             driver.EventID
	Event, Attempt int32
	// Key is a hash of the idempotency key.
	Key     uint32
	To      destination
	Outcome driver.State // Done, Dead or Waiting
	// Start and End are from readMonotonicClock.
	Start, End int64
	_          [24]byte
}

type storedEvent struct {
	id    driver.EventID
	event int
}

type delivery struct {
	id driver.EventID
	to destination
}

type credit struct{ event, amount int }

// violations maps each violated guarantee to its count and first example.
type violations map[string]*violation

type violation struct {
	count int
	first string
}

func (f violations) add(guarantee, format string, args ...any) {
	if f[guarantee] == nil {
		f[guarantee] = &violation{first: fmt.Sprintf(format, args...)}
	}
	f[guarantee].count++
}

// requestTimes is when an event was first sent and first acknowledged. Zero means never.
type requestTimes struct{ sent, acked int64 }

// findViolations checks every guarantee, and that at least minAcked events were acknowledged.
func (h *history) findViolations(minAcked int) violations {
	f := violations{}
	times := h.checkRequests(f, minAcked)
	ids := h.checkEvents(f, times)
	h.checkDeliveries(f, ids)
	h.checkOrder(f, times)
	h.checkLedger(f, ids)
	h.checkConcurrency(f)
	return f
}

func (h *history) checkRequests(f violations, minAcked int) map[int]requestTimes {
	times := map[int]requestTimes{}
	acked, duplicates := 0, 0
	for _, r := range h.requests {
		s := times[r.event]
		s.sent = min(cmp.Or(s.sent, r.sent), r.sent)
		switch r.status {
		case http.StatusNoContent:
			if s.acked == 0 {
				acked++
			} else {
				duplicates++
			}
			s.acked = min(cmp.Or(s.acked, r.responded), r.responded)
		case 0, http.StatusServiceUnavailable:
		default:
			f.add(validStatus, "event %d got %d", r.event, r.status)
		}
		times[r.event] = s
	}
	if acked < minAcked || duplicates == 0 {
		f.add(enoughTraffic, "%d events of %d were acknowledged, and %d duplicates", acked, minAcked, duplicates)
	}
	return times
}

func (h *history) checkEvents(f violations, times map[int]requestTimes) map[int]driver.EventID {
	ids := map[int]driver.EventID{}
	for _, e := range h.events {
		if times[e.event].sent == 0 {
			f.add(sameBytes, "%s matches no event that was sent", e.id)
		} else if first, ok := ids[e.event]; ok {
			f.add(storedOnce, "event %d is both %s and %s", e.event, first, e.id)
		} else {
			ids[e.event] = e.id
		}
	}
	for event, s := range times {
		if _, ok := ids[event]; !ok && s.acked != 0 {
			f.add(ackedIsStored, "event %d is not in the database", event)
		}
	}
	return ids
}

func (h *history) checkDeliveries(f violations, ids map[int]driver.EventID) {
	keys, ended := map[delivery]uint32{}, map[delivery]driver.State{}
	var reached [firstSparse + 1]bool // The sparse destinations count as one.
	for _, r := range h.calls {
		d := delivery{r.ID, r.To}
		if r.Event < 0 {
			f.add(sameBytes, "%s reached %s changed", r.ID, r.To)
		} else if ids[int(r.Event)] != r.ID {
			f.add(storedOnce, "event %d reached %s as %s, and is not stored as that", r.Event, r.To, r.ID)
		}
		if key, ok := keys[d]; ok && key != r.Key {
			f.add(stableKey, "the key of %s to %s changed at attempt %d", r.ID, r.To, r.Attempt)
		}
		keys[d], reached[min(r.To, firstSparse)] = r.Key, true
		if !r.Outcome.Pending() {
			ended[d] = r.Outcome
		}
	}
	for to := range destinationCount {
		if to <= firstSparse && !reached[to] {
			f.add(enoughTraffic, "nothing reached %s", to)
		}
		for event, id := range ids {
			state, exists := h.deliveries[delivery{id, to}]
			outcome, ran := ended[delivery{id, to}]
			if exists != to.acceptsEvent(event) || exists && (!ran || state != outcome) {
				f.add(deliveryEnds, "event %d (%s) to %s: expected %t, stored %t in state %d; handler finished %t, with state %d",
					event, id, to, to.acceptsEvent(event), exists, state, ran, outcome)
			}
		}
	}
}

// checkOrder checks that if A was acknowledged before B was sent, A finishes before B starts, and
// has no later attempt. An attempt whose lease was lost may still run late, because its worker can
// be suspended between the claim and the call.
func (h *history) checkOrder(f violations, times map[int]requestTimes) {
	type deliverySpan struct {
		requestTimes
		event int
		// These are 1-based indexes into h.calls.
		firstCall, ended int
		attempt          int32
	}
	spans, spansByKey := map[int32]*deliverySpan{}, map[int][]*deliverySpan{}
	for i, r := range h.calls {
		if r.To != ordered || r.Event < 0 {
			continue
		}
		l := spans[r.Event]
		if l == nil {
			l = &deliverySpan{requestTimes: times[int(r.Event)], event: int(r.Event), firstCall: i + 1}
			spans[r.Event], spansByKey[computeOrderingKey(l.event)] = l, append(spansByKey[computeOrderingKey(l.event)], l)
		}
		if r.Attempt > l.attempt {
			l.attempt, l.ended = r.Attempt, len(h.calls)+1
		}
		// An attempt that was released at shutdown is repeated with the same number.
		if r.Attempt == l.attempt && !r.Outcome.Pending() {
			l.ended = min(l.ended, i+1)
		}
	}
	for _, keySpans := range spansByKey {
		acked := slices.DeleteFunc(slices.Clone(keySpans), func(l *deliverySpan) bool { return l.acked == 0 })
		slices.SortFunc(acked, func(a, b *deliverySpan) int { return cmp.Compare(a.acked, b.acked) })
		// last[i] is the last to end among acked[:i+1].
		last := slices.Clone(acked)
		for i := 1; i < len(last); i++ {
			if last[i-1].ended > last[i].ended {
				last[i] = last[i-1]
			}
		}
		for _, b := range keySpans {
			if n := sort.Search(len(acked), func(i int) bool { return acked[i].acked > b.sent }); n > 0 && last[n-1].ended > b.firstCall {
				f.add(inOrder, "event %d began before the earlier event %d had ended", b.event, last[n-1].event)
			}
		}
	}
}

// checkConcurrency counts the overlapping calls of each destination. A call may outlive its lease,
// so only the last attempt of each delivery counts: its result was recorded, which proves that it
// had the lease throughout.
func (h *history) checkConcurrency(f violations) {
	lastCalls := map[delivery]handlerCall{}
	for _, r := range h.calls {
		// An attempt that was released is repeated with the same number.
		d := delivery{r.ID, r.To}
		if r.Attempt == h.attemptCounts[d] && !r.Outcome.Pending() && r.Start >= lastCalls[d].Start {
			lastCalls[d] = r
		}
	}
	var inFlight [destinationCount][]handlerCall
	for _, r := range slices.SortedFunc(maps.Values(lastCalls), func(a, b handlerCall) int { return cmp.Compare(a.Start, b.Start) }) {
		inFlight[r.To] = append(slices.DeleteFunc(inFlight[r.To], func(earlier handlerCall) bool { return earlier.End <= r.Start }), r)
		if _, limit := r.To.getConcurrencyRange(); len(inFlight[r.To]) > limit {
			f.add(withinConcurrency, "%s had %d calls in flight when event %d (%s) began, with a limit of %d", r.To, len(inFlight[r.To]), r.Event, r.ID, limit)
		}
	}
}

func (h *history) checkLedger(f violations, ids map[int]driver.EventID) {
	expectedAmounts := map[int]int{}
	for event := range ids {
		if ledger.acceptsEvent(event) && !isPoison(event) {
			expectedAmounts[event] = computeAmount(event)
		}
	}
	for _, c := range h.credits {
		expectedAmounts[c.event] -= c.amount
	}
	for event, amount := range expectedAmounts {
		if amount != 0 {
			f.add(exactLedger, "event %d, with amount %d, has a ledger error of %d", event, computeAmount(event), -amount)
		}
	}
}
