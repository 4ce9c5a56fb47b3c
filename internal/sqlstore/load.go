package sqlstore

import (
	"context"
	"slices"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// Load implements driver.Archive.
func (s *Store) Load(ctx context.Context, ids []driver.EventID) ([]driver.EventDetail, error) {
	c, list := s.db.Reader(), toInt64s(ids)
	// Events are read last, so that one that is being pruned is omitted instead of returned without deliveries.
	byEvent, err := loadDeliveries(ctx, c, list)
	if err == nil {
		err = loadHistory(ctx, c, list, byEvent)
	}
	if err != nil {
		return nil, err
	}
	all, err := loadEvents(ctx, c, list)
	if err != nil {
		return nil, err
	}
	d := s.newDecrypter()
	for i := range all {
		all[i].Deliveries = byEvent[all[i].ID]
		d.decryptEvent(&all[i])
	}
	if err := s.checkMissingKeys(ctx, d); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(all, func(e driver.EventDetail) bool { return e.Deliveries == nil }), nil
}

// loadEvents returns the payloads as they are stored, which may be encrypted.
func loadEvents(ctx context.Context, c Conn, ids []int64) (all []driver.EventDetail, err error) {
	var (
		e                     driver.EventDetail
		eventType, providerID []byte
	)
	err = c.Query(ctx, `SELECT id, source, type, provider_id, payload FROM @events WHERE id = ANY($1) ORDER BY id`,
		[]any{ids}, []any{(*int64)(&e.ID), &e.Source, &eventType, &providerID, &e.Payload}, func() {
			e.Type, e.ProviderID = string(eventType), string(providerID)
			all = append(all, e)
		})
	return all, err
}

func loadDeliveries(ctx context.Context, c Conn, ids []int64) (map[driver.EventID][]driver.Delivery, error) {
	var (
		byEvent       = map[driver.EventID][]driver.Delivery{}
		event         driver.EventID
		d             driver.Delivery
		due, deadline int64
		routingError  []byte
	)
	err := c.Query(ctx, `
		SELECT event, destination, state, coalesce(fate, 0), due, coalesce(deadline, 0), fault, nonce,
			coalesce(lane, 0), coalesce(position, 0), attempts, spent
		FROM @deliveries WHERE event = ANY($1) ORDER BY event, destination`, []any{ids},
		[]any{(*int64)(&event), &d.Destination, (*int16)(&d.State), (*int16)(&d.StateAfterFailure), &due, &deadline, &routingError, &d.Nonce,
			&d.OrderingKeyHash, &d.Position, &d.Attempts, &d.AttemptsBeforeReplay},
		func() {
			d.Due, d.Deadline, d.RoutingError = decodeTime(due), decodeTime(deadline), string(routingError)
			byEvent[event] = append(byEvent[event], d)
		})
	return byEvent, err
}

func loadHistory(ctx context.Context, c Conn, ids []int64, byEvent map[driver.EventID][]driver.Delivery) error {
	var (
		event             driver.EventID
		destination       string
		a                 driver.Attempt
		at, duration      int64
		errorText, output []byte
	)
	return c.Query(ctx, `
		SELECT event, destination, number, at, duration, status, error, output
		FROM @attempts WHERE event = ANY($1) ORDER BY event, destination, number`, []any{ids},
		[]any{(*int64)(&event), &destination, &a.Number, &at, &duration, &a.Status, &errorText, &output},
		func() {
			a.At, a.Duration = time.UnixMicro(at).UTC(), time.Duration(duration)*time.Microsecond
			a.Error, a.Output = string(errorText), string(output)
			for i, d := range byEvent[event] {
				if d.Destination == destination {
					byEvent[event][i].History = append(d.History, a)
				}
			}
		})
}

// decodeTime converts Unix microseconds to a time, and 0 to the zero time.
func decodeTime(micros int64) time.Time {
	if micros == 0 {
		return time.Time{}
	}
	return time.UnixMicro(micros).UTC()
}
