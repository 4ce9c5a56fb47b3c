package policy_test

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/policy"
)

const maxRandom = 1 - 1.0/(1<<53)

func TestDecideRetry(t *testing.T) {
	type failure = policy.Failure
	retry := policy.Retry{Attempts: 10, Initial: time.Second, Max: time.Minute}
	for name, c := range map[string]struct {
		failure failure
		state   driver.State
		delay   time.Duration
	}{
		"first failure":                {failure{Attempt: 1}, driver.Waiting, time.Second},
		"third failure":                {failure{Attempt: 3}, driver.Waiting, 4 * time.Second},
		"capped backoff":               {failure{Attempt: 9}, driver.Waiting, time.Minute},
		"last attempt":                 {failure{Attempt: 10, HasRetryAfter: true}, driver.Dead, 0},
		"permanent":                    {failure{Attempt: 1, Permanent: true, HasRetryAfter: true}, driver.Dead, 0},
		"retry after zero":             {failure{Attempt: 3, HasRetryAfter: true}, driver.Waiting, 0},
		"retry after above Max":        {failure{Attempt: 1, HasRetryAfter: true, RetryAfter: time.Hour}, driver.Waiting, time.Hour},
		"capped retry after":           {failure{Attempt: 1, HasRetryAfter: true, RetryAfter: math.MaxInt64}, driver.Waiting, driver.MaxRequestedDelay},
		"unavailable, shorter delay":   {failure{Attempt: 3, Unavailable: true, HasRetryAfter: true, RetryAfter: time.Second}, driver.Waiting, 4 * time.Second},
		"unavailable, longer delay":    {failure{Attempt: 3, Unavailable: true, HasRetryAfter: true, RetryAfter: time.Hour}, driver.Waiting, time.Hour},
		"lease expired, first attempt": {failure{Attempt: 1, LeaseExpired: true}, driver.Ready, 0},
		"lease expired, later attempt": {failure{Attempt: 2, LeaseExpired: true}, driver.Waiting, 2500 * time.Millisecond},
		"lease expired, last attempt":  {failure{Attempt: 10, LeaseExpired: true}, driver.Dead, 0},
	} {
		if state, delay := policy.DecideRetry(retry, c.failure, 15*time.Second, 0.5); state != c.state || delay != c.delay {
			t.Errorf("%s: got state %d and delay %s, expected %d and %s", name, state, delay, c.state, c.delay)
		}
	}
}

func TestBackoffIsPositiveAndAtMostMax(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		initial := rapid.Int64Range(1, math.MaxInt64).Draw(t, "initial")
		retry := policy.Retry{Initial: time.Duration(initial), Max: time.Duration(rapid.Int64Range(initial, math.MaxInt64).Draw(t, "max"))}
		random := rapid.Float64Range(0, maxRandom).Draw(t, "random")
		for _, attempt := range []int{1, 2, 40, 64, 100_000, math.MaxInt32} {
			if delay := policy.ComputeBackoff(retry, attempt, random); delay <= 0 || delay > retry.Max || attempt >= 64 && delay < retry.Max/10*8 {
				t.Fatalf("the delay after attempt %d is %s, with Max %s", attempt, delay, retry.Max)
			}
		}
	})
}

func TestDefaultRetriesSpanAboutThreeDays(t *testing.T) {
	retry := policy.Retry{Initial: inbox.DefaultRetryInitial, Max: inbox.DefaultRetryMax}
	for _, random := range []float64{0, maxRandom} {
		var total time.Duration
		for attempt := 1; attempt < inbox.DefaultAttempts; attempt++ {
			total += policy.ComputeBackoff(retry, attempt, random)
		}
		if total < 60*time.Hour || total > 72*time.Hour {
			t.Errorf("random %v: the delays total %s, expected 60h to 72h", random, total)
		}
	}
}
