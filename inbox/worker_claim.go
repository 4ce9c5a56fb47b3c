package inbox

import (
	"cmp"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/policy"
)

// A destination with no task can always claim one. Further claims must keep the size
// of the stored payloads within these bounds.
const (
	maxDestinationBytes = 32 << 20
	maxWorkerBytes      = 128 << 20
)

// claimPlanner decides one destination's claims in one call of Work. It changes the
// destination's state only in commit, since the call may fail or start over.
type claimPlanner struct {
	worker  *worker
	state   *destinationState
	request driver.ClaimRequest

	// These are the results of the last call of limitClaims.
	observed       driver.DestinationState
	candidateCount int
	recovered      bool
	// retryNow is set if another request may claim what this one could not.
	retryNow bool
	// wakeAt is the next time at which a claim may succeed, by the store's clock.
	wakeAt time.Time
}

func (w *worker) newClaimPlanner(s *destinationState) *claimPlanner {
	p := &claimPlanner{worker: w, state: s}
	p.request = driver.ClaimRequest{
		Destination: s.Name, Max: max(s.Concurrency+p.countPrefetch()-len(s.tasks), 0), Below: s.claimBound(),
		Sweep: s.needsSweep || s.hasOutageDelays, MaxDelay: max(s.Retry.Max, DefaultRetryMax, s.DebounceLimit),
		EndOutageDelays: s.hasOutageDelays, ClaimLimit: p.limitClaims,
	}
	if s.isTxQueueFull() && !s.needsSweep {
		p.request.Max = 0
	}
	if staysOpen, _ := s.breaker.NextState(w.now(), s.isCircuitOpen); s.isCircuitOpen && staysOpen {
		p.request.Max, p.request.Order, p.request.MaxAttempts = min(p.request.Max, 1), s.probeOrder, s.Retry.Attempts/2
	} else if w.now().Before(s.newestFirstUntil) {
		p.request.Order = driver.NewestFirst
	}
	return p
}

func (p *claimPlanner) countPrefetch() int {
	s := p.state
	if !p.worker.isStoreRemote || s.router != nil || s.Rate.N > 0 || s.isCircuitOpen || s.Retry.Attempts < 2 {
		return 0
	}
	// Prefetching relies on each of this worker's tasks having a lease in the store.
	if s.usesTransactions || len(s.tasks) > 0 && time.Since(p.worker.renewAt) > p.worker.cfg.Lease/3 {
		return 0
	}
	return policy.PrefetchCount(s.Concurrency, s.attemptTime, p.worker.exchangeTime)
}

// limitClaims implements driver.ClaimRequest.ClaimLimit.
func (p *claimPlanner) limitClaims(state *driver.DestinationState, candidates []driver.Claim) int {
	defer func() { p.observed = *state }()
	s, now := p.state, state.Now
	p.candidateCount, p.retryNow, p.wakeAt = len(candidates), false, state.NextDue
	interval := p.updateLimits(state)
	// A router takes one batch at a time, which keeps replayed events in order.
	if state.Paused || s.router != nil && state.Running > 0 {
		p.wakeAt = time.Time{}
		return 0
	}
	count := p.limitByBytes(candidates[:p.limitByConcurrency(state, candidates, interval > 0)])
	if state.CircuitOpen != s.isCircuitOpen && (state.CircuitOpen || p.request.Order != driver.OldestFirst) {
		p.retryNow = true // The candidates were chosen for the other state.
		return 0
	}
	if state.CircuitOpen && p.request.Order == driver.OutageDelayedFirst && count > 0 {
		localNow := p.worker.now()
		if delay := s.breaker.NextEarlyProbe(localNow).Sub(localNow); delay > 0 {
			p.wakeNoLaterThan(now.Add(delay))
			return 0
		}
	}
	if count > 0 && interval > 0 {
		count, state.NextAttemptAt = policy.LimitByRate(now, state.NextAttemptAt, interval, cmp.Or(s.Rate.Per, time.Second), count)
		if count < len(candidates) || state.CircuitOpen {
			p.wakeNoLaterThan(state.NextAttemptAt)
		}
	}
	return count
}

// updateLimits applies this process's evidence to the shared circuit breaker and
// adaptive rate, and returns the least interval between attempts, or zero.
func (p *claimPlanner) updateLimits(state *driver.DestinationState) (interval time.Duration) {
	s, now := p.state, state.Now
	wasOpen, throttle := state.CircuitOpen, policy.Throttle{Interval: state.ThrottleInterval, Since: state.ThrottledAt}
	state.CircuitOpen, p.recovered = s.breaker.NextState(p.worker.now(), wasOpen)
	interval = policy.ComputeInterval(s.Rate.N, s.Rate.Per, state.CircuitOpen)
	switch {
	case state.CircuitOpen:
		if firstProbe := now.Add(policy.ProbeInterval); !wasOpen && firstProbe.After(state.NextAttemptAt) {
			state.NextAttemptAt = firstProbe
		}
		return interval
	case p.recovered:
		throttle = policy.NewRecoveryThrottle(now)
	case s.wasThrottled:
		throttle = throttle.Decrease(now, s.accepted.Count(p.worker.now()))
	}
	state.ThrottleInterval, state.ThrottledAt = throttle.Interval, throttle.Since
	return max(interval, throttle.IntervalAt(now))
}

