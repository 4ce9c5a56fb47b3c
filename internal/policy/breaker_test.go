package policy_test

import (
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/internal/policy"
)

func recordFailures(b *policy.Breaker, at time.Time, count int, outcome policy.Outcome, isFirstAttempt bool) {
	for range count {
		b.Record(at, outcome, isFirstAttempt, false)
	}
}

func TestBreakerStateAfterOutcomes(t *testing.T) {
	const threshold = policy.FailureThreshold
	type state struct{ open, recovered bool }
	for name, c := range map[string]struct {
		record   func(b *policy.Breaker)
		isOpen   bool
		expected state
	}{
		"below the threshold": {func(b *policy.Breaker) { recordFailures(b, now, threshold-1, policy.Unavailable, true) }, false, state{}},
		"at the threshold":    {func(b *policy.Breaker) { recordFailures(b, now, threshold, policy.Unavailable, true) }, false, state{open: true}},
		"retries only":        {func(b *policy.Breaker) { recordFailures(b, now, 100, policy.Unavailable, false) }, false, state{}},
		"no evidence":         {func(*policy.Breaker) {}, true, state{open: true}},
		"a probe succeeds":    {func(b *policy.Breaker) { b.Record(now, policy.Available, true, true) }, true, state{recovered: true}},
		"always throttled":    {func(b *policy.Breaker) { recordFailures(b, now, threshold, policy.Throttled, true) }, false, state{open: true}},
		"throttled after a success": {func(b *policy.Breaker) {
			b.Record(now, policy.Available, true, false)
			recordFailures(b, now, 1000, policy.Throttled, true)
		}, false, state{}},
		"failures just after a successful probe": {func(b *policy.Breaker) {
			b.Record(now, policy.Available, true, true)
			b.Commit(false)
			recordFailures(b, now, 60, policy.Unavailable, true)
		}, false, state{}},
		"one failure and then a success": {func(b *policy.Breaker) {
			recordFailures(b, now.Add(-time.Second), 1, policy.Unavailable, true)
			b.Record(now, policy.Available, true, false)
		}, false, state{}},
		"a long outage of few events": {func(b *policy.Breaker) {
			recordFailures(b, now.Add(-time.Hour), 1, policy.Unavailable, true)
			b.Record(now, policy.Available, true, false)
		}, false, state{recovered: true}},
	} {
		var breaker policy.Breaker
		c.record(&breaker)
		if open, recovered := breaker.NextState(now, c.isOpen); (state{open, recovered}) != c.expected {
			t.Errorf("%s: got open %t and recovered %t, expected %+v", name, open, recovered, c.expected)
		}
	}
}

func TestEarlyProbesBecomeRarer(t *testing.T) {
	var breaker policy.Breaker
	breaker.Record(now, policy.Unavailable, true, false)
	for age, expected := range map[time.Duration]time.Duration{0: time.Second, 100 * time.Second: 10 * time.Second, time.Hour: time.Minute} {
		at := now.Add(age)
		if breaker.RecordEarlyProbe(at); breaker.NextEarlyProbe(at).Sub(at) != expected {
			t.Errorf("after %s: got an interval of %s, expected %s", age, breaker.NextEarlyProbe(at).Sub(at), expected)
		}
	}
}
