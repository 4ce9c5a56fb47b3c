// Package descriptor divides the process's file descriptors among their users.
//
// Inbound connections get half, and idle outbound connections an eighth. The
// rest is reserved for the store, for files and for attempts in flight.
package descriptor

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/go-hookwell/hookwell/internal/wait"
)

// maxLimit replaces a limit that is higher or unknown.
const maxLimit = 1 << 20

// GetInboundLimit returns the maximum number of connections on all listeners.
func GetInboundLimit() int { return getLimit() / 2 }

// GetIdleOutboundLimit returns the maximum number of idle connections to all destinations.
func GetIdleOutboundLimit() int { return getLimit() / 8 }

// IsExhaustionError reports whether err is "too many open files", for the process or the system.
func IsExhaustionError(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// IsExhausted reports whether opening a file fails now for lack of a descriptor.
func IsExhausted() bool {
	file, err := os.Open(os.DevNull)
	if err == nil {
		_ = file.Close()
	}
	return IsExhaustionError(err)
}

// WaitBeforeRetry gives other goroutines time to close descriptors. It returns false if ctx ends first.
func WaitBeforeRetry(ctx context.Context) bool {
	return wait.Sleep(ctx, 100*time.Millisecond) == nil
}
