//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

// The trials in this file measure what one part of the configuration or traffic costs the rest.

func formatSource(name, scheme string) string {
	return fmt.Sprintf("  %s: {scheme: %s, secrets: [\"env:SECRET\"]}\n", name, scheme)
}

func formatDestination(name, source, url string) string {
	return fmt.Sprintf("  %s: {source: %s, url: %q}\n", name, source, url)
}

// startLightLoad sends a few hundred events a second. finish stops it, checks that each
// acknowledged event arrived at the sink's first path, and returns the load's metrics.
func (r receiver) startLightLoad(run *trialRun) (finish func() sample) {
	r.load.Conns, r.load.Delay = 4, 10*time.Millisecond
	stop := r.load.Start()
	run.addCleanup(func() error { stop(); return nil })
	must(r.sink.WaitForArrivals(r.load.First+1, timeout))
	return func() sample {
		sent := stop()
		requireNoError(r.sink.WaitForEvents(formatSinkPath(0), sent.Acked, timeout))
		all := newSample(sent, r.Process)
		got := sample{p99: all[p99], maxLatency: all[maxLatency], memory: all[memory], failedRequests: 0}
		for status, count := range sent.Statuses {
			if status/100 != 2 {
				got[failedRequests] += float64(count)
			}
		}
		return got
	}
}

// measureManyRoutes measures an idle server with many sources and destinations, its admin
// endpoints, and then a reload under load. All events are for the last destination.
func (w workload) measureManyRoutes(run *trialRun) sample {
	deployment := run.newDeployment(onSQLite)
	// A cluster of its own has no buffers or vacuum work from other trials.
	var server *cluster
	if w.store == onPostgres {
		server = must(startCluster(run.dir + "-" + filepath.Base(deployment.Dir)))
		run.addCleanup(server.stop)
		onServer := *deployment
		onServer.Database = must(server.createDatabase())
		deployment = &onServer
	}
	r := receiver{deployment: deployment, load: w.newLoad(deployment)}
	r.sink = run.startSink(r.load.Events)
	var sources, destinations strings.Builder
	for i := range run.sizes.routeCount - 1 {
		source := fmt.Sprint("idle", i)
		sources.WriteString(formatSource(source, "stripe"))
		destinations.WriteString(formatDestination(fmt.Sprint("app", i), source, r.sink.URL+formatSinkPath(i+1)))
	}
	destinations.WriteString(formatDestination("last", harness.Source, r.sink.URL+formatSinkPath(0)))
	r.Process = run.startReceiver(deployment, hookwellVariant, "all", sources.String()+"destinations:\n"+destinations.String(), "")
	requireNoError(r.sink.WaitForEvents(formatSinkPath(0), r.sendEvents(run, 0, 1).Acked, timeout))

	readTotalUsage := func() (time.Duration, float64) {
		own, database := must(r.ReadUsage()), must(server.readUsage())
		return own.CPU + database.CPU, own.RSS + database.RSS
	}
	time.Sleep(run.sizes.idleTime / 5) // This excludes the work of starting.
	cpuBefore, _ := readTotalUsage()
	startedAt := time.Now()
	time.Sleep(run.sizes.idleTime)
	elapsed := time.Since(startedAt)
	cpuAfter, rss := readTotalUsage()
	timeRequest := func(path string) float64 {
		startedAt := time.Now()
		r.getAdminPaths(path)
		return toMillis(time.Since(startedAt))
	}
	metricsMillis, statusMillis := timeRequest("/metrics"), timeRequest("/api/status")

	r.load.First = 1
	finish := r.startLightLoad(run)
	requireNoError(r.Signal(syscall.SIGHUP))
	requireNoError(r.WrapWithLog(harness.WaitUntilZero(timeout, func() (int, error) {
		text, err := r.ReadLog()
		return 1 - bytes.Count(text, []byte("reloaded")), err
	})))
	time.Sleep(run.duration) // The worker applies the new configuration after that log line.
	got := finish()
	got[cpu], got[totalMemory] = 100*(cpuAfter-cpuBefore).Seconds()/elapsed.Seconds(), rss
	got[metricsTime], got[statusTime] = metricsMillis, statusMillis
	return got
}

