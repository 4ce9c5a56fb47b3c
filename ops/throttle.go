package ops

import (
	"context"
	"time"
)

// writeThrottle leaves gaps between the commits of a long operation. Another process can only
// take SQLite's write lock in such a gap.
type writeThrottle struct{ nextWriteAt time.Time }

func (p *writeThrottle) runCommit(ctx context.Context, commit func() error) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(p.nextWriteAt)):
	}
	start := time.Now()
	err := commit()
	p.nextWriteAt = time.Now().Add(min(time.Since(start)/2, 100*time.Millisecond))
	return err
}
