package ops

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// Instances commit out of ID order, so each poll rescans the range of the last
// tailPollCount polls.
const (
	tailInterval  = 500 * time.Millisecond
	tailPollCount = 10
)

// nonFinalStates are the states that an event can leave without a replay.
var nonFinalStates = []State{Pending, Dead, Unrouted}

// Tail shows the last few events that match, and then each that arrives or, if the
// filter has a state, each of which a delivery reaches it. It returns when ctx ends or show fails.
//
// It polls every 500 ms, so it misses a state that lasts less than that. With a
// state it reads the backlog at each poll, and polls less often if that is slow.
func (o *Ops) Tail(ctx context.Context, f Filter, last int, show func([]Summary) error) error {
	t := &tailer{Ops: o, filter: f, show: show, shown: map[deliveryKey]bool{}}
	if err := t.showInitialEvents(ctx, last); err != nil {
		return err
	}
	for interval := tailInterval; ; {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(interval):
		}
		if f.State != "" {
			start := time.Now()
			if err := t.showStateChanges(ctx); err != nil {
				return err
			}
			interval = max(tailInterval, 4*time.Since(start))
		}
		// An event that arrives in a non-final state was shown by showStateChanges.
		if !slices.Contains(nonFinalStates, f.State) {
			if err := t.showArrivals(ctx); err != nil {
				return err
			}
		}
	}
}

type tailer struct {
	*Ops
	filter Filter
	show   func([]Summary) error
	// pollBounds contains the ID at which each recent poll ended.
	pollBounds []driver.EventID
	// shown contains the deliveries that a poll may find again.
	shown map[deliveryKey]bool
	// watched is the last result of listWatchedDeliveries.
	watched map[deliveryKey]bool
}

// deliveryKey identifies a delivery or, with no destination, an event.
type deliveryKey struct {
	event       driver.EventID
	destination string
}

// listDeliveryKeys returns the deliveries of e that q selects or, if q has no state, e itself.
func listDeliveryKeys(q driver.Query, e driver.Summary) (keys []deliveryKey) {
	if q.State == nil {
		return []deliveryKey{{event: e.ID}}
	}
	for destination, state := range e.States {
		if q.Matches(destination, state) {
			keys = append(keys, deliveryKey{e.ID, destination})
		}
	}
	return keys
}

// showInitialEvents shows the last events that match, and initializes the polling state.
func (t *tailer) showInitialEvents(ctx context.Context, last int) error {
	all, err := t.buildOldestFirstQuery(ctx, Filter{})
	if err != nil {
		return err
	}
	t.pollBounds = []driver.EventID{all.To}
	if t.watched, err = t.listWatchedDeliveries(ctx); err != nil || last <= 0 {
		return err
	}
	n, err := t.Count(ctx, t.filter, last)
	if err != nil || n.Events == 0 {
		return err
	}
	t.pollBounds[0], _ = driver.ParseEventID(n.Oldest) // It is from EventID.String.
	return t.showArrivals(ctx)
}

// showArrivals shows the events from the oldest of pollBounds on.
func (t *tailer) showArrivals(ctx context.Context) error {
	q, err := t.buildOldestFirstQuery(ctx, t.filter)
	if err != nil {
		return err
	}
	maps.DeleteFunc(t.shown, func(key deliveryKey, _ bool) bool { return key.event < t.pollBounds[0] })
	q.From = max(q.From, t.pollBounds[0])
	// A bound is a whole millisecond, within which IDs are unordered, and is never ahead of the clock.
	bound := min(driver.EventIDAt(q.To.Time()), driver.EventIDAt(t.Now()))
	if t.pollBounds = append(t.pollBounds, max(bound, t.pollBounds[len(t.pollBounds)-1])); len(t.pollBounds) > tailPollCount {
		t.pollBounds = slices.Delete(t.pollBounds, 0, 1)
	}
	return t.showNew(ctx, q, func(deliveryKey) bool { return true })
}

// showStateChanges shows the events that have reached the filter's state since the last poll.
// Stores keep no log of changes, so it compares the watched set with that of the previous poll.
func (t *tailer) showStateChanges(ctx context.Context) error {
	now, err := t.listWatchedDeliveries(ctx)
	if err != nil {
		return err
	}
	var changed []driver.EventID
	previous := t.watched
	hasChanged := func(key deliveryKey) bool { return now[key] != previous[key] }
	for _, keys := range []map[deliveryKey]bool{now, previous} {
		for key := range keys {
			if hasChanged(key) {
				changed = append(changed, key.event)
			}
		}
	}
	if t.watched = now; slices.Contains(nonFinalStates, t.filter.State) {
		// One that has left the state is shown again if it comes back.
		maps.DeleteFunc(t.shown, func(key deliveryKey, _ bool) bool { return !now[key] })
	}
	if len(changed) == 0 {
		return nil
	}
	q, err := t.buildOldestFirstQuery(ctx, t.filter)
	if err != nil {
		return err
	}
	slices.Sort(changed)
	for q.IDs = range slices.Chunk(slices.Compact(changed), maxStep) {
		if err := t.showNew(ctx, q, hasChanged); err != nil {
			return err
		}
	}
	return nil
}

// listWatchedDeliveries returns the deliveries in the filter's state if that is not final, and otherwise
// those that may yet reach it. Without a state there are none.
func (t *tailer) listWatchedDeliveries(ctx context.Context) (map[deliveryKey]bool, error) {
	f, keys, states := t.filter, map[deliveryKey]bool{}, nonFinalStates
	if f.State == "" {
		return nil, nil
	} else if slices.Contains(nonFinalStates, f.State) {
		states = []State{f.State}
	}
	for _, f.State = range states {
		q, err := t.buildOldestFirstQuery(ctx, f)
		if err == nil {
			err = t.scanSteps(ctx, q, func(step []driver.Summary, _ driver.Range) (bool, error) {
				for _, e := range step {
					for _, key := range listDeliveryKeys(q, e) {
						keys[key] = true
					}
				}
				return true, nil
			})
		}
		if err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// showNew shows the events that have a selected delivery that passes isCandidate and was not shown yet.
func (t *tailer) showNew(ctx context.Context, q driver.Query, isCandidate func(deliveryKey) bool) error {
	return t.scanBatches(ctx, q, t.filter.Text, func(_, found []driver.Summary) (bool, error) {
		var newEvents []Summary
		for _, e := range found {
			isNew := false
			for _, key := range listDeliveryKeys(q, e) {
				if isCandidate(key) && !t.shown[key] {
					isNew, t.shown[key] = true, true
				}
			}
			if isNew {
				newEvents = append(newEvents, newSummary(e))
			}
		}
		if len(newEvents) == 0 {
			return true, nil
		}
		return true, t.show(newEvents)
	})
}
