//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/internal/encryption"
	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

// timeout is how long a trial waits for the next delivery before it reports a lost event.
const timeout = 30 * time.Second

// workload contains the parameters of a trial.
type workload struct {
	store
	conns, size, sendsPerEvent int
	destinations               int
	// keyCount is the number of distinct customers in the events.
	keyCount int
	// settings are the YAML of each destination, except its URL.
	settings string
	// backlog is how many events are stored beforehand.
	backlog int
	// isRemote puts the latency proxy between the receiver and PostgreSQL.
	isRemote bool
	// isEncrypted turns on encryption at rest.
	isEncrypted bool
}

func (w workload) newLoad(deployment *harness.Deployment) harness.Load {
	return harness.Load{Addr: deployment.Addr, Secret: deployment.Secret, Events: harness.NewEventGenerator(w.size, w.keyCount), Conns: w.conns, SendsPerEvent: w.sendsPerEvent}
}

// receiver is a running receiver process, with its deployment, load and destination.
type receiver struct {
	*harness.Process
	deployment *harness.Deployment
	load       harness.Load
	sink       *harness.Sink
}

func formatSinkPath(destination int) string { return fmt.Sprint("/", destination) }

func (w workload) start(run *trialRun, deployment *harness.Deployment, kind, role string) receiver {
	r := receiver{deployment: deployment, load: w.newLoad(deployment)}
	r.sink = run.startSink(r.load.Events)
	var extraYAML string
	if w.size >= 1<<20 {
		extraYAML = "    max_body: 25MiB\n"
	}
	if w.isEncrypted {
		key, _, err := hookwell.GenerateSecret(hookwell.SourceConfig{Scheme: "standard"})
		requireNoError(err)
		requireNoError(os.WriteFile(filepath.Join(deployment.Dir, "encryption.key"), []byte(key), 0o600))
		extraYAML += "encryption: {keys: [\"file:encryption.key\"]}\n"
	}
	settings := make([]string, w.destinations)
	for i := range settings {
		settings[i] = strings.TrimSuffix(fmt.Sprintf("url: %q, %s", r.sink.URL+formatSinkPath(i), w.settings), ", ")
	}
	if w.isRemote {
		deployment = run.addLatencyProxy(deployment)
	}
	r.Process = run.startReceiver(deployment, kind, role, extraYAML+harness.FormatDestinations(settings...), r.sink.URL+formatSinkPath(0))
	return r
}

// measureIntake measures verifying, storing and responding, without delivery. The receiver is
// killed before the check, so an event that it has only in memory is reported as lost.
func (w workload) measureIntake(kind string) trial {
	return func(run *trialRun) sample {
		r := w.start(run, run.newDeployment(w.store), kind, "receive")
		before := run.readDatabaseSize(r.deployment)
		sent := run.sendLoad(r.load, 2)
		got := newSample(sent, r.Process)
		r.Kill()
		if query, stores := map[string]string{hookwellVariant: harness.StoredIDsQuery, insertVariant: `SELECT id FROM events`}[kind]; stores {
			requireNoError(run.openDatabase(r.deployment).CheckStoredOnce(query, sent.Acked))
			got[disk] = (run.readDatabaseSize(r.deployment) - before) / float64(len(sent.Acked))
		}
		if w.isEncrypted {
			requireEncrypted(run.openDatabase(r.deployment))
		}
		return got
	}
}

func requireEncrypted(db *harness.Database) {
	var prefix []byte
	requireNoError(db.ScanRows(fmt.Sprintf(`SELECT DISTINCT substr(payload, 1, %d) FROM @events`, encryption.PrefixSize), func() {
		if _, isEncrypted := encryption.ParseKeyID(prefix); !isEncrypted {
			requireNoError(errors.New("an event was stored in plaintext"))
		}
	}, &prefix))
}

// measureSchemeIntake measures intake of a scheme's sample event. The requests are signed in
// advance, because signing with a private key costs more than verifying.
func (w workload) measureSchemeIntake(scheme string) trial {
	return func(run *trialRun) sample {
		deployment, config := run.newDeployment(w.store), newSourceConfig(scheme)
		source := must(hookwell.NewSource(config))
		deployment.Scheme, deployment.Secret = scheme, config.Secrets[0]
		load := harness.Load{Addr: deployment.Addr, Conns: w.conns}
		for startedAt := time.Now(); load.Limit < run.stepSize() && time.Since(startedAt) < 2*run.duration; load.Limit++ {
			var request bytes.Buffer
			requireNoError(must(source.Sign(source.Sample("", ""), "")).Write(&request))
			load.Requests = append(load.Requests, request.Bytes())
		}
		extraYAML := fmt.Sprintf("    options: %s\npublic_url: %s\n", must(json.Marshal(config.Options)), publicURL)
		p := run.startReceiver(deployment, hookwellVariant, "receive", extraYAML+harness.FormatDestinations("command: [wc]"), "")
		sent := run.sendLoad(load, 2)
		got := newSample(sent, p)
		p.Kill()
		if n := must(run.openDatabase(deployment).CountRows(`@events`)); n < len(sent.Acked) {
			requireNoError(fmt.Errorf("%d events were acknowledged, and %d stored", len(sent.Acked), n))
		}
		return got
	}
}

