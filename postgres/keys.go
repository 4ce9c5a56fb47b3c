package postgres

import (
	"context"
	"slices"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// batchKey is one distinct key of a batch.
type batchKey struct {
	*driver.Key
	firstRecord int // index of the first record that has it
	// written is its row after insertBatch. expected is its row if the records had been appended sequentially.
	written, expected keyRow
	// lastEvent, unless zero, is the batch's last event under a hash derived from this one.
	lastEvent int64
}

// keyRow is the zero value for a key that is not stored.
type keyRow struct {
	stored, lookupOnly   bool
	event, discriminator int64
}

func (row keyRow) isDedupeKey() bool { return row.stored && !row.lookupOnly }

// findConflicts returns the indexes of the records that have the hash of another, stored event.
func (b *batch) findConflicts() (indexes []int) {
	for i, r := range b.records {
		if slices.ContainsFunc(r.Keys, b.hasConflict) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func (b *batch) hasConflict(k driver.Key) bool {
	row := b.keys[k.Hash].expected
	return row.isDedupeKey() && k.ConflictsWith(row.discriminator)
}

// loadDerivedKeys reads the derived keys that resolveDuplicates may need. They need
// no lock, since the transaction has locked the keys that they are derived from.
func (b *batch) loadDerivedKeys(ctx context.Context, c *conn) error {
	var hashes [][]byte
	for i, r := range b.records {
		for _, k := range r.Keys {
			// A key can also conflict with that of an earlier record in the batch.
			if b.hasConflict(k) || k.Discriminator != 0 && b.keys[k.Hash].firstRecord != i && !b.keys[k.Hash].expected.stored {
				hashes = append(hashes, b.getDerivedKey(k).Hash[:])
			}
		}
	}
	if hashes == nil {
		return nil
	}
	var (
		hash []byte
		row  = keyRow{stored: true}
	)
	return c.Query(ctx, `SELECT hash, event, weak FROM @keys WHERE hash = ANY($1)`, []any{hashes}, []any{&hash, &row.event, &row.lookupOnly}, func() {
		k := b.keys[[16]byte(hash)]
		k.written, k.expected = row, row
	})
}

func (b *batch) getDerivedKey(k driver.Key) *batchKey {
	derived := k.Derive()
	if b.keys[derived.Hash] == nil {
		b.keys[derived.Hash] = &batchKey{Key: &derived}
		b.sorted = append(b.sorted, b.keys[derived.Hash])
	}
	return b.keys[derived.Hash]
}

// resolveKey returns the batch's entry for k or, if that is another event's, for its derived key.
func (b *batch) resolveKey(k driver.Key) *batchKey {
	if b.hasConflict(k) {
		return b.getDerivedKey(k)
	}
	return b.keys[k.Hash]
}

// resolveDuplicates computes each record's result sequentially, once the keys are read and locked.
func (b *batch) resolveDuplicates() {
	b.results = make([]driver.AppendResult, len(b.records))
	for i, r := range b.records {
		if index := slices.IndexFunc(r.Keys, func(k driver.Key) bool { return b.resolveKey(k).expected.isDedupeKey() }); index >= 0 {
			b.results[i] = driver.AppendResult{ID: driver.EventID(b.resolveKey(r.Keys[index]).expected.event), Duplicate: true, KeyIndex: index}
			continue
		}
		b.results[i].ID = driver.EventID(b.ids[i])
		for _, k := range r.Keys {
			resolved, row := b.resolveKey(k), keyRow{true, k.LookupOnly, b.ids[i], k.Discriminator}
			if base := b.keys[k.Hash]; base != resolved {
				base.lastEvent, row.discriminator = b.ids[i], 0
			}
			if !resolved.expected.stored {
				resolved.expected = row
			}
		}
	}
}

// correctKeyRows queues the statements that change each key's written row into the expected one.
func (b *batch) correctKeyRows(c *conn) {
	var deleted [][]byte
	for _, k := range b.sorted {
		switch row := k.expected; {
		case row == k.written && k.lastEvent == 0:
		case !row.stored:
			deleted = append(deleted, k.Hash[:])
		default:
			c.queueExec(`
				INSERT INTO @keys AS k (hash, event, weak, discriminator) VALUES ($1, $2, $3, nullif($4, 0))
				ON CONFLICT (hash) DO UPDATE SET event = excluded.event, weak = excluded.weak,
					discriminator = excluded.discriminator, last_event = coalesce(nullif($5, 0), k.last_event)`,
				k.Hash[:], row.event, row.lookupOnly, row.discriminator, k.lastEvent)
		}
	}
	if deleted != nil {
		c.queueExec(`DELETE FROM @keys WHERE hash = ANY($1)`, deleted)
	}
}
