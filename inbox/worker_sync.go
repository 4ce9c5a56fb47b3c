package inbox

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/policy"
)

// syncWithStore records results, renews leases and makes claims, if there are any.
func (w *worker) syncWithStore(ctx context.Context) error {
	if time.Now().Before(w.backoff.retryAt) {
		return nil
	}
	planners, err := w.planClaims(ctx)
	if err != nil {
		return err
	}
	start := time.Now()
	request, renewing := w.buildWorkRequest(start, planners)
	if len(request.Results) == 0 && len(request.Renew) == 0 && len(planners) == 0 {
		w.backoff = storeBackoff{} // Nothing is left to retry.
		return nil
	}
	ctx, cancel := w.newWorkContext(ctx)
	defer cancel()
	response, err := w.cfg.Store.Work(ctx, request)
	if w.backoff.record(w.log, err); err != nil {
		for _, p := range planners {
			w.enqueue(p.state)
		}
		return err
	}
	w.queueErasures(request.Results...)
	w.results, w.exchangeTime = nil, policy.Smooth(w.exchangeTime, time.Since(start))

	if renewing {
		// Every lease was now granted or renewed after start.
		w.renewAt, w.leasesValidUntil = start.Add(w.cfg.Lease/3), start.Add(w.cfg.Lease/10*9)
		w.leaseExpiryTimer.Reset(time.Until(w.leasesValidUntil))
	}
	for _, lease := range response.Lost {
		w.tasks[lease].leaseLost = true
		w.tasks[lease].cancel(driver.ErrLeaseLost)
	}
	var tasks []*task
	// Once leaseExpiryTimer has fired, nothing would cancel a new task before its lease expires.
	isLate := !time.Now().Before(w.leasesValidUntil)
	if w.maxClaimRequests = min(w.maxClaimRequests+1, driver.MaxClaimRequests); isLate {
		w.maxClaimRequests = max(len(planners)/2, 1)
	}
	for i, p := range planners {
		tasks = w.applyClaimResult(tasks, p, response.ClaimResults[i], isLate)
	}
	w.startTasks(tasks)
	return nil
}

// newWorkContext bounds a call of Work. The stop signal leaves it a second to finish,
// since claims that commit unseen would have to wait for their leases to expire.
func (w *worker) newWorkContext(ctx context.Context) (context.Context, context.CancelFunc) {
	workContext, cancel := context.WithTimeout(w.baseContext, max(w.cfg.Lease, w.cfg.CommitTimeout))
	release := context.AfterFunc(ctx, func() {
		select {
		case <-workContext.Done():
		case <-time.After(time.Second):
			cancel()
		}
	})
	return workContext, func() { release(); cancel() }
}

// planClaims takes destinations from the queue, and skips those that can claim nothing.
func (w *worker) planClaims(ctx context.Context) (planners []*claimPlanner, err error) {
	for len(w.queue) > 0 && len(planners) < w.maxClaimRequests {
		s := w.queue[0]
		w.queue, s.isQueued = w.queue[1:], false
		d := w.routes.Load().destinations[s.Name]
		if w.stopping || d == nil {
			continue
		}
		s.destination = d
		if err := w.ensureReordered(ctx, s); err != nil {
			return nil, err
		}
		if p := w.newClaimPlanner(s); p.request.Max > 0 || p.request.Sweep {
			planners = append(planners, p)
		}
	}
	return planners, nil
}

func (w *worker) buildWorkRequest(now time.Time, planners []*claimPlanner) (request driver.WorkRequest, renewing bool) {
	request = driver.WorkRequest{Now: w.storeNow(), Token: 1 + rand.Int64N(math.MaxInt64), Lease: w.cfg.Lease, Results: w.results}
	for _, p := range planners {
		request.ClaimRequests = append(request.ClaimRequests, p.request)
	}
	renewing = len(w.tasks) == 0 || !now.Before(w.renewAt)
	if renewing {
		for lease := range w.tasks {
			request.Renew = append(request.Renew, lease)
		}
		return request, true
	}
	for _, p := range planners {
		// Without this, a clock jump would let the sweep take this worker's own leases.
		if p.request.Sweep {
			for t := range p.state.tasks {
				request.Renew = append(request.Renew, t.claim.Lease)
			}
		}
	}
	return request, false
}

// applyClaimResult appends a task for each claim. If the response is so late that
// another worker may have taken the claims over, they are returned instead.
func (w *worker) applyClaimResult(tasks []*task, p *claimPlanner, result driver.ClaimResult, isLate bool) []*task {
	s := p.state
	if p.commit(result) {
		w.enqueue(s)
	}
	if p.observed.Paused || s.isCircuitOpen {
		w.returnPrefetched(s)
	}
	for _, claim := range result.Expired {
		t := w.newTask(s, claim)
		w.queueResult(t, t.buildResult(errLeaseExpired), errLeaseExpired)
	}
	if isLate && len(result.Claims) > 0 && s.failureLog.Allow() {
		w.log.Warn("the store's response took almost a whole lease, so its claims are returned", "destination", s.Name, "lease", w.cfg.Lease)
	}
	for _, claim := range result.Claims {
		if t := w.newTask(s, claim); isLate {
			w.queueResult(t, t.buildResult(errNotStarted), errNotStarted)
		} else {
			tasks = append(tasks, t)
		}
	}
	return tasks
}