// measureForwarding measures the delivery rate, from the first request to the last arrival at the
// sink.
func (w workload) measureForwarding(kind string) trial {
	return func(run *trialRun) sample {
		r := w.start(run, run.newDeployment(w.store), kind, "all")
		before := run.readDatabaseSize(r.deployment)
		r.load.Limit = w.computeEventLimit(run)
		sent := run.sendLoad(r.load, 2)
		arrivals := must(r.sink.WaitForArrivals(len(sent.Acked)*w.destinations, timeout))
		for i := range w.destinations {
			requireNoError(r.sink.WaitForEvents(formatSinkPath(i), sent.Acked, timeout))
		}
		got := newSample(sent, r.Process)
		got[rate] = float64(len(arrivals)) / arrivals[len(arrivals)-1].Sub(sent.StartedAt).Seconds()
		got[disk] = (run.readDatabaseSize(r.deployment) - before) / float64(len(sent.Acked))
		return got
	}
}

// computeEventLimit limits intake where delivery is much slower, so that draining does not take
// minutes.
func (w workload) computeEventLimit(run *trialRun) int {
	if w.isRemote || w.destinations == 1 && strings.Contains(w.settings, "concurrency: 64") {
		return 0
	}
	return 1 + int(2000*run.duration.Seconds())
}

// measureHandler is measureForwarding for a destination without a URL: a Go handler or, in the
// binary, a command.
func (w workload) measureHandler(kind string) trial {
	return func(run *trialRun) sample {
		deployment := run.newDeployment(w.store)
		p := run.startReceiver(deployment, kind, "all", harness.FormatDestinations("command: [wc, -c]"), "")
		load := w.newLoad(deployment)
		load.Limit = int(math.Ceil(map[string]float64{hookwellVariant: 400, txHandler: 3000}[kind] * run.duration.Seconds()))
		sent := run.sendLoad(load, 2)
		db := run.openDatabase(deployment)
		requireNoError(db.WaitUntilEmpty(`@deliveries WHERE state <> 7`, timeout))
		elapsed := time.Since(sent.StartedAt)
		requireNoError(db.CheckStoredOnce(harness.StoredIDsQuery, sent.Acked))
		if kind == txHandler {
			requireNoError(db.CheckStoredOnce(`SELECT id FROM ledger`, sent.Acked))
		}
		got := newSample(sent, p)
		got[rate] = float64(len(sent.Acked)) / elapsed.Seconds()
		return got
	}
}

// measureIdle measures the latency of single events, from the start of the request to the arrival
// at the sink. Then it measures CPU use without traffic.
func (w workload) measureIdle(run *trialRun) sample {
	r := w.start(run, run.newDeployment(w.store), hookwellVariant, "all")
	r.load.Limit = 1
	var latencies []float64
	for startedAt := time.Now(); len(latencies) < 2 || time.Since(startedAt) < run.duration; r.load.First++ {
		sent := run.sendLoad(r.load, 2)
		latencies = append(latencies, toMillis(must(r.sink.WaitForArrivals(r.load.First+1, timeout))[r.load.First].Sub(sent.StartedAt)))
		time.Sleep(20 * time.Millisecond)
	}
	before, startedAt := must(r.ReadUsage()), time.Now()
	time.Sleep(run.duration)
	after := must(r.ReadUsage())
	latencies = latencies[1:] // The first opens connections and prepares statements.
	return sample{
		millis: computeQuantile(latencies, 0.5), p99: computeQuantile(latencies, 0.99), memory: after.PeakRSS,
		cpu: 100 * (after.CPU - before.CPU).Seconds() / time.Since(startedAt).Seconds(),
	}
}

// measureForged sends requests signed with a wrong secret, and counts the bytes written to the
// database and the log.
func (w workload) measureForged(kind string) trial {
	return func(run *trialRun) sample {
		r := w.start(run, run.newDeployment(w.store), kind, "all")
		before := must(r.ReadUsage()).BytesWritten
		r.load.Secret += "-forged"
		sent := run.sendLoad(r.load, 4)
		if sent.Statuses[http.StatusUnauthorized] != len(sent.Latencies) {
			requireNoError(fmt.Errorf("expected only 401 responses, got these counts by status: %v", sent.Statuses))
		}
		got := newSample(sent, r.Process)
		got[bytesWritten] = float64(must(r.ReadUsage()).BytesWritten-before) / float64(len(sent.Latencies))
		return got
	}
}
