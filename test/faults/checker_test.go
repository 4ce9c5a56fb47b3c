//go:build linux

package faults

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// newValidHistory returns a history in which events 0 and 3 share an ordering key, event 0 is sent
// twice and also goes to the ledger, and event 1 got 503 and is not stored. Events 5 and 1605
// go to one sparse destination, one after the other, and event 2 goes to the limited one.
func newValidHistory() *history {
	const a, b, c, d, e = 100, 103, 105, 106, 107
	h := &history{
		requests: []request{{0, 1, 2, 204}, {3, 3, 4, 204}, {0, 5, 6, 204}, {1, 7, 8, 503}, {5, 9, 10, 0}, {1605, 11, 12, 0}, {2, 13, 14, 0}},
		calls: []handlerCall{
			{ID: a, Event: 0, Attempt: 1, To: ordered, Outcome: driver.Waiting},
			{ID: a, Event: 0, Attempt: 2, To: ordered, Outcome: driver.Done},
			{ID: b, Event: 3, Attempt: 1, To: ordered, Outcome: driver.Done},
			{ID: b, Event: 3, Attempt: 1, To: unfiltered, Outcome: driver.Done},
			{ID: a, Event: 0, Attempt: 1, To: unfiltered, Outcome: driver.Done},
			{ID: a, Event: 0, Attempt: 1, To: ledger, Outcome: driver.Done},
			{ID: c, Event: 5, Attempt: 1, To: firstSparse, Outcome: driver.Done, Start: 10, End: 20},
			{ID: d, Event: 1605, Attempt: 1, To: firstSparse, Outcome: driver.Done, Start: 20, End: 30},
			{ID: e, Event: 2, Attempt: 1, To: limited, Outcome: driver.Done},
			{ID: c, Event: 5, Attempt: 1, To: unfiltered, Outcome: driver.Done},
			{ID: d, Event: 1605, Attempt: 1, To: unfiltered, Outcome: driver.Done},
			{ID: d, Event: 1605, Attempt: 1, To: ordered, Outcome: driver.Done},
			{ID: e, Event: 2, Attempt: 1, To: unfiltered, Outcome: driver.Done},
		},
		events:        []storedEvent{{a, 0}, {b, 3}, {c, 5}, {d, 1605}, {e, 2}},
		deliveries:    map[delivery]driver.State{},
		attemptCounts: map[delivery]int32{},
		credits:       []credit{{0, computeAmount(0)}},
	}
	for _, r := range h.calls {
		h.deliveries[delivery{r.ID, r.To}], h.attemptCounts[delivery{r.ID, r.To}] = r.Outcome, r.Attempt
	}
	return h
}

func TestCheckerReportsViolations(t *testing.T) {
	swapCalls := func(h *history) { h.calls[1], h.calls[2] = h.calls[2], h.calls[1] }
	repeatCall := func(i int, change func(*handlerCall)) func(*history) {
		return func(h *history) {
			h.calls = append(h.calls, h.calls[i])
			change(&h.calls[len(h.calls)-1])
		}
	}
	for name, c := range map[string]struct {
		change   func(*history)
		violates string
	}{
		"valid":                              {func(*history) {}, ""},
		"handler called twice":               {repeatCall(3, func(r *handlerCall) { r.Attempt++ }), ""},
		"a lost attempt that runs late":      {repeatCall(0, func(*handlerCall) {}), ""},
		"no order between concurrent events": {func(h *history) { swapCalls(h); h.requests[0].responded = 4 }, ""},
		"stored with no response":            {func(h *history) { h.requests[1].status = 0 }, ""},
		"an overlap after a lost lease": {func(h *history) {
			repeatCall(7, func(r *handlerCall) { r.Attempt++ })(h)
			h.calls[7].Start, h.attemptCounts[delivery{106, firstSparse}] = 15, 2
		}, ""},

		"too many calls at once":       {func(h *history) { h.calls[7].Start = 15 }, withinConcurrency},
		"no duplicates":                {func(h *history) { h.requests[2].status = 0 }, enoughTraffic},
		"no traffic":                   {func(h *history) { *h = history{} }, enoughTraffic},
		"a valid request rejected":     {func(h *history) { h.requests[3].status = 401 }, validStatus},
		"an acknowledged event lost":   {func(h *history) { h.requests[3].status = 204 }, ackedIsStored},
		"an event stored twice":        {func(h *history) { h.events = append(h.events, storedEvent{200, 3}) }, storedOnce},
		"a call with another inbox ID": {repeatCall(3, func(r *handlerCall) { r.ID++ }), storedOnce},
		"changed in the store":         {func(h *history) { h.events = append(h.events, storedEvent{200, -1}) }, sameBytes},
		"changed in delivery":          {repeatCall(3, func(r *handlerCall) { r.Event = -1 }), sameBytes},
		"a delivery left running":      {func(h *history) { h.deliveries[delivery{103, unfiltered}] = driver.Running }, deliveryEnds},
		"a success marked dead":        {func(h *history) { h.deliveries[delivery{103, unfiltered}] = driver.Dead }, deliveryEnds},
		"a delivery never made":        {func(h *history) { delete(h.deliveries, delivery{103, unfiltered}) }, deliveryEnds},
		"an unexpected delivery":       {func(h *history) { h.deliveries[delivery{103, ledger}] = driver.Done }, deliveryEnds},
		"done with no success":         {func(h *history) { h.calls[3].Outcome = driver.Waiting }, deliveryEnds},
		"a new idempotency key":        {func(h *history) { h.calls[1].Key++ }, stableKey},
		"a retry out of order":         {swapCalls, inOrder},
		"finished work claimed again":  {repeatCall(1, func(r *handlerCall) { r.Attempt++ }), inOrder},
		"a credit twice":               {func(h *history) { h.credits = append(h.credits, h.credits...) }, exactLedger},
		"a credit missing":             {func(h *history) { h.credits = nil }, exactLedger},
		"a credit to some other event": {func(h *history) { h.credits[0].event = 8 }, exactLedger},
	} {
		h := newValidHistory()
		c.change(h)
		if got := strings.Join(slices.Sorted(maps.Keys(h.findViolations(1))), "; "); got != c.violates {
			t.Errorf("%s: got violations %q, expected %q", name, got, c.violates)
		}
	}
	if newValidHistory().findViolations(3)[enoughTraffic] == nil {
		t.Error("2 acknowledged events satisfied a minimum of 3")
	}
}

func TestJournalRecordSizeDividesPageSize(t *testing.T) {
	if size := binary.Size(handlerCall{}); 4096%size != 0 {
		t.Errorf("a handlerCall has %d bytes, expected a divisor of 4096", size)
	}
}
