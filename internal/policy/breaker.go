package policy

import "time"

const (
	// FailureThreshold first attempts in a row must find a destination unavailable to open
	// its circuit breaker. Retries do not count: they may fail because of their events.
	FailureThreshold = 8
	// For recoveryGrace after it closes, the threshold is graceFailureThreshold: a probe
	// has just succeeded, so further failures are more likely to be those of events.
	recoveryGrace, graceFailureThreshold = 5 * time.Second, 128
	// ProbeInterval spaces attempts while the circuit breaker is open.
	ProbeInterval = time.Second
	// outageThreshold is how long a destination must fail, with no other outcome,
	// for the failures to count as an outage although the circuit breaker is closed.
	outageThreshold = 30 * time.Second
	// throttleMemory is how long after a success a throttled attempt still proves the destination to be up.
	throttleMemory = 5 * time.Second
	// maxEarlyProbeInterval bounds the interval between probes that cut a retry delay short.
	maxEarlyProbeInterval = time.Minute
)

// Outcome is what an attempt shows about its destination.
type Outcome int

// The outcomes. Available includes failures that are specific to the event.
const (
	Available Outcome = iota
	Unavailable
	Throttled
)

// Breaker collects the outcomes of one destination's attempts in one process, and
// applies them to the circuit breaker that all processes share. The zero value is ready to use.
type Breaker struct {
	// failureCount counts the first attempts that failed since the destination was last available.
	failureCount int
	failingSince time.Time
	availableAt  time.Time
	// probeSucceededAt is when the destination was last available while the circuit breaker was open.
	probeSucceededAt time.Time
	// isAvailable and hasRecovered are evidence that the store has not committed yet.
	isAvailable, hasRecovered bool
	earlyProbeAt              time.Time
}

// Record adds an outcome, and reports whether it is a failure that an outage explains.
func (b *Breaker) Record(now time.Time, outcome Outcome, isFirstAttempt, isOpen bool) (isOutage bool) {
	if outcome == Available {
		b.hasRecovered = b.hasRecovered || b.failureCount >= FailureThreshold || !b.failingSince.IsZero() && now.Sub(b.failingSince) >= outageThreshold
		b.failureCount, b.failingSince, b.availableAt, b.isAvailable = 0, time.Time{}, now, true
		if isOpen {
			b.probeSucceededAt = now
		}
		return false
	}
	if outcome == Throttled && b.WasRecentlyAvailable(now) {
		return false
	}
	if b.failingSince.IsZero() {
		b.failingSince = now
	}
	if isFirstAttempt {
		b.failureCount++
	}
	return isFirstAttempt || isOpen || now.Sub(b.availableAt) >= outageThreshold
}

// WasRecentlyAvailable reports whether a throttled attempt shows a rate limit, not an outage.
func (b *Breaker) WasRecentlyAvailable(now time.Time) bool {
	return now.Sub(b.availableAt) < throttleMemory
}

// NextState returns the circuit breaker's next state, and whether an outage has ended.
func (b *Breaker) NextState(now time.Time, isOpen bool) (open, recovered bool) {
	if b.failureCount >= graceFailureThreshold || b.failureCount >= FailureThreshold && now.Sub(b.probeSucceededAt) >= recoveryGrace {
		return true, false
	}
	return isOpen && !b.isAvailable, b.hasRecovered || isOpen && b.isAvailable
}

// Commit forgets the evidence from which the store has committed the given state.
func (b *Breaker) Commit(isOpen bool) {
	b.isAvailable, b.hasRecovered = false, false
	if isOpen {
		b.failureCount = 0 // Any process may now see the destination recover.
	}
}

// NextEarlyProbe returns when a probe may next cut a retry delay short. Such probes
// spend attempts, so they become rarer as the outage lasts.
func (b *Breaker) NextEarlyProbe(now time.Time) time.Time {
	if b.failingSince.IsZero() {
		b.failingSince = now
	}
	return b.earlyProbeAt.Add(min(max(b.earlyProbeAt.Sub(b.failingSince)/10, ProbeInterval), maxEarlyProbeInterval))
}

// RecordEarlyProbe notes a probe that cut a retry delay short.
func (b *Breaker) RecordEarlyProbe(now time.Time) { b.earlyProbeAt = now }
