package postgres

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// batch is one call of Append.
type batch struct {
	records []driver.Record
	keys    map[[16]byte]*batchKey
	sorted  []*batchKey
	// skipped marks the records whose events insertBatch does not store: those that share a key with an
	// earlier record and, once it has run, those that match a stored key.
	skipped []bool
	// isSingleStatement is true if insertBatch alone stores the whole batch.
	isSingleStatement bool

	now     int64
	ids     []int64
	results []driver.AppendResult
}

func newBatch(records []driver.Record) *batch {
	b := &batch{records: records, keys: make(map[[16]byte]*batchKey, len(records)), skipped: make([]bool, len(records)), isSingleStatement: true}
	for i, r := range records {
		for j := range r.Keys {
			if k := b.keys[r.Keys[j].Hash]; k == nil {
				k = &batchKey{Key: &r.Keys[j], firstRecord: i}
				b.keys[k.Hash], b.sorted = k, append(b.sorted, k)
			} else if k.firstRecord != i {
				b.skipped[i] = true
			}
		}
		if len(r.Keys) > 1 || b.skipped[i] || slices.ContainsFunc(r.Deliveries, func(r driver.NewDelivery) bool { return r.OrderingKeyHash != 0 }) {
			b.isSingleStatement = false
		}
	}
	slices.SortFunc(b.sorted, func(a, b *batchKey) int { return bytes.Compare(a.Hash[:], b.Hash[:]) })
	return b
}

func (b *batch) buildInsert(now time.Time) statement {
	n := len(b.records)
	hashes, owners, lookupOnly := makeColumn[[]byte](n), makeColumn[int64](n), makeColumn[bool](n)
	discriminators := makeColumn[int64](n)
	for _, k := range b.sorted {
		hashes, owners, lookupOnly = append(hashes, k.Hash[:]), append(owners, int64(k.firstRecord+1)), append(lookupOnly, k.LookupOnly)
		discriminators = append(discriminators, k.Discriminator)
	}
	var (
		events, routed, states, nonces              = makeColumn[int64](n), makeColumn[int64](n), makeColumn[int64](n), makeColumn[int64](n)
		sources, destinations                       = makeColumn[string](n), makeColumn[string](n)
		types, providerIDs, payloads, routingErrors = makeColumn[[]byte](n), makeColumn[[]byte](n), makeColumn[[]byte](n), makeColumn[[]byte](n)
	)
	for i, r := range b.records {
		if r.Event == nil || b.skipped[i] {
			continue
		}
		events, sources = append(events, int64(i+1)), append(sources, r.Event.Source)
		types, providerIDs = append(types, []byte(r.Event.Type)), append(providerIDs, []byte(r.Event.ProviderID))
		payloads = append(payloads, r.Event.Payload)
		for _, delivery := range r.Deliveries {
			if delivery.OrderingKeyHash == 0 {
				routed, destinations = append(routed, int64(i+1)), append(destinations, delivery.Destination)
				states, nonces = append(states, int64(delivery.State)), append(nonces, delivery.Nonce)
				routingErrors = append(routingErrors, []byte(delivery.RoutingError))
			}
		}
	}
	var (
		existingIndexes, existingEvents, existingDiscriminators []int64
		existingLookupOnly                                      []bool
	)
	return statement{
		query: insertBatch,
		args: []any{encodeTime(now), int64(n), hashes, owners, lookupOnly,
			events, sources, types, providerIDs, payloads, routed, destinations, states, nonces, routingErrors, discriminators},
		dest: []any{&b.now, &b.ids, &existingIndexes, &existingEvents, &existingLookupOnly, &existingDiscriminators},
		row: func() {
			for _, k := range b.sorted {
				k.written = keyRow{true, k.LookupOnly, b.ids[k.firstRecord], k.Discriminator}
			}
			for i, n := range existingIndexes {
				k := b.sorted[n-1]
				k.written = keyRow{true, existingLookupOnly[i], existingEvents[i], existingDiscriminators[i]}
				k.expected = k.written
				b.skipped[k.firstRecord] = b.skipped[k.firstRecord] || !existingLookupOnly[i]
			}
		},
	}
}

func makeColumn[T any](rows int) []T { return make([]T, 0, rows) }

// insertRemaining stores what insertBatch did not: skipped records that are not duplicates, and
// deliveries with an ordering key.
func (b *batch) insertRemaining(ctx context.Context, c *conn) error {
	now := time.UnixMicro(b.now)
	var (
		rows       sqlstore.Rows
		increments sqlstore.Increments
		ordered    []orderedDelivery
	)
	for i, r := range b.records {
		if r.Event == nil || b.results[i].Duplicate {
			continue
		}
		if b.skipped[i] {
			rows.AddEvent(b.results[i].ID, r.Event)
			increments.Add(driver.CounterAccepted, r.Event.Source)
		}
		for _, delivery := range r.Deliveries {
			if delivery.OrderingKeyHash != 0 {
				ordered = append(ordered, orderedDelivery{b.results[i].ID, delivery})
			} else if b.skipped[i] {
				if err := rows.Enqueue(ctx, c, now, b.results[i].ID, delivery); err != nil {
					return err
				}
			}
		}
	}
	if err := rows.Insert(ctx, c); err != nil {
		return err
	}
	if err := increments.Insert(ctx, c, now); err != nil {
		return err
	}
	enqueueOrdered(c, now, ordered)
	return nil
}
