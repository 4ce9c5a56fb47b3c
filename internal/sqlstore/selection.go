package sqlstore

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/payload"
)

// selectedEvent is an event that an operation has read, with its deliveries.
type selectedEvent struct {
	id driver.EventID
	// router is that of the event's source.
	router     string
	deliveries []driver.Delivery
	isErased   bool
}

func (e selectedEvent) findDelivery(destination string) (driver.Delivery, bool) {
	index := slices.IndexFunc(e.deliveries, func(d driver.Delivery) bool { return d.Destination == destination })
	if index < 0 {
		return driver.Delivery{}, false
	}
	return e.deliveries[index], true
}

// getReplayRequest returns the request that is queued for a destination's router, or the zero value.
func (e selectedEvent) getReplayRequest(destination string) driver.ReplayRequest {
	queued, _ := e.findDelivery(driver.DestinationRouter(destination))
	return driver.ParseReplayRequest(queued.Nonce)
}

// readEvents returns those of the events that exist, oldest first.
func readEvents(ctx context.Context, c Conn, ids []int64) ([]selectedEvent, error) {
	byEvent, err := loadDeliveries(ctx, c, ids)
	if err != nil {
		return nil, err
	}
	var (
		events   []selectedEvent
		id       driver.EventID
		source   string
		isErased bool
	)
	err = c.Query(ctx, `SELECT id, source, `+buildErasedTest(`$2`)+` FROM @events WHERE id = ANY($1) ORDER BY id`,
		[]any{ids, []byte(payload.ErasedMarker)}, []any{(*int64)(&id), &source, &isErased}, func() {
			events = append(events, selectedEvent{id, driver.Router(source), byEvent[id], isErased})
		})
	return events, err
}

// lockAndReadEvents locks the events, reads their deliveries, and then locks those deliveries'
// ordering keys and extraKeys. Only the deliveries that were pending can have changed since the read.
func (s *Store) lockAndReadEvents(ctx context.Context, c Conn, ids []driver.EventID, extraKeys ...OrderingKey) ([]selectedEvent, error) {
	locked, err := lockEvents(ctx, c, toInt64s(ids))
	if err != nil || len(locked) == 0 {
		return nil, err
	}
	events, err := readEvents(ctx, c, locked)
	if err != nil {
		return nil, err
	}
	orderingKeys := extraKeys
	for _, e := range events {
		for _, d := range e.deliveries {
			if d.OrderingKeyHash != 0 && d.State.Pending() {
				orderingKeys = append(orderingKeys, OrderingKey{d.Destination, d.OrderingKeyHash})
			}
		}
	}
	return events, s.db.LockOrderingKeys(ctx, c, orderingKeys)
}

// changeSet is the changes of one replay or discard, and the statements that make them.
type changeSet struct {
	driver.Selection
	changes []driver.Change
	// batches has, for each statement, the events of each destination that it applies to.
	batches map[string]map[string][]int64
}

// add records a change, unless Selection.Allow rejects it.
func (set *changeSet) add(change driver.Change) bool {
	if set.Allow != nil && !set.Allow(change) {
		return false
	}
	set.changes = append(set.changes, change)
	return true
}

// queue schedules a statement, which takes a destination as $1 and its events as $2.
func (set *changeSet) queue(statement string, event driver.EventID, destination string) {
	if set.batches == nil {
		set.batches = map[string]map[string][]int64{}
	}
	if set.batches[statement] == nil {
		set.batches[statement] = map[string][]int64{}
	}
	set.batches[statement][destination] = append(set.batches[statement][destination], int64(event))
}

// whereBatch selects the deliveries of a statement that is given to changeSet.queue.
const whereBatch = ` WHERE destination = $1 AND event = ANY($2)`

// execute runs the queued statements. It drops the changes of deliveries that no longer
// meet their statement's condition, since a worker may have claimed or ended them.
func (set *changeSet) execute(ctx context.Context, c Conn) error {
	stale := map[driver.Change]bool{}
	for _, statement := range slices.Sorted(maps.Keys(set.batches)) {
		for _, destination := range slices.Sorted(maps.Keys(set.batches[statement])) {
			events := set.batches[statement][destination]
			changed, err := QueryColumn[int64](ctx, c, statement+` RETURNING event`, destination, events)
			if err != nil {
				return err
			}
			for _, event := range events {
				if len(changed) < len(events) && !slices.Contains(changed, event) {
					stale[driver.Change{Event: driver.EventID(event), Destination: destination}] = true
				}
			}
		}
	}
	set.changes = slices.DeleteFunc(set.changes, func(change driver.Change) bool { return stale[change] })
	return nil
}

// operation is a replay, a discard or an erasure.
type operation interface {
	// plan decides the changes to one event, without I/O.
	plan(e selectedEvent)
	// apply makes the planned changes.
	apply(ctx context.Context, c Conn, now time.Time) error
}

// runOperation plans a dry run and a real one with the same code, so that they agree.
func (s *Store) runOperation(ctx context.Context, now time.Time, selection driver.Selection, newOperation func(*changeSet) operation) ([]driver.Change, error) {
	var set *changeSet
	plan := func(events []selectedEvent) operation {
		set = &changeSet{Selection: selection}
		op := newOperation(set)
		for _, e := range events {
			op.plan(e)
		}
		return op
	}
	if selection.DryRun {
		events, err := readEvents(ctx, s.db.Reader(), toInt64s(selection.Events))
		if err != nil {
			return nil, err
		}
		plan(events)
		return set.changes, nil
	}
	err := s.writeAt(ctx, now, func(c Conn, now time.Time) error {
		events, err := s.lockAndReadEvents(ctx, c, selection.Events)
		if err != nil {
			return err
		}
		return plan(events).apply(ctx, c, now)
	})
	if err != nil {
		return nil, err
	}
	return set.changes, nil
}
