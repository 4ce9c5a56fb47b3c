package sqlstore

import (
	"context"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// Reroute implements driver.Queue.
func (s *Store) Reroute(ctx context.Context, now time.Time, routings []driver.Routing) error {
	routings, err := s.encryptRoutings(ctx, routings)
	if err != nil {
		return err
	}
	var (
		ids          []driver.EventID
		orderingKeys []OrderingKey
		byEvent      = map[driver.EventID]driver.Routing{}
	)
	for _, routing := range routings {
		ids, byEvent[routing.Event] = append(ids, routing.Event), routing
		for _, r := range routing.Deliveries {
			if r.OrderingKeyHash != 0 {
				orderingKeys = append(orderingKeys, OrderingKey{r.Destination, r.OrderingKeyHash})
			}
		}
	}
	return s.writeAt(ctx, now, func(c Conn, now time.Time) error {
		events, err := s.lockAndReadEvents(ctx, c, ids, orderingKeys...)
		if err != nil {
			return err
		}
		requests, err := endRouting(ctx, c, routings)
		if err != nil {
			return err
		}
		var op reroute
		for _, e := range events {
			if request, isLeaseValid := requests[e.id]; isLeaseValid {
				op.plan(e, byEvent[e.id], request)
			}
		}
		return op.apply(ctx, c, now)
	})
}

// endRouting ends the leases that are still valid, and returns their requests, except for events that
// were discarded meanwhile.
func endRouting(ctx context.Context, c Conn, routings []driver.Routing) (map[driver.EventID]driver.ReplayRequest, error) {
	// Claims made together have one token, so this is usually one statement.
	byClaim := map[driver.Lease][]int64{}
	for _, r := range routings {
		claim := driver.Lease{Destination: r.Destination, Token: r.Token}
		byClaim[claim] = append(byClaim[claim], int64(r.Event))
	}
	var (
		requests            = map[driver.EventID]driver.ReplayRequest{}
		event, state, nonce int64
	)
	for claim, events := range byClaim {
		err := c.Query(ctx, `
			UPDATE @deliveries SET state = coalesce(fate, {unrouted}), fate = NULL, token = NULL, due = 0, attempts = attempts - 1
			WHERE event = ANY($1) AND destination = $2 AND token = $3 RETURNING event, state, nonce`,
			[]any{events, claim.Destination, claim.Token}, []any{&event, &state, &nonce}, func() {
				if driver.State(state) == driver.Unrouted {
					requests[driver.EventID(event)] = driver.ParseReplayRequest(nonce)
				}
			})
		if err != nil {
			return nil, err
		}
	}
	return requests, nil
}

// reroute collects the writes of one call to Reroute.
type reroute struct {
	changeSet
	events []int64
	// routed are the deliveries that the current filters accept, oldest first.
	routed []routedDelivery
	// ended are existing deliveries that will not run.
	ended []endedDelivery
}

type routedDelivery struct {
	event driver.EventID
	driver.NewDelivery
	driver.ReplayRequest
	// exists is false if the delivery has no row yet.
	exists bool
}

type endedDelivery struct {
	event driver.EventID
	// orderingKey is the stored key, whose queue needs a new head if this delivery was the head.
	orderingKey  OrderingKey
	state        driver.State
	routingError string
}

func (op *reroute) plan(e selectedEvent, routing driver.Routing, request driver.ReplayRequest) {
	op.events = append(op.events, int64(e.id))
	destination, isDestinationRouter := driver.ParseDestinationRouter(routing.Destination)
	if !isDestinationRouter {
		for _, delivery := range routing.Deliveries {
			if _, exists := e.findDelivery(delivery.Destination); !exists {
				op.routed = append(op.routed, routedDelivery{e.id, delivery, request, false})
			}
		}
		return
	}
	d, _ := e.findDelivery(destination)
	if !d.AwaitsRouting() {
		return
	}
	end := func(state driver.State, routingError string) {
		op.ended = append(op.ended, endedDelivery{e.id, OrderingKey{destination, d.OrderingKeyHash}, state, routingError})
	}
	switch isExcluded := len(routing.Deliveries) == 0; {
	case request.Previous == driver.Unrouted, isExcluded && request.Previous == driver.Dead && d.Attempts == 0:
		// The event never passed this destination's filters, so the row has nothing to keep.
		op.queue(deleteBatch, e.id, destination)
		if !isExcluded {
			op.routed = append(op.routed, routedDelivery{e.id, routing.Deliveries[0], request, false})
		}
	case isExcluded && request.Previous >= driver.Done:
		end(request.Previous, "")
	case isExcluded:
		end(driver.Discarded, driver.ExcludedError)
	case routing.Deliveries[0].State == driver.Dead:
		end(driver.Dead, routing.Deliveries[0].RoutingError)
	default:
		op.routed = append(op.routed, routedDelivery{e.id, routing.Deliveries[0], request, true})
	}
}

func (op *reroute) apply(ctx context.Context, c Conn, now time.Time) error {
	if err := op.execute(ctx, c); err != nil {
		return err
	}
	// These come first, so that an excluded event supersedes no older one.
	var vacated []OrderingKey
	for _, d := range op.ended {
		_, err := c.Exec(ctx, `
			UPDATE @deliveries SET state = $3, fault = nullif($4, $5), due = 0, position = NULL
			WHERE destination = $1 AND event = $2 AND state + 0 = {blocked}`,
			d.orderingKey.Destination, int64(d.event), int64(d.state), []byte(d.routingError), []byte{})
		if err != nil {
			return err
		}
		if d.orderingKey.Hash != 0 {
			vacated = append(vacated, d.orderingKey)
		}
	}
	if err := promoteHeads(ctx, c, now, vacated); err != nil {
		return err
	}
	if err := enqueueRouted(ctx, c, now, op.routed); err != nil {
		return err
	}
	// The "+ 0" stops the planner from using the index of all unrouted events.
	if _, err := c.Exec(ctx, `DELETE FROM @deliveries WHERE event = ANY($1) AND state + 0 = {unrouted}`, op.events); err != nil {
		return err
	}
	return markUnrouted(ctx, c, op.events)
}

// markUnrouted gives an Unrouted delivery to each of the events that has none at all.
func markUnrouted(ctx context.Context, c Conn, events []int64) error {
	if len(events) == 0 {
		return nil
	}
	_, err := c.Exec(ctx, `
		INSERT INTO @deliveries (event, destination, state, due, nonce)
		SELECT id, $2 || source, {unrouted}, 0, 0 FROM @events e
		WHERE id = ANY($1) AND (SELECT min(state) FROM @deliveries WHERE event = e.id) IS NULL`, events, driver.RouterPrefix)
	return err
}
