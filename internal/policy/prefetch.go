package policy

import "time"

// MaxPrefetch bounds the deliveries that are claimed before a concurrency slot is free.
const MaxPrefetch = 512

// PrefetchCount returns how many deliveries to claim beyond the free slots, so that
// no slot is idle during the next exchange with the store. It is zero if attempts
// take so long that an exchange costs them under a tenth.
func PrefetchCount(concurrency int, attemptTime, exchangeTime time.Duration) int {
	if attemptTime <= 0 || attemptTime > 10*exchangeTime {
		return 0
	}
	return int(min(int64(concurrency)*int64(2*exchangeTime)/int64(attemptTime)+1, MaxPrefetch))
}

// Smooth adds a sample to a moving average, which starts at its first sample.
func Smooth(average, sample time.Duration) time.Duration {
	if average == 0 {
		return max(sample, 1)
	}
	return max(average+(sample-average)/8, 1)
}
