package policy

import (
	"time"
)

// maxCatchUp is the most lateness that a rate limit compensates for.
const maxCatchUp = 50 * time.Millisecond

// ComputeInterval returns the time between attempts at a rate of count per period, or
// zero for no limit. It is at least ProbeInterval while the circuit breaker is open.
func ComputeInterval(count int, period time.Duration, circuitOpen bool) (interval time.Duration) {
	if count > 0 {
		interval = period / time.Duration(count)
	}
	if circuitOpen {
		return max(interval, ProbeInterval)
	}
	return interval
}

// LimitByRate returns how many of count attempts may start at now, and the next value of
// nextAttemptAt. Attempts are interval apart; an interval of zero is no limit.
//
// period is Rate.Per, or zero. A caller that is late may catch up on 2% of period, and
// on at most 50 ms.
func LimitByRate(now, nextAttemptAt time.Time, interval, period time.Duration, count int) (allowed int, next time.Time) {
	if count <= 0 || interval <= 0 {
		return max(count, 0), nextAttemptAt
	}
	if nextAttemptAt.Sub(now) > interval { // The rate was raised, or the clock moved backward.
		return 0, now.Add(interval)
	}
	if nextAttemptAt.After(now) {
		return 0, nextAttemptAt
	}
	// A fraction of an interval would round up to a whole attempt, which a low rate cannot absorb.
	catchUp := min(period/50, maxCatchUp).Truncate(interval)
	lateness := min(now.Sub(nextAttemptAt), catchUp)
	allowed = min(count, int(lateness/interval)+1)
	return allowed, now.Add(time.Duration(allowed)*interval - lateness)
}
