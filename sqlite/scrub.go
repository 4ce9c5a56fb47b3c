package sqlite

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

const (
	// scrubBatchPages is about how many pages one transaction reads.
	scrubBatchPages = 512
	// maxScrubPasses bounds the passes over the file. See scrubber.isClean.
	maxScrubPasses = 5
	// walTruncationTimeout bounds the wait for readers, which keep the WAL from being truncated.
	walTruncationTimeout = 30 * time.Second
)

var errNeedsVacuum = errors.New("stop Hookwell and run VACUUM on the file")

// Scrub implements driver.Archive. It zeroes the free pages and the unused bytes of all other pages,
// and then truncates the WAL. Unlike VACUUM, it holds the write lock only for short transactions.
func (s *Store) Scrub(ctx context.Context) error {
	var sc scrubber
	err := s.writer.write(ctx, func(c sqlstore.Conn) error { return sc.start(ctx, c) })
	if err == nil {
		err = sc.runPasses(ctx, s.writer)
	}
	if err == nil {
		err = s.writer.truncateWAL(ctx)
	}
	if err != nil {
		return fmt.Errorf("sqlite: overwrite deleted data: %w", err)
	}
	return nil
}

func (sc *scrubber) runPasses(ctx context.Context, w *writer) error {
	for pass, next, end := 1, 1, len(sc.isClean); pass == 1 && next < end || slices.Contains(sc.isClean, false); {
		if next >= end {
			if pass, next, end = pass+1, 1, sc.pageCount+1; pass > maxScrubPasses {
				return fmt.Errorf("page %d belongs to no table: %w", slices.Index(sc.isClean, false), errNeedsVacuum)
			}
		}
		var start time.Time
		err := w.write(ctx, func(c sqlstore.Conn) (err error) {
			start = time.Now()
			next, err = sc.scrubBatch(ctx, c, next, min(next+scrubBatchPages, end))
			return err
		})
		if err != nil {
			return err
		}
		// Another process can take the write lock only between transactions.
		time.Sleep(min(time.Since(start), 100*time.Millisecond))
	}
	return nil
}

// scrubber rewrites pages through the virtual table sqlite_dbpage, so its writes are transactional.
type scrubber struct {
	// usableSize is the page size without the reserved bytes.
	usableSize int
	// isClean is indexed by page number, and covers the pages that existed at the start. The last
	// page of an overflow chain is scrubbed through its cell. If a concurrent write puts that
	// cell in a page that is new or was already visited, another pass is needed.
	isClean []bool
	// pageCount is the file's, as of the latest batch.
	pageCount int
	// readCount counts the pages that the current transaction has read.
	readCount int
}

// start reads the file's header. It also scrubs the root pages, since SQLite copies a root page that
// splits together with its unused bytes.
func (sc *scrubber) start(ctx context.Context, c sqlstore.Conn) error {
	header, err := sc.readPage(ctx, c, 1)
	if err != nil {
		return err
	}
	var pageCount, autoVacuum int
	err = c.Query(ctx, `SELECT page_count, auto_vacuum FROM pragma_page_count, pragma_auto_vacuum`, nil, []any{&pageCount, &autoVacuum}, nil)
	if err != nil {
		return err
	}
	if autoVacuum != 0 {
		return fmt.Errorf("auto_vacuum is on, which moves pages: %w", errNeedsVacuum)
	}
	sc.usableSize, sc.isClean = len(header)-int(header[reservedBytesOffset]), make([]bool, pageCount+1)
	sc.isClean[0], sc.isClean[1] = true, true // There is no page 0, and page 1 has only the schema.
	roots, err := sqlstore.QueryColumn[int](ctx, c, `SELECT rootpage FROM sqlite_schema WHERE rootpage > 1`)
	if err != nil {
		return err
	}
	for _, number := range roots {
		if err := sc.scrubUsedPage(ctx, c, number); err != nil {
			return err
		}
	}
	return nil
}

// scrubBatch scrubs pages in [first, end) until it has read scrubBatchPages, and returns the number of the next.
func (sc *scrubber) scrubBatch(ctx context.Context, c sqlstore.Conn, first, end int) (next int, err error) {
	usedSizes, err := sc.findFreePages(ctx, c, first, end)
	sc.readCount = 0
	for next = first; err == nil && next < end && sc.readCount < scrubBatchPages; next++ {
		if usedSize, isFree := usedSizes[next]; isFree {
			err = sc.zeroPageSuffix(ctx, c, next, usedSize)
		} else {
			err = sc.scrubUsedPage(ctx, c, next)
		}
	}
	return next, err
}

