package sqlite

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// pendingWrite is a write that can be added to another caller's transaction.
type pendingWrite struct {
	rowCount int
	fn       func(sqlstore.Conn) error
	done     chan error
}

// writeBatched is write with group commit, for Append and Work, which under load would otherwise
// alternate and sync once each. A call that is waiting when another is about to commit joins that
// transaction. The function fn may run twice, and on another goroutine.
func (w *writer) writeBatched(ctx context.Context, rowCount int, fn func(sqlstore.Conn) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	write := pendingWrite{rowCount, fn, make(chan error, 1)}
	select {
	case w.pendingWrites <- write:
		if <-write.done == nil {
			return nil
		}
		return w.write(ctx, fn) // The other write may have caused the failure.
	case w.contextMutex <- struct{}{}:
		defer w.unlock()
	case <-ctx.Done():
		return fmt.Errorf("wait for the writer: %w", ctx.Err())
	}
	batched, err := w.commitBatch(ctx, write)
	if batched && err != nil {
		return w.writeLocked(ctx, fn) // The other write may have caused the failure.
	}
	return err
}

var errBatchPanicked = errors.New("another write in the same transaction panicked")

// commitBatch commits write together with a pending write, if there is one, and sends that one the result.
func (w *writer) commitBatch(ctx context.Context, write pendingWrite) (batched bool, err error) {
	var pending pendingWrite
	// An HTTP server recovers from a handler's panic, so the pending write must get an error then too.
	err = errBatchPanicked
	defer func() {
		if pending.done != nil {
			pending.done <- err
		}
	}()
	err = w.writeLocked(ctx, func(c sqlstore.Conn) error {
		if err := write.fn(c); err != nil {
			return err
		}
		if pending = w.takePendingWrite(write.rowCount); pending.fn != nil {
			if err := pending.fn(c); err != nil {
				return err
			}
		}
		return w.adjustWALSize(write.rowCount + pending.rowCount)
	})
	return pending.done != nil, err
}

// takePendingWrite returns a waiting write, or the zero value. Under load another writer is often
// runnable, so a transaction of more than 2 rows first yields the processor.
func (w *writer) takePendingWrite(rowCount int) pendingWrite {
	for yield := rowCount > 2; ; yield = false {
		select {
		case pending := <-w.pendingWrites:
			return pending
		default:
		}
		if !yield {
			return pendingWrite{}
		}
		runtime.Gosched()
	}
}
