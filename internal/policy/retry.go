// Package policy decides when a delivery is retried, how many attempts a rate limit
// allows, and when a circuit breaker opens. It does no I/O: the caller passes the
// time and any random number.
package policy

import (
	"math"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// Retry has the fields of inbox.Retry, with defaults applied: all are positive.
type Retry struct {
	Attempts     int
	Initial, Max time.Duration
}

// Failure describes a failed attempt.
type Failure struct {
	// Attempt counts from 1, since the delivery's last replay.
	Attempt int
	// Permanent and Unavailable are true if the handler marked its error so.
	Permanent, Unavailable bool
	// LeaseExpired is true if the worker recorded no result before its lease expired.
	LeaseExpired bool
	// RetryAfter is the delay that the handler requested, if HasRetryAfter is true.
	RetryAfter    time.Duration
	HasRetryAfter bool
}

// DecideRetry returns the state of a delivery after failure: Dead, Ready, or Waiting
// with a delay. lease is the lease duration, and random is in [0, 1).
func DecideRetry(retry Retry, failure Failure, lease time.Duration, random float64) (state driver.State, delay time.Duration) {
	switch {
	case failure.Permanent || failure.Attempt >= retry.Attempts:
		return driver.Dead, 0
	case failure.HasRetryAfter:
		delay = min(failure.RetryAfter, max(driver.MaxRequestedDelay, retry.Max))
		// A proxy that always requests a few seconds must not exhaust the attempts in minutes.
		if failure.Unavailable {
			delay = max(delay, ComputeBackoff(retry, failure.Attempt, random))
		}
		return driver.Waiting, delay
	case !failure.LeaseExpired:
		return driver.Waiting, ComputeBackoff(retry, failure.Attempt, random)
	case failure.Attempt == 1:
		return driver.Ready, 0
	default:
		// The jitter separates an event that crashes the process from those in flight with it.
		return driver.Waiting, time.Duration(random * float64(lease/3))
	}
}

// ComputeBackoff returns the exponential delay after the given failed attempt, at most
// retry.Max. random, in [0, 1), selects a jitter of ±10%, so that deliveries that failed
// together are not retried together.
func ComputeBackoff(retry Retry, attempt int, random float64) time.Duration {
	limit := float64(retry.Max)
	delay := min(math.Ldexp(float64(retry.Initial), attempt-1), limit) * (0.9 + 0.2*random)
	if delay >= limit {
		return retry.Max
	}
	return max(time.Duration(delay), 1)
}
