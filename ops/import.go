package ops

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"unique"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/export"
)

// Import adds what [Ops.Export] wrote, in small commits, and changes no event that
// is already there. So it may run beside an inbox, and be run again after an error.
// Progress may be nil.
//
// Pending deliveries that are ordered by key are held until the file's last line,
// since only then is their order known. They take about 100 bytes of memory each.
func (o *Ops) Import(ctx context.Context, r io.Reader, progress func(TransferCounts)) (TransferCounts, error) {
	m := &importer{store: o.store, progress: progress}
	isAudited := false
	for record, err := range export.ReadRecords(r) {
		if _, ok := errors.AsType[*export.FormatError](err); ok {
			return m.counts, newErrorf(ErrInvalid, "%v", err)
		}
		if err == nil && !isAudited { // A file that is not an export changes nothing.
			isAudited, err = true, o.RecordAudit(ctx, AuditImport, "")
		}
		if err == nil {
			err = m.addRecord(ctx, record)
		}
		if err != nil {
			return m.counts, err
		}
	}
	return m.counts, nil
}

type importer struct {
	store    driver.Archive
	throttle writeThrottle
	counts   TransferCounts
	progress func(TransferCounts)

	// These are not committed yet.
	events     []driver.RestoredEvent
	eventBytes int
	keys       []driver.StoredKey

	// blocked are enqueued at the end of the export.
	blocked []blockedDelivery
}

type blockedDelivery struct {
	driver.RestoredDelivery
	position int64
}

// addRecord queues record, and commits the batch if it is full or the export ends.
func (m *importer) addRecord(ctx context.Context, record export.Record) error {
	if record.Event != nil {
		m.events, m.eventBytes = append(m.events, *record.Event), m.eventBytes+record.Size
	}
	if record.Key != nil {
		m.keys = append(m.keys, *record.Key)
	}
	if record.PausedDestination != "" {
		if err := m.store.SetPaused(ctx, record.PausedDestination, true); err != nil {
			return err
		}
	}
	if !record.IsEnd && len(m.events) < maxBatchEvents && m.eventBytes < maxBatchBytes && len(m.keys) < maxBatchKeys {
		return nil
	}
	if err := m.throttle.runCommit(ctx, func() error { return m.commitBatch(ctx) }); err != nil {
		return err
	}
	if m.progress != nil {
		m.progress(m.counts)
	}
	if record.IsEnd {
		return m.enqueueBlocked(ctx)
	}
	return nil
}

func (m *importer) commitBatch(ctx context.Context) error {
	if len(m.events) > 0 {
		stored, err := m.store.Restore(ctx, m.events)
		if err != nil {
			return err
		}
		for i, s := range stored {
			m.recordResult(m.events[i], s)
		}
	}
	if len(m.keys) > 0 {
		if _, err := m.store.RestoreKeys(ctx, m.keys); err != nil {
			return err
		}
		m.counts.Keys += len(m.keys)
	}
	m.events, m.keys, m.eventBytes = nil, nil, 0
	return nil
}

func (m *importer) recordResult(e driver.RestoredEvent, s driver.AppendResult) {
	if m.counts.Events++; s.Duplicate {
		m.counts.Skipped++
	} else if s.ID != e.ID {
		m.counts.Renamed++
	}
	// A skipped event may still be blocked by an interrupted import.
	for _, d := range e.Deliveries {
		// A replayed delivery gets its ordering key from its router, unless it was the head of its queue.
		awaitsRouter := d.AwaitsRouting() && slices.ContainsFunc(e.Deliveries, func(router driver.Delivery) bool {
			return router.Destination == driver.DestinationRouter(d.Destination) && driver.ParseReplayRequest(router.Nonce).Previous != driver.Waiting
		})
		if d.OrderingKeyHash == 0 || !d.State.Pending() || awaitsRouter {
			continue
		}
		if d.State == driver.Blocked {
			d.State = driver.Ready
		}
		delivery := driver.RestoredDelivery{Event: s.ID, Destination: unique.Make(d.Destination).Value(), OrderingKeyHash: d.OrderingKeyHash, State: d.State}
		m.blocked = append(m.blocked, blockedDelivery{delivery, d.Position})
	}
}

func (m *importer) enqueueBlocked(ctx context.Context) error {
	slices.SortFunc(m.blocked, func(a, b blockedDelivery) int {
		return cmp.Or(cmp.Compare(a.position, b.position), cmp.Compare(a.Event, b.Event))
	})
	for batch := range slices.Chunk(m.blocked, maxBatchEvents) {
		deliveries := make([]driver.RestoredDelivery, len(batch))
		for i, h := range batch {
			deliveries[i] = h.RestoredDelivery
		}
		if err := m.throttle.runCommit(ctx, func() error { return m.store.EnqueueRestored(ctx, deliveries) }); err != nil {
			return err
		}
	}
	m.blocked = nil
	return nil
}
