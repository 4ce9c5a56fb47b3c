package lograte

import (
	"testing"
	"time"
)

func TestZeroValueAllowsOneLine(t *testing.T) {
	var limiter Limiter
	if first, second := limiter.Allow(), limiter.Allow(); !first || second {
		t.Errorf("Allow returned %t, %t, expected true, false", first, second)
	}
}

func TestAllowAt(t *testing.T) {
	limiter := Limiter{Burst: 2, Interval: time.Minute}
	start := time.Unix(1_800_000_000, 0)
	for index, step := range []struct {
		offset             time.Duration
		expectedSuppressed int
		expectedOK         bool
	}{
		{0, 0, true},
		{0, 0, true},
		{0, 0, false},
		{59 * time.Second, 0, false},
		{time.Minute, 2, true},
		{time.Minute - time.Millisecond, 0, false}, // concurrent callers read the clock out of order
		{-time.Hour, 1, true},                      // the clock moved backward
		{-time.Hour, 0, true},
		{-time.Hour, 0, false},
	} {
		if suppressed, ok := limiter.AllowAt(start.Add(step.offset)); suppressed != step.expectedSuppressed || ok != step.expectedOK {
			t.Errorf("step %d: got %d, %t, expected %d, %t", index, suppressed, ok, step.expectedSuppressed, step.expectedOK)
		}
	}
}
