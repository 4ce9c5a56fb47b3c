package inbox

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/payload"
	"github.com/go-hookwell/hookwell/internal/policy"
)

// loadTimeout bounds one call of LoadEvents.
const loadTimeout = 30 * time.Second

func (w *worker) newTask(s *destinationState, claim driver.Claim) *task {
	return &task{inbox: w.Inbox, state: s, destination: s.destination, claim: claim, claimedAt: time.Now()}
}

// startTasks loads the tasks' events, outside the loop, and runs them.
func (w *worker) startTasks(tasks []*task) {
	if len(tasks) == 0 {
		return
	}
	w.mu.Lock()
	for _, t := range tasks {
		t.ctx, t.cancel = context.WithCancelCause(w.baseContext)
		w.tasks[t.claim.Lease], t.state.tasks[t] = t, struct{}{}
		w.claimedBytes += getUnbudgetedSize(t.claim)
		t.state.claimedBytes += t.claim.PayloadSize
	}
	w.mu.Unlock()
	w.events.attach(tasks)

	// A router's tasks are one batch, so a destination's tasks stay together.
	var ready, unloaded []*task
	for start, end := 0, 0; start < len(tasks); start = end {
		isLoaded := true
		for ; end < len(tasks) && tasks[end].state == tasks[start].state; end++ {
			isLoaded = isLoaded && tasks[end].hasEvent()
		}
		if isLoaded {
			ready = append(ready, tasks[start:end]...)
		} else {
			unloaded = append(unloaded, tasks[start:end]...)
		}
	}
	w.dispatch(ready)
	if len(unloaded) > 0 {
		go w.loadAndDispatch(unloaded)
	}
}

func (w *worker) loadAndDispatch(tasks []*task) {
	ctx, cancel := context.WithTimeout(w.baseContext, loadTimeout)
	defer cancel()
	if err := w.events.loadSmall(ctx, tasks); err != nil {
		for _, t := range tasks {
			t.setResult(fmt.Errorf("%w: %w", errNotLoaded, err))
		}
		w.reportFinished(tasks...)
		return
	}
	w.dispatch(tasks)
}

// dispatch runs each task that has a free slot, and queues the others as prefetched.
func (w *worker) dispatch(tasks []*task) {
	w.mu.Lock()
	defer w.mu.Unlock()
	batches := map[*destinationState][]*task{}
	for _, t := range tasks {
		switch s := t.state; {
		case t.destination.router != nil:
			batches[s] = append(batches[s], t)
		case s.executingCount < t.destination.Concurrency:
			s.executingCount++
			t.hasSlot = true
			w.launch(t)
		default:
			s.prefetched = append(s.prefetched, t)
		}
	}
	for _, batch := range batches {
		go w.rerouteBatch(batch[0].ctx, batch, w.reportFinished)
	}
}

// launch runs a task on an idle goroutine, whose stack has grown already, or else on a new one.
func (w *worker) launch(t *task) {
	select {
	case w.idleGoroutines <- t:
	default:
		go func() {
			for {
				t.run(w.reportFinished)
				select {
				case t = <-w.idleGoroutines:
				case <-w.closed:
					return
				}
			}
		}()
	}
}

// reportFinished passes tasks to the loop, and their slots to prefetched tasks.
func (w *worker) reportFinished(tasks ...*task) {
	w.mu.Lock()
	for _, t := range tasks {
		w.finished = append(w.finished, t)
		if classifyOutcome(t.err) != policy.Available {
			w.finishPrefetched(t.state) // The circuit breaker or the rate has to decide.
		}
		w.freeSlot(t)
	}
	w.mu.Unlock()
	sendSignal(w.wake)
}

// freeSlot requires w.mu.
func (w *worker) freeSlot(t *task) {
	s := t.state
	if !t.hasSlot {
		return
	}
	if t.hasSlot = false; len(s.prefetched) == 0 {
		s.executingCount--
		return
	}
	next := s.prefetched[0]
	s.prefetched[0], s.prefetched, next.hasSlot = nil, s.prefetched[1:], true
	w.launch(next)
}

