package ops

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"sync"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/export"
)

// TransferCounts counts what an export wrote, or what an import read.
type TransferCounts struct {
	Events int `json:"events"`
	Keys   int `json:"keys"`
	// Skipped counts those of an import's events that the database had already.
	Skipped int `json:"skipped"`
	// Renamed counts those that got a new inbox ID, because a different event had theirs.
	Renamed int `json:"renamed"`
}

// maxBatchKeys is the number of keys read or written at once.
const maxBatchKeys = 1024

// Export writes the events that match as JSON Lines, oldest first, with their
// deliveries and attempts. With an empty filter it also writes the pauses and every
// dedupe key. Progress may be nil; it is called from one goroutine at a time.
//
// It is not a snapshot: each event is written in its state at the time it is read,
// and events that arrive after the start are omitted.
func (o *Ops) Export(ctx context.Context, w io.Writer, f Filter, progress func(TransferCounts)) (TransferCounts, error) {
	q, err := o.buildOldestFirstQuery(ctx, f)
	if err == nil {
		err = o.auditRead(ctx, AuditExport, formatAuditSelection(f, q))
	}
	if err != nil {
		return TransferCounts{}, err
	}
	x := &exporter{store: o.store, writer: export.NewWriter(w), progress: progress}
	isUnfiltered := f.Empty() && f.DownTo == "" && f.UpTo == ""
	// Pauses come first, so that an import starts no paused work. Keys come last, so
	// that a truncated file never imports a key that would deduplicate a missing event.
	x.reportProgress()
	if err = x.writer.WriteHeader(); err == nil && isUnfiltered {
		err = x.writePauses(ctx)
	}
	if err == nil {
		err = o.scanBatches(ctx, q, f.Text, func(_, found []driver.Summary) (bool, error) { return true, x.writeEvents(ctx, found) })
		err = cmp.Or(x.waitForWrite(), err)
	}
	if err == nil && isUnfiltered {
		err = x.writeKeys(ctx, q.To)
	}
	if err == nil {
		x.reportProgress()
		err = x.writer.WriteEnd()
	}
	return x.counts, err
}

type exporter struct {
	store    driver.Archive
	writer   *export.Writer
	counts   TransferCounts
	progress func(TransferCounts)

	// One batch is written while the next is read, which takes about as long.
	pendingWrite sync.WaitGroup
	writeErr     error
}

func (x *exporter) waitForWrite() error {
	x.pendingWrite.Wait()
	return x.writeErr
}

func (x *exporter) reportProgress() {
	if x.progress != nil {
		x.progress(x.counts)
	}
}

func (x *exporter) writePauses(ctx context.Context) error {
	backlogs, err := x.store.ListBacklogs(ctx, 1)
	for _, b := range backlogs {
		if err == nil && b.Paused {
			x.reportProgress()
			err = x.writer.WritePause(b.Destination)
		}
	}
	return err
}

// writeEvents writes each event with the key of its provider's ID, by which an import detects a duplicate.
func (x *exporter) writeEvents(ctx context.Context, batch []driver.Summary) error {
	prefixes := map[driver.EventID][]byte{}
	var distinct [][]byte
	for _, e := range batch {
		if e.ProviderID != "" {
			prefix := hookwell.IDPrefix(e.ProviderID)
			prefixes[e.ID], distinct = prefix[:], append(distinct, prefix[:])
		}
	}
	slices.SortFunc(distinct, bytes.Compare)
	keys, err := x.store.FindKeysByPrefix(ctx, slices.CompactFunc(distinct, bytes.Equal)...)
	if err != nil {
		return err
	}
	keysByEvent := map[driver.EventID]*driver.StoredKey{}
	for _, k := range keys {
		// Of an event's keys with the prefix, only one that is not LookupOnly identifies a duplicate.
		if prefix, ok := prefixes[k.Event]; ok && bytes.HasPrefix(k.Hash[:], prefix) && (keysByEvent[k.Event] == nil || keysByEvent[k.Event].LookupOnly) {
			keysByEvent[k.Event] = &k
		}
	}
	loaded, err := x.store.Load(ctx, collectIDs(batch))
	if err = cmp.Or(x.waitForWrite(), err); err != nil {
		return err
	}
	x.pendingWrite.Go(func() {
		for i := 0; x.writeErr == nil && i < len(loaded); i++ {
			x.counts.Events++
			x.reportProgress()
			x.writeErr = x.writer.WriteEvent(loaded[i], keysByEvent[loaded[i].ID])
		}
	})
	return nil
}

func (x *exporter) writeKeys(ctx context.Context, bound driver.EventID) error {
	for cursor := []byte(nil); ; {
		keys, err := x.store.ListKeys(ctx, cursor, bound, maxBatchKeys)
		for i := 0; err == nil && i < len(keys); i++ {
			x.counts.Keys++
			x.reportProgress()
			err = x.writer.WriteKey(keys[i])
		}
		if err != nil || len(keys) < maxBatchKeys {
			return err
		}
		cursor = keys[maxBatchKeys-1].Hash[:]
	}
}
