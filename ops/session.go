package ops

import (
	"context"
	"time"
)

// endedSessionMargin keeps an ended session past its expiry, for instances whose clocks are behind.
const endedSessionMargin = 24 * time.Hour

// EndSession ends a session or a sign-in link of package admin on every instance.
// Among all calls with one id before expiresAt, only the first reports true.
func (o *Ops) EndSession(ctx context.Context, id string, expiresAt time.Time) (ended bool, err error) {
	return o.store.EndSession(ctx, id, expiresAt, o.Now().Add(-endedSessionMargin))
}

// IsSessionEnded reports whether [Ops.EndSession] was called with id.
func (o *Ops) IsSessionEnded(ctx context.Context, id string) (bool, error) {
	return o.store.IsSessionEnded(ctx, id)
}
