package sqlite

import (
	"context"
	"fmt"
)

// The WAL is checkpointed at one of two sizes, in pages. Under load a large WAL saves writes, as each
// page of the key index is copied once for many keys. For a single sender a small one is faster, as a
// reused file syncs faster than a growing one. Returning to the small size also frees the disk space.
const (
	smallWALPages = 2500
	largeWALPages = 20000
)

// buildWALPragmas sets the checkpoint size, and truncates a WAL that a long read has made grow beyond it.
func buildWALPragmas(pages int) []string {
	return []string{fmt.Sprintf("wal_autocheckpoint(%d)", pages), fmt.Sprintf("journal_size_limit(%d)", 5000*pages)}
}

// adjustWALSize selects the WAL size from a moving average of the rows per commit. The caller holds
// the writer's lock.
func (w *writer) adjustWALSize(rowCount int) error {
	w.meanBatchSize += (float64(rowCount) - w.meanBatchSize) / 64
	pages := w.walPages
	if w.meanBatchSize > 4 {
		pages = largeWALPages
	} else if w.meanBatchSize < 2 {
		pages = smallWALPages
	}
	if pages == w.walPages {
		return nil
	}
	for _, pragma := range buildWALPragmas(pages) {
		if _, err := w.conn.ExecContext(context.Background(), "PRAGMA "+pragma); err != nil {
			return err
		}
	}
	w.walPages = pages
	return nil
}
