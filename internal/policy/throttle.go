package policy

import (
	"math"
	"time"
)

const (
	// An adaptive rate grows by the factor 2^((age/throttleDoubling)^2): slowly near
	// the rate that the destination last accepted, and then quickly.
	throttleDoubling = 4 * time.Second
	// throttleLifetime is the age at which an adaptive rate no longer limits anything.
	throttleLifetime = 15 * time.Second
	// decreaseInterval lets the attempts in flight end before the rate falls again.
	decreaseInterval = 250 * time.Millisecond
	// initialInterval is the longest interval with which a limit starts.
	initialInterval  = 20 * time.Millisecond
	recoveryInterval = 10 * time.Millisecond
	maxInterval      = time.Second
)

// Throttle is a destination's adaptive rate limit. The zero value is no limit.
type Throttle struct {
	// Interval is the time between attempts at Since.
	Interval time.Duration
	Since    time.Time
}

// NewRecoveryThrottle returns the ramp that follows an outage.
func NewRecoveryThrottle(now time.Time) Throttle { return newRamp(now, recoveryInterval) }

// newRamp returns a limit that has the given interval at now, and an age at which its
// rate doubles each second. It is for a destination whose capacity is unknown.
func newRamp(now time.Time, interval time.Duration) Throttle {
	const age, growthAtAge = 2 * throttleDoubling, 1 << (2 * 2)
	return Throttle{interval * growthAtAge, now.Add(-age)}
}

// IntervalAt returns the time between attempts, or zero if there is no limit.
func (t Throttle) IntervalAt(now time.Time) time.Duration {
	age := now.Sub(t.Since)
	if t.Interval == 0 || age.Abs() >= throttleLifetime {
		return 0
	}
	return time.Duration(float64(t.Interval) / math.Exp2(math.Pow(float64(age)/float64(throttleDoubling), 2)))
}

// Decrease returns the limit after a throttled attempt, given how many attempts the
// destination accepted from this process in the last second.
func (t Throttle) Decrease(now time.Time, acceptedPerSecond int) Throttle {
	current := t.IntervalAt(now)
	if current > 0 && now.Sub(t.Since).Abs() < decreaseInterval {
		return t
	}
	interval := maxInterval
	if acceptedPerSecond > 0 {
		interval = min(interval, time.Second*10/9/time.Duration(acceptedPerSecond))
	}
	if current == 0 {
		// The attempts so far may have been only a burst.
		return newRamp(now, min(interval, initialInterval))
	}
	// One decrease is at most 30%, since other processes may have had attempts accepted too.
	return Throttle{min(max(interval, current), current*10/7), now}
}

const meterBuckets = 20

// Meter counts occurrences in the last second. The zero value is empty.
type Meter struct {
	counts [meterBuckets]int
	latest int64
}

func (m *Meter) advance(now time.Time) *int {
	bucket := now.UnixNano() / int64(time.Second/meterBuckets)
	if bucket < m.latest || bucket-m.latest >= meterBuckets {
		*m = Meter{latest: bucket}
	}
	for m.latest < bucket {
		m.latest++
		m.counts[uint64(m.latest)%meterBuckets] = 0
	}
	return &m.counts[uint64(bucket)%meterBuckets]
}

// Add counts one occurrence.
func (m *Meter) Add(now time.Time) { *m.advance(now)++ }

// Count returns the number of occurrences in the second before now.
func (m *Meter) Count(now time.Time) (total int) {
	m.advance(now)
	for _, count := range m.counts {
		total += count
	}
	return total
}
