package sqlstore

import (
	"context"
	"slices"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/encryption"
	"github.com/go-hookwell/hookwell/internal/payload"
)

// The functions in this file return copies, since callers keep using their plaintext arguments.

// EncryptRecords returns the argument of Append as it is stored.
func (e *Encryption) EncryptRecords(records []driver.Record) []driver.Record {
	keyring := e.keyring.Load()
	if keyring == nil {
		return records
	}
	records, events := slices.Clone(records), make([]driver.Event, len(records))
	for i, r := range records {
		if r.Event != nil {
			events[i] = encryptEvent(keyring, r.Event)
			records[i].Event, records[i].Deliveries = &events[i], encryptRoutingErrors(keyring, r.Event, r.Deliveries)
		}
	}
	return records
}

// EncryptResults returns results as they are stored.
func (e *Encryption) EncryptResults(results ...driver.Result) []driver.Result {
	keyring := e.keyring.Load()
	if keyring == nil {
		return results
	}
	results = slices.Clone(results)
	for i, r := range results {
		if r.Attempt != nil {
			results[i].Attempt = new(encryptAttempt(keyring, r.Event, r.Destination, *r.Attempt))
		}
	}
	return results
}

// encryptRoutings returns the argument of Reroute as it is stored.
func (s *Store) encryptRoutings(ctx context.Context, routings []driver.Routing) ([]driver.Routing, error) {
	keyring := s.encryption.keyring.Load()
	if keyring == nil {
		return routings, nil
	}
	var ids []int64
	for _, r := range routings {
		if slices.ContainsFunc(r.Deliveries, hasRoutingError) {
			ids = append(ids, int64(r.Event))
		}
	}
	if len(ids) == 0 {
		return routings, nil
	}
	events, err := loadEventIdentities(ctx, s.db.Reader(), ids)
	routings = slices.Clone(routings)
	for i, r := range routings {
		routings[i].Deliveries = encryptRoutingErrors(keyring, new(events[r.Event]), r.Deliveries)
	}
	return routings, err
}

// loadEventIdentities returns events without their payloads.
func loadEventIdentities(ctx context.Context, c Conn, ids []int64) (map[driver.EventID]driver.Event, error) {
	var (
		events                = map[driver.EventID]driver.Event{}
		id                    driver.EventID
		source                string
		eventType, providerID []byte
	)
	err := c.Query(ctx, `SELECT id, source, type, provider_id FROM @events WHERE id = ANY($1)`,
		[]any{ids}, []any{(*int64)(&id), &source, &eventType, &providerID}, func() {
			events[id] = driver.Event{Source: source, Type: string(eventType), ProviderID: string(providerID)}
		})
	return events, err
}

func encryptEvent(keyring *encryption.Keyring, e *driver.Event) driver.Event {
	encrypted := *e
	if !payload.IsErased(e.Payload) {
		encrypted.Payload = keyring.Encrypt(e.Payload, encryption.BindPayload(e))
	}
	return encrypted
}

func hasRoutingError(d driver.NewDelivery) bool { return d.RoutingError != "" }

func encryptRoutingErrors(keyring *encryption.Keyring, e *driver.Event, deliveries []driver.NewDelivery) []driver.NewDelivery {
	if !slices.ContainsFunc(deliveries, hasRoutingError) {
		return deliveries
	}
	deliveries = slices.Clone(deliveries)
	for i, d := range deliveries {
		deliveries[i].RoutingError = encryptRoutingError(keyring, e, d.Destination, d.RoutingError)
	}
	return deliveries
}

func encryptRoutingError(keyring *encryption.Keyring, e *driver.Event, destination, text string) string {
	return string(keyring.Encrypt([]byte(text), encryption.BindRoutingError(e, destination)))
}

func encryptAttempt(keyring *encryption.Keyring, event driver.EventID, destination string, a driver.Attempt) driver.Attempt {
	if a.Error != "" || a.Output != "" {
		errorBinding, outputBinding := encryption.BindAttempt(event, destination, a.Number)
		a.Error, a.Output = string(keyring.Encrypt([]byte(a.Error), errorBinding)), string(keyring.Encrypt([]byte(a.Output), outputBinding))
	}
	return a
}