// findFreePages returns the freelist's pages in [first, end), each with the size of its used prefix.
func (sc *scrubber) findFreePages(ctx context.Context, c sqlstore.Conn, first, end int) (map[int]int, error) {
	header, err := sc.readPage(ctx, c, 1)
	if err != nil {
		return nil, err
	}
	if sc.pageCount = readUint32(header[pageCountOffset:]); sc.pageCount > maxClassifiablePages {
		return nil, fmt.Errorf("the file has more than %d pages: %w", maxClassifiablePages, errNeedsVacuum)
	}
	usedSizes, remainingCount := map[int]int{}, readUint32(header[freePageCountOffset:])
	for trunk := readUint32(header[firstTrunkOffset:]); trunk != 0; {
		page, err := sc.readPage(ctx, c, trunk)
		if err != nil {
			return nil, err
		}
		leafCount := readUint32(page[4:])
		if remainingCount -= 1 + leafCount; remainingCount < 0 || leafCount > (sc.usableSize-8)/4 {
			return nil, fmt.Errorf("freelist page %d: %w", trunk, errMalformedPage)
		}
		usedSizes[trunk] = 8 + 4*leafCount
		for entry := range slices.Chunk(page[8:8+4*leafCount], 4) {
			if leaf := readUint32(entry); leaf >= first && leaf < end {
				usedSizes[leaf] = 0
			}
		}
		trunk = readUint32(page)
	}
	return usedSizes, nil
}

// scrubUsedPage scrubs a page that is not on the freelist.
func (sc *scrubber) scrubUsedPage(ctx context.Context, c sqlstore.Conn, number int) error {
	page, err := sc.readPage(ctx, c, number)
	if err != nil {
		return err
	}
	headerOffset := 0
	if number == 1 {
		headerOffset = databaseHeaderSize
	}
	if !isBTreePage(page[headerOffset:]) {
		// An overflow page that has a successor is full. The lock-byte page reads as zeros.
		if readUint32(page) != 0 || bytes.Count(page, []byte{0}) == len(page) {
			sc.markClean(number)
		}
		return nil
	}
	scrubbed, chains, err := scrubBTreePage(page, headerOffset, sc.usableSize)
	if err != nil {
		return fmt.Errorf("page %d: %w", number, err)
	}
	for _, chain := range chains {
		if err := sc.scrubOverflowChain(ctx, c, chain); err != nil {
			return err
		}
	}
	if number == 1 { // It is read only for its overflow chains.
		return nil
	}
	return sc.replacePage(ctx, c, number, page, scrubbed)
}

func (sc *scrubber) scrubOverflowChain(ctx context.Context, c sqlstore.Conn, chain overflowChain) error {
	number, size := chain.firstPage, chain.size
	for capacity := sc.usableSize - 4; size > capacity; size -= capacity {
		page, err := sc.readPage(ctx, c, number)
		if err != nil {
			return err
		}
		number = readUint32(page)
	}
	return sc.zeroPageSuffix(ctx, c, number, 4+size)
}

func (sc *scrubber) zeroPageSuffix(ctx context.Context, c sqlstore.Conn, number, offset int) error {
	page, err := sc.readPage(ctx, c, number)
	if err != nil {
		return err
	}
	scrubbed := slices.Clone(page)
	clear(scrubbed[offset:sc.usableSize])
	return sc.replacePage(ctx, c, number, page, scrubbed)
}

func (sc *scrubber) readPage(ctx context.Context, c sqlstore.Conn, number int) (page []byte, err error) {
	sc.readCount++
	err = c.Query(ctx, `SELECT data FROM sqlite_dbpage WHERE pgno = $1`, []any{int64(number)}, []any{&page}, nil)
	if err == nil && page == nil {
		err = fmt.Errorf("page %d does not exist: %w", number, errMalformedPage)
	}
	return page, err
}

func (sc *scrubber) replacePage(ctx context.Context, c sqlstore.Conn, number int, page, scrubbed []byte) (err error) {
	if !bytes.Equal(page, scrubbed) {
		_, err = c.Exec(ctx, `UPDATE sqlite_dbpage SET data = $2 WHERE pgno = $1`, int64(number), scrubbed)
	}
	sc.markClean(number)
	return err
}

func (sc *scrubber) markClean(number int) {
	if number < len(sc.isClean) {
		sc.isClean[number] = true
	}
}

func readUint32(b []byte) int { return int(binary.BigEndian.Uint32(b)) }

// truncateWAL moves the whole WAL into the database file and empties it. Writes continue between its attempts.
func (w *writer) truncateWAL(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, walTruncationTimeout,
		errors.New("a long read, such as a backup, keeps old pages in the write-ahead log: repeat the command when it has ended"))
	defer cancel()
	for w.lock(ctx) == nil {
		var isBusy bool
		// The passive checkpoint copies most pages without blocking the writers of other processes.
		err := w.Query(ctx, `PRAGMA wal_checkpoint(PASSIVE)`, nil, []any{&isBusy, new(int), new(int)}, nil)
		if err == nil {
			err = w.Query(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`, nil, []any{&isBusy, new(int), new(int)}, nil)
		}
		if w.unlock(); err != nil || !isBusy {
			return err
		}
		time.Sleep(5 * time.Millisecond)
	}
	return context.Cause(ctx)
}
