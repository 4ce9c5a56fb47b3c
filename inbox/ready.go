package inbox

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

const (
	// Readiness checks are unauthenticated, so the result of one write is cached for this long.
	probeCacheTTL = time.Second
	// A small write can succeed where events do not fit, as on a full disk, so a failed commit fails
	// readiness for this long, or until a commit succeeds.
	commitFailureTTL = 3 * time.Second
)

type readinessProbe struct {
	group singleflight.Group
	last  atomic.Pointer[probeResult]
}

type probeResult struct {
	at  time.Time
	err error
}

// Ready returns nil if the store accepts writes. It makes at most one write per second, and also
// fails for three seconds after a failed commit.
func (b *Inbox) Ready(ctx context.Context) error {
	if at := b.committer.failedAt.Load(); at != nil && time.Since(*at) < commitFailureTTL {
		return errors.New("the latest events could not be stored")
	}
	if last := b.probe.last.Load(); last != nil && time.Since(last.at) < probeCacheTTL {
		return last.err
	}
	ctx, cancel := context.WithTimeout(ctx, b.cfg.CommitTimeout)
	defer cancel()
	select {
	case r := <-b.probe.group.DoChan("", b.writeProbe):
		return r.Err
	case <-ctx.Done():
		return errCommitTimeout
	}
}

func (b *Inbox) writeProbe() (any, error) {
	ctx, cancel := context.WithTimeout(context.Background(), b.cfg.CommitTimeout)
	defer cancel()
	err := b.cfg.Store.AddCounters(ctx, []driver.Counter{{Kind: driver.CounterProbe, Start: time.Unix(0, 0), Count: 1, Last: b.now()}})
	if err != nil {
		err = fmt.Errorf("the store rejected the readiness write: %w", err)
	}
	b.probe.last.Store(&probeResult{time.Now(), err})
	return nil, err
}
