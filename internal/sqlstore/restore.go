package sqlstore

import (
	"bytes"
	"context"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/encryption"
	"github.com/go-hookwell/hookwell/internal/payload"
)

// Restore implements driver.Archive.
func (s *Store) Restore(ctx context.Context, events []driver.RestoredEvent) (results []driver.AppendResult, err error) {
	keyring := s.encryption.keyring.Load()
	err = s.db.Write(ctx, func(c Conn) (err error) {
		if results, err = assignIDs(ctx, c, keyring, events); err != nil {
			return err
		}
		if err := restoreEventKeys(ctx, c, events, results); err != nil {
			return err
		}
		var rows Rows
		for i, e := range events {
			if results[i].Duplicate {
				continue
			}
			id := results[i].ID
			rows.AddEvent(id, new(encryptEvent(keyring, &e.Event)))
			for _, d := range e.Deliveries {
				d.RoutingError = encryptRoutingError(keyring, &e.Event, d.Destination, d.RoutingError)
				rows.addRestoredDelivery(id, d)
				for _, a := range d.History {
					rows.AddAttempt(id, d.Destination, new(encryptAttempt(keyring, id, d.Destination, a)))
				}
			}
		}
		return rows.Insert(ctx, c)
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

func (r *Rows) addRestoredDelivery(event driver.EventID, d driver.Delivery) {
	var orderingKey, deadline, routingError any
	var due int64
	if d.OrderingKeyHash != 0 {
		if orderingKey = d.OrderingKeyHash; d.State.Pending() {
			d.State = driver.Blocked
		}
	}
	if !d.Due.IsZero() {
		due = d.Due.UnixMicro()
	}
	if !d.Deadline.IsZero() {
		deadline = d.Deadline.UnixMicro()
	}
	if d.RoutingError != "" {
		routingError = []byte(d.RoutingError)
	}
	r.deliveries = append(r.deliveries,
		int64(event), d.Destination, int64(d.State), due, d.Nonce, int64(d.Attempts), int64(d.AttemptsBeforeReplay), orderingKey, deadline, routingError)
}

// assignIDs returns each event's inbox ID: the exported one, unless a different event already has it.
func assignIDs(ctx context.Context, c Conn, keyring *encryption.Keyring, events []driver.RestoredEvent) ([]driver.AppendResult, error) {
	eventsByID := map[driver.EventID]driver.Event{}
	loadIDs := func(ids ...int64) error {
		found, err := loadEvents(ctx, c, ids)
		for _, e := range found {
			// A payload with a forgotten key stays encrypted, and so matches only its own export.
			_ = decryptPayload(keyring, &e.Event)
			eventsByID[e.ID] = e.Event
		}
		return err
	}
	ids := make([]int64, len(events))
	for i, e := range events {
		ids[i] = int64(e.ID)
	}
	if err := loadIDs(ids...); err != nil {
		return nil, err
	}
	results := make([]driver.AppendResult, len(events))
	for i, e := range events {
		id := e.ID
		other, isDuplicate := eventsByID[id]
		for ; isDuplicate && !isSameEvent(other, e.Event); other, isDuplicate = eventsByID[id] {
			// The stride is fixed, so that a second import finds the event again, and large, so that the event
			// does not take the ID of an adjacent one.
			const serialMask = 1<<driver.SerialBits - 1
			id = id&^serialMask | (id+serialMask/2)&serialMask
			if err := loadIDs(int64(id)); err != nil {
				return nil, err
			}
		}
		results[i], eventsByID[id] = driver.AppendResult{ID: id, Duplicate: isDuplicate}, e.Event
	}
	return results, nil
}

// isSameEvent compares bodies, since a payload's headers are packed in no fixed order.
func isSameEvent(a, b driver.Event) bool {
	if a.Source != b.Source || a.Type != b.Type || a.ProviderID != b.ProviderID {
		return false
	}
	if payload.IsErased(a.Payload) || payload.IsErased(b.Payload) {
		return true // An older export must not restore erased content.
	}
	x, _, errA := payload.Unpack(a)
	y, _, errB := payload.Unpack(b)
	if errA != nil || errB != nil {
		return bytes.Equal(a.Payload, b.Payload)
	}
	return bytes.Equal(x.Body, y.Body)
}

// restoreEventKeys stores the new events' keys, and marks an event as a duplicate if its key matches another's.
func restoreEventKeys(ctx context.Context, c Conn, events []driver.RestoredEvent, results []driver.AppendResult) error {
	var (
		newKeys []driver.StoredKey
		indexes []int
	)
	for i, e := range events {
		if e.Key != nil && !results[i].Duplicate {
			newKeys, indexes = append(newKeys, driver.StoredKey{Key: *e.Key, Event: results[i].ID}), append(indexes, i)
		}
	}
	owners, _, err := restoreKeys(ctx, c, newKeys)
	for i, owner := range owners {
		results[indexes[i]] = driver.AppendResult{ID: owner, Duplicate: owner != newKeys[i].Event}
	}
	return err
}

// EnqueueRestored implements driver.Archive.
func (s *Store) EnqueueRestored(ctx context.Context, deliveries []driver.RestoredDelivery) error {
	ids := make([]driver.EventID, len(deliveries))
	for i, delivery := range deliveries {
		ids[i] = delivery.Event
	}
	return s.db.Write(ctx, func(c Conn) error {
		_, err := s.lockAndReadEvents(ctx, c, ids)
		for i := 0; err == nil && i < len(deliveries); i++ {
			delivery := deliveries[i]
			_, err = c.Exec(ctx, enqueueRestoredDelivery, delivery.Destination, delivery.OrderingKeyHash, int64(delivery.Event), int64(delivery.State))
		}
		return err
	})
}

// enqueueRestoredDelivery adds event $3's delivery to the queue of destination $1 and ordering key
// hash $2, if Restore left it without a position. At the head it gets state $4.
var enqueueRestoredDelivery = `UPDATE @deliveries SET ` + buildEnqueueAssignments(`CAST($4 AS INTEGER)`) + `
	WHERE destination = $1 AND event = $3 AND lane = $2 AND state = {blocked} AND position IS NULL`
