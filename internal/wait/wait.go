// Package wait has the sleep that a context can interrupt.
package wait

import (
	"context"
	"time"
)

// Sleep returns nil after duration, or ctx's error if ctx ends first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}