// finishPrefetched ends the tasks that wait for a slot, with no attempt. It requires w.mu.
func (w *worker) finishPrefetched(s *destinationState) {
	for _, t := range s.prefetched {
		t.setResult(errNotStarted)
	}
	w.finished, s.prefetched = append(w.finished, s.prefetched...), nil
}

func (w *worker) returnPrefetched(s *destinationState) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(s.prefetched) > 0 {
		w.finishPrefetched(s)
		sendSignal(w.wake)
	}
}

// collectResults turns finished tasks into results.
func (w *worker) collectResults() {
	w.mu.Lock()
	finished := w.finished
	w.finished = nil
	w.mu.Unlock()
	for _, t := range finished {
		t.releasePayload()
		if w.tasks[t.claim.Lease] == t {
			w.removeTask(t, t.result, t.err)
		}
	}
	// This comes last, since tasks may have finished in time while the loop waited in Work.
	if now := time.Now(); !now.Before(w.checkTimeoutsAt) {
		w.checkTimeoutsAt = now.Add(min(pollInterval, w.cfg.Lease/3) / 2)
		w.checkTimeouts(now)
	}
}

// checkTimeouts abandons tasks that are far past their timeout, and returns
// prefetched ones whose destination has become slow.
func (w *worker) checkTimeouts(now time.Time) {
	prefetchTimeout := max(pollInterval/2, 12*w.exchangeTime)
	for _, t := range w.tasks {
		start := t.start.Load()
		if start == nil && now.Sub(t.claimedAt) > prefetchTimeout {
			t.state.attemptTime = 0
			w.returnPrefetched(t.state)
		}
		if start != nil && now.Sub(start.bySystemClock)-w.cfg.Lease > t.destination.Timeout {
			if start.releaseBody != nil {
				start.releaseBody()
			}
			w.removeTask(t, t.buildResult(errAbandoned), errAbandoned)
		}
	}
}

func (w *worker) removeTask(t *task, result driver.Result, err error) {
	s := t.state
	w.mu.Lock()
	delete(w.tasks, t.claim.Lease)
	w.freeSlot(t)
	w.mu.Unlock()
	t.cancel(nil)
	delete(s.tasks, t)
	w.claimedBytes -= getUnbudgetedSize(t.claim)
	s.claimedBytes -= t.claim.PayloadSize
	s.finishedCount++
	s.usesTransactions = s.usesTransactions || t.recorded.Load()
	result.IsOutageDelay = s.recordOutcome(t, result, err) && result.State == driver.Waiting
	w.queueResult(t, result, err)
}

// queueResult adds a result to the next request, and logs a failure.
func (w *worker) queueResult(t *task, result driver.Result, err error) {
	s := t.state
	w.enqueue(s)
	if !t.recorded.Load() {
		if t.leaseLost {
			w.log.Warn("an attempt outlived its lease, and its result is dropped", "destination", s.Name, "event", result.Event.String())
			return
		}
		if t.mustRetryFirst(result) {
			// A claim cursor may be past that due time, and a sweep ignores it.
			result.State, result.Delay, s.needsSweep = driver.Ready, -driver.MaxRequestedDelay, true
		}
		w.results = append(w.results, result)
	} else {
		w.queueErasures(result)
	}
	switch {
	case result.Attempt == nil && (errors.Is(err, payload.ErrNewerFormat) || errors.Is(err, errNotLoaded)):
		if s.failureLog.Allow() {
			w.log.Warn("a delivery is postponed, with no attempt counted", "destination", s.Name, "event", result.Event.String(), "error", err)
		}
	case result.Attempt != nil && err != nil:
		w.logFailure(s, result)
	}
}

// logFailure logs a few lines a second at most. The history has every attempt.
func (w *worker) logFailure(s *destinationState, result driver.Result) {
	attrs := []any{"destination", s.Name, "event", result.Event.String(), "attempt", result.Attempt.Number, "error", result.Attempt.Error}
	if result.State == driver.Dead {
		if s.deadLog.Allow() {
			w.log.Error("a delivery is dead: fix the cause, then replay the event", attrs...)
		}
	} else if s.failureLog.Allow() {
		w.log.Warn("an attempt failed", append(attrs, "retry_in", max(result.Delay, 0).Round(time.Millisecond))...)
	}
}
