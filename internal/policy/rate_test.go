package policy_test

import (
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/go-hookwell/hookwell/internal/policy"
)

var now = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

func TestLimitByRate(t *testing.T) {
	const ms = time.Millisecond
	// next and expectedNext are relative to now.
	for name, c := range map[string]struct {
		next, interval, period time.Duration
		count, expectedAllowed int
		expectedNext           time.Duration
	}{
		"no limit":                   {time.Hour, 0, 0, 5, 5, time.Hour},
		"zero count":                 {-time.Hour, ms, time.Second, 0, 0, -time.Hour},
		"due":                        {0, 100 * ms, time.Second, 5, 1, 100 * ms},
		"not due":                    {30 * ms, 100 * ms, time.Second, 5, 0, 30 * ms},
		"clock moved backward":       {time.Hour, 100 * ms, time.Second, 5, 0, 100 * ms},
		"no catch-up at a low rate":  {-time.Hour, 100 * ms, time.Second, 5, 1, 100 * ms},
		"no catch-up without period": {-time.Hour, ms, 0, 5, 1, ms},
		"catch-up of 2%":             {-time.Hour, ms, time.Second, 100, 21, ms},
		"catch-up of 50 ms":          {-time.Hour, ms, time.Minute, 100, 51, ms},
		"unused catch-up is kept":    {-10 * ms, ms, time.Second, 4, 4, -6 * ms},
	} {
		allowed, next := policy.LimitByRate(now, now.Add(c.next), c.interval, c.period, c.count)
		if allowed != c.expectedAllowed || next.Sub(now) != c.expectedNext {
			t.Errorf("%s: got %d and %s, expected %d and %s", name, allowed, next.Sub(now), c.expectedAllowed, c.expectedNext)
		}
	}
}

func TestRateIsNotExceededInAnyWindow(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		period := rapid.SampledFrom([]time.Duration{time.Second, time.Minute}).Draw(t, "period")
		interval := policy.ComputeInterval(rapid.IntRange(1, 5000).Draw(t, "rate"), period, false)
		clock, next := now, time.Unix(0, 0)
		var startTimes []time.Time
		for _, step := range rapid.SliceOfN(rapid.Int64Range(0, 5*int64(interval)), 1, 30).Draw(t, "steps") {
			clock = clock.Add(time.Duration(step))
			count := rapid.IntRange(0, 10).Draw(t, "count")
			var allowed int
			if allowed, next = policy.LimitByRate(clock, next, interval, period, count); allowed < 0 || allowed > count {
				t.Fatalf("allowed %d of %d attempts", allowed, count)
			}
			for range allowed {
				startTimes = append(startTimes, clock)
			}
			for i, start := range startTimes {
				window := clock.Sub(start)
				if limit := int((window+period/50)/interval) + 1; len(startTimes)-i > limit {
					t.Fatalf("%d attempts started within %s, expected at most %d", len(startTimes)-i, window, limit)
				}
			}
		}
	})
}

func TestComputeInterval(t *testing.T) {
	for _, c := range []struct {
		count       int
		period      time.Duration
		circuitOpen bool
		expected    time.Duration
	}{
		{0, 0, false, 0}, {0, 0, true, time.Second},
		{10, time.Second, false, 100 * time.Millisecond}, {10, time.Second, true, time.Second}, {1, time.Minute, true, time.Minute},
	} {
		if actual := policy.ComputeInterval(c.count, c.period, c.circuitOpen); actual != c.expected {
			t.Errorf("%+v: got %s", c, actual)
		}
	}
}