// limitByConcurrency allows more leases than Concurrency only to a worker that has
// all of them. It runs no more than Concurrency at once, and others see no free slot.
func (p *claimPlanner) limitByConcurrency(state *driver.DestinationState, candidates []driver.Claim, isRateLimited bool) int {
	s := p.state
	ownCount, count := len(s.tasks), min(max(s.Concurrency-state.Running, 0), len(candidates))
	switch otherCount := state.Running - ownCount; {
	case isRateLimited || p.countPrefetch() == 0:
	case otherCount > 0:
		// Leaving the slots to the worker that has more lets it prefetch.
		if s.finishedCount > 0 && otherCount >= ownCount+s.finishedCount {
			return 0
		}
	default:
		// A crash spends an attempt of a prefetched delivery, so only first attempts qualify.
		for count < len(candidates) && candidates[count].AttemptSinceReplay == 1 && candidates[count].PayloadSize <= largePayload {
			count++
		}
	}
	return count
}

func (p *claimPlanner) limitByBytes(candidates []driver.Claim) int {
	s := p.state
	destinationBytes, workerBytes := s.claimedBytes, p.worker.claimedBytes
	for i, candidate := range candidates {
		destinationBytes, workerBytes = destinationBytes+candidate.PayloadSize, workerBytes+getUnbudgetedSize(candidate)
		if i+len(s.tasks) > 0 && (destinationBytes > maxDestinationBytes || workerBytes > maxWorkerBytes) {
			return i
		}
		// A router loads its batch in order. If a later payload that another task has loaded
		// kept its share of maxLoadedBytes meanwhile, the router could wait for itself.
		if s.router != nil && i > 0 && candidate.PayloadSize > largePayload {
			return i
		}
	}
	return len(candidates)
}

// getUnbudgetedSize is zero for a large payload, which eventCache bounds.
func getUnbudgetedSize(claim driver.Claim) int64 {
	if claim.PayloadSize > largePayload {
		return 0
	}
	return claim.PayloadSize
}

func (p *claimPlanner) wakeNoLaterThan(at time.Time) {
	if p.wakeAt.IsZero() || at.Before(p.wakeAt) {
		p.wakeAt = at
	}
}

// commit updates the destination's state, and reports whether it needs another request at once.
func (p *claimPlanner) commit(result driver.ClaimResult) (retryNow bool) {
	s, state := p.state, &p.observed
	s.breaker.Commit(state.CircuitOpen)
	s.needsSweep, s.hasOutageDelays = result.More, p.recovered || p.request.EndOutageDelays && result.More
	s.wasThrottled, s.finishedCount = false, 0
	if state.ThrottleInterval != 0 && !state.ThrottledAt.Equal(s.throttledAt) {
		s.throttledAt, s.throttleSeenAt = state.ThrottledAt, time.Now()
	}
	isProbe := s.isCircuitOpen && state.CircuitOpen
	s.setCircuitOpen(state.CircuitOpen)
	switch {
	case p.request.Max == 0 || state.Paused:
	case isProbe:
		p.retryNow = p.advanceProbeOrder(len(result.Claims) > 0) || p.retryNow
	case p.request.Order == driver.NewestFirst && p.candidateCount == 0:
		s.newestFirstUntil, p.retryNow = time.Time{}, true
	}
	if !p.wakeAt.IsZero() && !p.worker.untilIdle {
		s.wakeAfter(p.wakeAt.Sub(state.Now), p.wakeAt.Equal(state.NextDue))
	}
	return p.retryNow || s.needsSweep || s.hasOutageDelays
}

// advanceProbeOrder alternates between the newest and the oldest delivery, so that a
// run of failing events at either end of the queue does not hide that the destination
// is up. An order that has no candidate falls through to the next.
func (p *claimPlanner) advanceProbeOrder(claimed bool) (retryNow bool) {
	s, order := p.state, p.request.Order
	switch {
	case p.candidateCount == 0 && order == driver.NewestFirst:
		s.probeOrder = driver.OldestFirst
		return true
	case p.candidateCount == 0 && order == driver.OldestFirst:
		s.probeOrder = driver.OutageDelayedFirst
		return true
	case order == driver.OutageDelayedFirst:
		if s.probeOrder = driver.NewestFirst; claimed {
			s.breaker.RecordEarlyProbe(p.worker.now())
		}
	case claimed && order == driver.NewestFirst:
		s.probeOrder = driver.OldestFirst
	case claimed:
		s.probeOrder = driver.NewestFirst
	}
	return false
}
