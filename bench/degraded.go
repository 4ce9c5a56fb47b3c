//go:build linux

package main

import (
	"database/sql"
	"fmt"
	"net/http"
	"time"

	ratelimit "golang.org/x/time/rate"

	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

// The trials in this file measure delivery while the destination or the database is degraded.

// sendEvents sends count events from index first, and fails unless all are acknowledged.
func (r receiver) sendEvents(run *trialRun, first, count int) harness.Result {
	r.load.First, r.load.Limit = first, count
	return requireStatusClass(r.load.Run(run.ctx), 2)
}

// measureBehindFailures measures the latency of an event that the destination accepts, after many
// that get 503. It is the worse of two cases: the event follows at once, or during their retries.
func (w workload) measureBehindFailures(run *trialRun) sample {
	failingCount, got := run.sizes.failingEventCount, sample{}
	for _, delay := range []time.Duration{0, run.duration} {
		r := w.start(run, run.newDeployment(w.store), hookwellVariant, "all")
		r.sink.SetRejectFunc(func(w http.ResponseWriter, event int) bool {
			if event < failingCount {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
			return event < failingCount
		})
		r.sendEvents(run, 0, failingCount)
		time.Sleep(delay)
		sent := r.sendEvents(run, failingCount, 1)
		got[millis] = max(got[millis], toMillis(must(r.sink.WaitForArrivals(1, 3*timeout))[0].Sub(sent.StartedAt)))
		requireNoError(r.Stop())
		if pendingCount := must(run.openDatabase(r.deployment).CountRows(`@deliveries WHERE state BETWEEN 1 AND 4`)); pendingCount != failingCount {
			requireNoError(fmt.Errorf("%d deliveries are pending, expected the %d that get 503", pendingCount, failingCount))
		}
	}
	return got
}

// acceptedRate is the number of deliveries a second that a throttling destination accepts.
const acceptedRate = 200

// measureThrottled measures from the first request of a burst to its last delivery, so the retries
// of rejected attempts count. The destination has a token bucket of a tenth of a second.
func (w workload) measureThrottled(retryAfter string) trial {
	return func(run *trialRun) sample {
		r := w.start(run, run.newDeployment(w.store), hookwellVariant, "all")
		limiter := ratelimit.NewLimiter(acceptedRate, acceptedRate/10)
		r.sink.SetRejectFunc(func(w http.ResponseWriter, _ int) bool {
			if limiter.Allow() {
				return false
			}
			if retryAfter != "" {
				w.Header().Set("Retry-After", retryAfter)
			}
			w.WriteHeader(http.StatusTooManyRequests)
			return true
		})
		sent := r.sendEvents(run, 0, 1+int(5*acceptedRate*run.duration.Seconds()))
		return r.measureDeliveryRate(sent)
	}
}

// measureDeliveryRate waits until the sent events have arrived at the sink's first path.
func (r receiver) measureDeliveryRate(sent harness.Result) sample {
	arrivals := must(r.sink.WaitForArrivals(len(sent.Acked), timeout))
	requireNoError(r.sink.WaitForEvents(formatSinkPath(0), sent.Acked, timeout))
	got := newSample(sent, r.Process)
	got[rate] = float64(len(arrivals)) / arrivals[len(arrivals)-1].Sub(sent.StartedAt).Seconds()
	return got
}

// measureOrdered measures ordered forwarding. With holdSnapshot, a repeatable-read transaction stays
// open throughout, so that PostgreSQL can remove no dead row.
func (w workload) measureOrdered(keyCount int, holdSnapshot bool) trial {
	w.keyCount = keyCount
	w.settings += ", order_by: body.data.object.customer"
	return func(run *trialRun) sample {
		r := w.start(run, run.newDeployment(w.store), hookwellVariant, "all")
		db := run.openDatabase(r.deployment)
		if holdSnapshot {
			tx := must(db.BeginTx(run.ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead}))
			run.addCleanup(tx.Commit) // It fails if the transaction ended early.
			must(tx.Exec(`SELECT count(*) FROM pg_class`))
		}
		got := r.measureDeliveryRate(r.sendEvents(run, 0, run.sizes.orderedEventCount))

		var id string
		arrivalIndexes, latestIndexes := map[int]int{}, map[int]int{}
		for i, event := range r.sink.ListArrivedEvents() {
			arrivalIndexes[event] = i
		}
		requireNoError(db.ScanRows(harness.StoredIDsQuery+` ORDER BY id`, func() {
			event := harness.ParseID(id)
			key := r.load.Events.Customer(event)
			if arrivalIndexes[event] < latestIndexes[key] {
				requireNoError(fmt.Errorf("event %d arrived before an earlier event with key %d", event, key))
			}
			latestIndexes[key] = arrivalIndexes[event]
		}, &id))
		return got
	}
}
