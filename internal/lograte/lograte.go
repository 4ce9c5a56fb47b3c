// Package lograte limits the rate of a log message that requests or failures can repeat without bound.
package lograte

import (
	"cmp"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const defaultInterval = 10 * time.Second

// Limiter allows Burst lines at once, and then one per Interval. The zero value allows
// one line per ten seconds. It is safe for concurrent use, and must not be copied or
// reconfigured after its first use.
type Limiter struct {
	// Burst defaults to 1.
	Burst int
	// Interval defaults to ten seconds.
	Interval time.Duration

	mu              sync.Mutex
	bucket          *rate.Limiter
	lastAllowedAt   time.Time
	suppressedCount int
}

// Allow reports whether a line may be logged now.
func (l *Limiter) Allow() bool {
	_, ok := l.AllowAt(time.Now())
	return ok
}

// AllowAt reports whether a line may be logged at time now and, if so, how many
// lines were suppressed since the previous allowed one.
func (l *Limiter) AllowAt(now time.Time) (suppressedCount int, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	interval := cmp.Or(l.Interval, defaultInterval)
	// After the clock moves backward, the old bucket would not refill until it caught up.
	if l.bucket == nil || l.lastAllowedAt.Sub(now) > interval {
		l.bucket = rate.NewLimiter(rate.Every(interval), cmp.Or(l.Burst, 1))
	}
	if !l.bucket.AllowN(now, 1) {
		l.suppressedCount++
		return 0, false
	}
	suppressedCount = l.suppressedCount
	l.lastAllowedAt, l.suppressedCount = now, 0
	return suppressedCount, true
}
