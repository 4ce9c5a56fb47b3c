package inbox

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/lograte"
	"github.com/go-hookwell/hookwell/internal/policy"
)

const (
	// retryEvidenceDelay is how long after a successful first attempt a throttled retry
	// is attributed to its own event, and so does not lower the rate.
	retryEvidenceDelay = 2 * time.Second
	// throttleSettleTime is how long after a change of rate a throttled attempt is attributed to the old rate.
	throttleSettleTime = 100 * time.Millisecond
	// After maxThrottledRun throttled attempts in a row, claims take the newest deliveries
	// for newestFirstPeriod, in case the destination throttles only some events.
	maxThrottledRun   = 4
	newestFirstPeriod = time.Second
)

// destinationState is a worker's view of one destination. Except where noted, only
// the worker's loop uses it, or the store while the loop waits in Work.
type destinationState struct {
	*destination
	inbox *Inbox
	// isQueued is set while it is in the worker's queue.
	isQueued bool
	// needsSweep is set if the clock may have made a delivery due.
	needsSweep bool
	// hasOutageDelays is set from a recovery until all delays that the outage caused have ended.
	hasOutageDelays bool
	timer           *time.Timer
	timerNeedsSweep atomic.Bool
	reorder         *reorderPass

	// tasks has every claim whose result has not been collected.
	tasks        map[*task]struct{}
	claimedBytes int64
	// finishedCount counts the tasks collected since the last request.
	finishedCount int
	// attemptTime is the moving average of the duration of attempts.
	attemptTime time.Duration

	// The worker's mutex guards these: the slots in use, and the tasks that wait for one.
	executingCount int
	prefetched     []*task

	breaker       policy.Breaker
	isCircuitOpen bool
	probeOrder    driver.ClaimOrder
	// wasThrottled is set if an attempt since the last request calls for a lower adaptive rate.
	wasThrottled bool
	// throttledAt is Shared.ThrottledAt as last read, and throttleSeenAt when it changed.
	throttledAt            time.Time
	throttleSeenAt         time.Time
	throttledRunLength     int
	newestFirstUntil       time.Time
	accepted               policy.Meter
	firstAttemptAcceptedAt time.Time

	// usesTransactions is set once a handler has recorded its own result.
	usesTransactions bool
	// txQueueLength counts the attempts that wait for a transaction of the store.
	txQueueLength atomic.Int64
	// decodedBytes keeps one destination from using the whole budget of the same name.
	decodedBytes        *byteBudget
	failureLog, deadLog *lograte.Limiter
}

func newDestinationState(b *Inbox, d *destination) *destinationState {
	return &destinationState{
		destination: d, inbox: b, tasks: map[*task]struct{}{}, decodedBytes: newByteBudget(maxDestinationBytes),
		failureLog: &lograte.Limiter{Burst: 20, Interval: time.Second}, deadLog: &lograte.Limiter{Burst: 20, Interval: time.Second},
	}
}

// wakeAfter replaces the destination's timer.
func (s *destinationState) wakeAfter(delay time.Duration, needsSweep bool) {
	s.timerNeedsSweep.Store(needsSweep)
	if s.timer == nil {
		name := s.Name
		s.timer = time.AfterFunc(delay, func() { s.inbox.wakeWorker(s.timerNeedsSweep.Load(), name) })
		return
	}
	s.timer.Reset(delay)
}

func (s *destinationState) stopTimer() {
	if s.timer != nil {
		s.timer.Stop()
	}
}

// isTxQueueFull reports whether so many attempts wait for a transaction that more claims
// would only wait too. A commit for each freed slot would halve the rate of such work.
func (s *destinationState) isTxQueueFull() bool {
	return s.txQueueLength.Load() > int64(s.Concurrency/4)
}

func (s *destinationState) setCircuitOpen(isOpen bool) {
	if isOpen == s.isCircuitOpen {
		return
	}
	s.isCircuitOpen, s.probeOrder = isOpen, driver.NewestFirst
	if isOpen {
		s.inbox.log.Warn("the destination is down: its circuit breaker is open, and allows one attempt per second", "destination", s.Name)
	} else {
		s.inbox.log.Info("the destination has recovered: its circuit breaker is closed", "destination", s.Name)
	}
}

// recordOutcome learns from an attempt, and reports whether an outage explains its failure.
func (s *destinationState) recordOutcome(t *task, result driver.Result, err error) (isOutage bool) {
	if result.Attempt == nil || errors.Is(err, driver.ErrLeaseLost) || errors.Is(err, errAbandoned) {
		return false
	}
	now, outcome, isFirst := s.inbox.now(), classifyOutcome(err), t.claim.AttemptSinceReplay == 1
	s.attemptTime = policy.Smooth(s.attemptTime, result.Attempt.Duration)
	switch outcome {
	case policy.Available:
		s.throttledRunLength = 0
		if s.accepted.Add(now); isFirst {
			s.firstAttemptAcceptedAt = now
		}
	case policy.Throttled:
		// If nothing is accepted, the circuit breaker applies instead.
		if s.breaker.WasRecentlyAvailable(now) {
			s.recordThrottled(now, t)
		}
	}
	return s.breaker.Record(now, outcome, isFirst, s.isCircuitOpen)
}

func (s *destinationState) recordThrottled(now time.Time, t *task) {
	isEvidence := t.claim.AttemptSinceReplay == 1 || now.Sub(s.firstAttemptAcceptedAt) > retryEvidenceDelay
	s.wasThrottled = s.wasThrottled || isEvidence && t.claimedAt.Sub(s.throttleSeenAt) >= throttleSettleTime
	if s.throttledRunLength++; s.throttledRunLength == maxThrottledRun {
		s.newestFirstUntil = now.Add(newestFirstPeriod)
	}
}

func classifyOutcome(err error) policy.Outcome {
	switch unavailable, ok := errors.AsType[unavailableError](err); {
	case !ok:
		return policy.Available
	case unavailable.isThrottled:
		return policy.Throttled
	}
	return policy.Unavailable
}