// measureLargeBacklog measures from a restart to the last delivery of sixteen large events to ten
// destinations, while another source receives small events.
func (w workload) measureLargeBacklog(newPadding func(size int) []byte) trial {
	return func(run *trialRun) sample {
		const eventCount, destinationCount = 16, 10
		deployment, padding := run.newDeployment(w.store), newPadding(run.sizes.largeBodySize)
		large, other := w.newLoad(deployment), receiver{deployment: deployment, load: w.newLoad(deployment)}
		large.Events.Padding, large.Conns, large.Limit = func(int) []byte { return padding }, 1, eventCount
		sink := run.startSink(large.Events)
		other.sink, other.load.Path = run.startSink(other.load.Events), "/webhooks/other"
		config := "    max_body: 25MiB\n" + formatSource("other", "stripe") + "destinations:\n" + formatDestination("other", "other", other.sink.URL+formatSinkPath(0))
		for i := range destinationCount {
			config += formatDestination(fmt.Sprint("app", i), harness.Source, sink.URL+formatSinkPath(i))
		}
		p := run.startReceiver(deployment, hookwellVariant, "receive", config, "")
		sent := requireStatusClass(large.Run(run.ctx), 2)
		requireNoError(p.Stop())
		storedSize := run.readDatabaseSize(deployment)

		startedAt := time.Now()
		other.Process = run.startReceiver(deployment, hookwellVariant, "all", config, "")
		finish := other.startLightLoad(run)
		arrivals := must(sink.WaitForArrivals(eventCount*destinationCount, timeout))
		for i := range destinationCount {
			requireNoError(sink.WaitForEvents(formatSinkPath(i), sent.Acked, timeout))
		}
		got := finish()
		got[millis], got[disk] = toMillis(arrivals[len(arrivals)-1].Sub(startedAt)), storedSize/eventCount
		return got
	}
}

// measureDebouncedBatch measures the response time of one request with many items, spread over
// keyCount ordering keys. Another source receives events until all items are delivered or
// superseded.
func (w workload) measureDebouncedBatch(keyCount int) trial {
	return func(run *trialRun) sample {
		var lastItems sync.Map // from an ordering key to the index of its latest delivered item
		app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			var body struct{ Events [1]struct{ Key, Index int } }
			if json.NewDecoder(r.Body).Decode(&body) == nil {
				lastItems.Store(body.Events[0].Key, body.Events[0].Index)
			}
		}))
		run.addCleanup(func() error { app.Close(); return nil })
		deployment, itemCount := run.newDeployment(w.store), run.sizes.batchItemCount
		r := receiver{deployment: deployment, load: w.newLoad(deployment)}
		r.sink = run.startSink(r.load.Events)
		r.Process = run.startReceiver(deployment, hookwellVariant, "all", formatSource("batches", "gocardless")+
			harness.FormatDestinations(fmt.Sprintf("url: %q", r.sink.URL+formatSinkPath(0)))+
			fmt.Sprintf("  debounced: {source: batches, url: %q, order_by: \"body.events[0].key\", debounce: 200ms}\n", app.URL), "")
		request := newBatchRequest(deployment, itemCount, keyCount)
		sender, db := harness.NewSender(deployment.Addr, ""), run.openDatabase(deployment)
		defer sender.Close()

		finish, startedAt := r.startLightLoad(run), time.Now()
		if status := must(sender.Send(request)); status/100 != 2 {
			requireNoError(r.WrapWithLog(fmt.Errorf("the batch got status %d", status)))
		}
		elapsed := time.Since(startedAt)
		requireNoError(db.WaitUntilEmpty(`@deliveries WHERE destination = 'debounced' AND state BETWEEN 1 AND 4`, timeout))
		got := finish()
		if storedCount := must(db.CountRows(`@events WHERE source = 'batches'`)); storedCount != itemCount {
			requireNoError(fmt.Errorf("%d of %d items were stored", storedCount, itemCount))
		}
		for expected := itemCount - keyCount; expected < itemCount; expected++ {
			if index, _ := lastItems.Load(expected % keyCount); index != expected {
				requireNoError(fmt.Errorf("the last item delivered for key %d is %v, expected %d", expected%keyCount, index, expected))
			}
		}
		got[millis] = toMillis(elapsed)
		return got
	}
}

// newBatchRequest returns a serialized GoCardless request for the source named batches.
func newBatchRequest(deployment *harness.Deployment, itemCount, keyCount int) []byte {
	items := make([]string, itemCount)
	for i := range items {
		items[i] = fmt.Sprintf(`{"id":"EV%d","resource_type":"payments","action":"confirmed","index":%[1]d,"key":%d}`, i, i%keyCount)
	}
	source := must(hookwell.NewSource(hookwell.SourceConfig{Name: "batches", Scheme: "gocardless", Secrets: []string{deployment.Secret}}))
	event := hookwell.Event{Body: []byte(`{"events":[` + strings.Join(items, ",") + `]}`)}
	var request bytes.Buffer
	requireNoError(must(source.Sign(event, "http://"+deployment.Addr+"/webhooks/batches")).Write(&request))
	return request.Bytes()
}
