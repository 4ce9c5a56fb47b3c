//go:build linux

package main

import (
	"bufio"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

// backlog is a database of pending events. Filling it is slow, so all rounds share it: each adds
// about as many events as it drains.
type backlog struct {
	deployment *harness.Deployment
	next       int // the first event not sent
}

func (w workload) withBacklog(events int) workload {
	w.backlog = events
	return w
}

// stepSize returns the number of events that a trial adds to or drains from a backlog.
func (run *trialRun) stepSize() int { return run.backlog / 25 }

// startOnBacklog starts the binary on the workload's backlog, which it creates on first use.
func (w workload) startOnBacklog(run *trialRun, role string) (receiver, *backlog) {
	b := run.backlogs[w]
	if b == nil {
		log.Printf("storing %s events in %s", formatNumber(float64(w.backlog)), w.title)
		b = &backlog{deployment: run.newPersistentDeployment(w.store), next: w.backlog}
		w.start(run, b.deployment, hookwellVariant, "receive").fillAndStop(run, w.backlog)
		run.backlogs[w] = b
	}
	r := w.start(run, b.deployment, hookwellVariant, role)
	r.load.First = b.next
	return r, b
}

// fillAndStop sends n events and stops the receiver.
func (r receiver) fillAndStop(run *trialRun, n int) []int {
	r.load.Limit, r.load.Conns = n, 256
	sent := requireStatusClass(r.load.Run(run.ctx), 2)
	requireNoError(errors.Join(run.ctx.Err(), r.Stop()))
	return sent.Acked
}

// recordSent checks that the acknowledged events are the newest in the backlog.
func (b *backlog) recordSent(run *trialRun, sent harness.Result) {
	b.next = sent.Next
	requireNoError(run.openDatabase(b.deployment).CheckStoredOnce(fmt.Sprint(harness.StoredIDsQuery, ` ORDER BY id DESC LIMIT `, len(sent.Acked)), requireStatusClass(sent, 2).Acked))
}

func (w workload) measureBacklogIntake(run *trialRun) sample {
	r, b := w.startOnBacklog(run, "receive")
	r.load.Limit = run.stepSize()
	sent := r.load.Run(run.ctx)
	b.recordSent(run, sent)
	got := newSample(sent, r.Process)
	requireNoError(r.Stop())
	return got
}

func (w workload) measureDrain(run *trialRun) sample {
	// Refill the backlog: earlier rounds drained it, and the row that adds events may not be selected.
	r, b := w.startOnBacklog(run, "receive")
	missingCount := w.backlog - must(run.openDatabase(b.deployment).CountRows(`@deliveries WHERE state <> 7`))
	b.next += len(r.fillAndStop(run, max(missingCount, 1)))
	r, _ = w.startOnBacklog(run, "all")
	arrivals := must(r.sink.WaitForArrivals(run.stepSize(), timeout))
	peak := must(r.ReadUsage()).PeakRSS
	requireNoError(r.Stop())
	return sample{rate: float64(run.stepSize()-1) / arrivals[run.stepSize()-1].Sub(arrivals[0]).Seconds(), memory: peak}
}

// getAdminPaths requests each of the space-separated paths from the admin listener.
func (r receiver) getAdminPaths(paths string) {
	for path := range strings.FieldsSeq(paths) {
		must(r.deployment.GetAdmin(path))
	}
}

// measureQuery times the first requests after a start, when Hookwell's caches are empty.
func (w workload) measureQuery(paths string) trial {
	return func(run *trialRun) sample {
		r, _ := w.startOnBacklog(run, "receive")
		startedAt := time.Now()
		r.getAdminPaths(paths)
		got := sample{millis: toMillis(time.Since(startedAt)), memory: must(r.ReadUsage()).PeakRSS}
		requireNoError(r.Stop())
		return got
	}
}

// measureIntakeWithDashboard measures intake while the dashboard's queries run ten times a second.
func (w workload) measureIntakeWithDashboard(run *trialRun) sample {
	r, b := w.startOnBacklog(run, "receive")
	stop := r.load.Start()
	run.addCleanup(func() error { b.next = stop().Next; return nil })
	for startedAt := time.Now(); time.Since(startedAt) < run.duration; time.Sleep(100 * time.Millisecond) {
		for _, q := range adminQueries[:4] {
			r.getAdminPaths(q.paths)
		}
	}
	b.recordSent(run, stop())
	got := newSample(stop(), r.Process)
	requireNoError(r.Stop())
	return got
}

func (w workload) measureStartup(run *trialRun) sample {
	r, b := w.startOnBacklog(run, "receive")
	requireNoError(r.Stop())
	startedAt := time.Now()
	r.Process = run.startReceiver(r.deployment, hookwellVariant, "receive", harness.FormatDestinations(fmt.Sprintf("url: %q", r.sink.URL)), "")
	r.load.Limit = 1
	sent := r.load.Run(run.ctx)
	got := sample{millis: toMillis(time.Since(startedAt)), memory: must(r.ReadUsage()).PeakRSS}
	b.recordSent(run, sent)
	requireNoError(r.Stop())
	return got
}

func (w workload) measureExport(run *trialRun) sample {
	r, _ := w.startOnBacklog(run, "receive")
	requireNoError(r.Stop())
	stored := must(run.openDatabase(r.deployment).CountRows(`@events`))
	cmd := r.deployment.Command("events", "export")
	lines, n, startedAt := bufio.NewScanner(must(cmd.StdoutPipe())), 0, time.Now()
	requireNoError(cmd.Start())
	for lines.Scan() {
		n++
	}
	requireNoError(errors.Join(lines.Err(), cmd.Wait()))
	if n < stored {
		requireNoError(fmt.Errorf("the export has %d lines for %d events", n, stored))
	}
	return sample{rate: float64(stored) / time.Since(startedAt).Seconds()}
}

// deployWithUnroutedEvents returns a new deployment whose events match no destination.
func (w workload) deployWithUnroutedEvents(run *trialRun) (*harness.Deployment, []int) {
	deployment := run.newDeployment(w.store)
	r := receiver{Process: run.startReceiver(deployment, hookwellVariant, "receive", "", ""), deployment: deployment, load: w.newLoad(deployment)}
	return deployment, r.fillAndStop(run, run.stepSize())
}

// measureReplay measures from the start of the command to the last delivery, under light intake.
func (w workload) measureReplay(run *trialRun) sample {
	deployment, events := w.deployWithUnroutedEvents(run)
	r := w.start(run, deployment, hookwellVariant, "all")
	r.load.First, r.load.Conns, r.load.Delay = len(events), 4, 10*time.Millisecond
	stop, startedAt := r.load.Start(), time.Now()
	defer stop()
	if out, err := deployment.Command("events", "replay", "--state", "unrouted", "--yes").CombinedOutput(); err != nil {
		requireNoError(fmt.Errorf("events replay: %w: %s", err, out))
	}
	requireNoError(r.sink.WaitForEvents(formatSinkPath(0), events, timeout))
	elapsed := time.Since(startedAt)
	got := newSample(requireStatusClass(stop(), 2), r.Process)
	requireNoError(r.sink.WaitForEvents(formatSinkPath(0), stop().Acked, timeout))
	got[rate] = float64(len(events)) / elapsed.Seconds()
	return got
}

// measureRetention measures from the last poll that finds every event to the first that finds
// none.
func (w workload) measureRetention(run *trialRun) sample {
	deployment, events := w.deployWithUnroutedEvents(run)
	db := run.openDatabase(deployment)
	time.Sleep(time.Second)
	p := run.startReceiver(deployment, hookwellVariant, "all", "retention: {unrouted: 1s}\n", "")
	startedAt := time.Now()
	requireNoError(harness.WaitUntilZero(timeout, func() (int, error) {
		n, err := db.CountRows(`@events`)
		if n == len(events) {
			startedAt = time.Now()
		}
		return n, err
	}))
	return sample{rate: float64(len(events)) / time.Since(startedAt).Seconds(), memory: must(p.ReadUsage()).PeakRSS}
}
