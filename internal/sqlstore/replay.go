package sqlstore

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// Replay implements driver.Archive.
func (s *Store) Replay(ctx context.Context, now time.Time, selection driver.Selection, options driver.ReplayOptions) ([]driver.Change, error) {
	return s.runOperation(ctx, now, selection, func(set *changeSet) operation { return &replay{changeSet: set, ReplayOptions: options} })
}

var (
	// The ordering key and deadline are kept, so that routing an older event still finds this one.
	blockEnded = `
		UPDATE @deliveries SET state = {blocked}, spent = attempts, fault = NULL,
			nonce = CASE WHEN state >= {done} THEN nonce + 1 ELSE nonce END` + whereBatch
	// The head of a queue keeps its position, so the rest of the queue stays blocked.
	blockWaiting  = `UPDATE @deliveries SET state = {blocked}` + whereBatch + ` AND state + 0 = {waiting}`
	cancelDiscard = `UPDATE @deliveries SET fate = NULL` + whereBatch + ` AND fate = {discarded}`

	// routerTable queues deliveries to routers. A running one keeps its lease, and reads the new nonce when it ends.
	routerTable = newBulkInserter(`@deliveries AS d (event, destination, state, due, nonce)`, `
		ON CONFLICT (event, destination) DO UPDATE SET nonce = excluded.nonce, spent = d.attempts, fate = NULL,
			due = CASE WHEN d.state = {running} THEN d.due ELSE excluded.due END,
			state = CASE WHEN d.state = {running} THEN d.state ELSE excluded.state END`)
)

type replay struct {
	*changeSet
	driver.ReplayOptions
	requests []routerRequest
}

type routerRequest struct {
	event  driver.EventID
	router string
	driver.ReplayRequest
}

func (r *replay) includesDiscarded() bool {
	return r.NamedByID || r.State != nil && *r.State == driver.Discarded
}

// requeuesState reports whether a selected delivery that ended in this state runs again.
func (r *replay) requeuesState(state driver.State) bool {
	return state == driver.Dead || state == driver.Unrouted || state == driver.Discarded && r.includesDiscarded() ||
		(state == driver.Done || state == driver.Superseded) && r.IncludeDone
}

func (r *replay) plan(e selectedEvent) {
	if e.isErased {
		return
	}
	selected := slices.DeleteFunc(slices.Clone(e.deliveries), func(d driver.Delivery) bool {
		return strings.HasPrefix(d.Destination, driver.RouterPrefix) || !r.Matches(d.Destination, d.State)
	})
	// Replaying one destination's failure must not cancel another's Retry-After delay.
	endsWaits := !slices.ContainsFunc(selected, func(d driver.Delivery) bool { return r.requeuesState(d.State) })
	for _, d := range selected {
		change, router := driver.Change{Event: e.id, Destination: d.Destination}, driver.DestinationRouter(d.Destination)
		request := routerRequest{e.id, router, driver.ReplayRequest{Previous: d.State, NamedByID: r.NamedByID}}
		var statement string
		switch queued, _ := e.findDelivery(router); {
		case r.requeuesState(d.State):
			statement = blockEnded
		// Without an attempt, it waits for the end of a debounced burst.
		case d.State == driver.Waiting && d.Attempts > 0 && endsWaits:
			statement = blockWaiting
		case d.StateAfterFailure == driver.Discarded && r.includesDiscarded():
			if r.add(change) {
				r.queue(cancelDiscard, e.id, d.Destination)
			}
			continue
		case !d.AwaitsRouting():
			continue
		case queued.State.Pending():
			// A second replay changes the queued request only by naming the event.
			if request.Previous = e.getReplayRequest(d.Destination).Previous; !r.NamedByID || request.Nonce() == queued.Nonce {
				continue
			}
		}
		if !r.add(change) {
			continue
		}
		if r.requests = append(r.requests, request); statement != "" {
			r.queue(statement, e.id, d.Destination)
		}
	}
	r.planOffer(e)
}

// planOffer offers the event to the selected destination, or to all, if it has no delivery there.
func (r *replay) planOffer(e selectedEvent) {
	routing, hasRouting := e.findDelivery(e.router)
	if routing.StateAfterFailure == driver.Discarded {
		routing.State = driver.Discarded
	}
	// isUnrouted is also true if routing failed or was discarded.
	isUnrouted := hasRouting && r.requeuesState(routing.State) && (r.State == nil || *r.State == routing.State)
	isDiscarded := !r.includesDiscarded() && !slices.ContainsFunc(e.deliveries, func(d driver.Delivery) bool {
		return d.State != driver.Discarded && d.StateAfterFailure != driver.Discarded
	})
	// The state Unrouted selects no other event.
	offers := r.Offers() && !isDiscarded && (isUnrouted || r.State == nil || *r.State == driver.Done)
	request := routerRequest{e.id, e.router, driver.ReplayRequest{Previous: driver.Unrouted, NamedByID: r.NamedByID}}
	change := driver.Change{Event: e.id, Destination: e.router, Offer: !isUnrouted}

	if r.Destination != "" {
		request.router, change.Destination, change.Offer = driver.DestinationRouter(r.Destination), r.Destination, true
		if _, exists := e.findDelivery(r.Destination); offers && !exists && r.add(change) {
			r.requests = append(r.requests, request)
		}
	} else if (isUnrouted || offers && !routing.State.Pending()) && r.add(change) {
		r.requests = append(r.requests, request)
	}
}

func (r *replay) apply(ctx context.Context, c Conn, now time.Time) error {
	if err := r.execute(ctx, c); err != nil {
		return err
	}
	var placeholders Rows
	for _, change := range r.changes {
		if change.Offer && change.Destination == r.Destination {
			if err := placeholders.Enqueue(ctx, c, now, change.Event, driver.NewDelivery{Destination: r.Destination, State: driver.Blocked}); err != nil {
				return err
			}
		}
	}
	var values []any
	for _, request := range r.requests {
		values = append(values, int64(request.event), request.router, int64(driver.Ready), now.UnixMicro(), request.Nonce())
	}
	if _, err := routerTable.insert(ctx, c, values); err != nil {
		return err
	}
	return placeholders.Insert(ctx, c)
}
