//go:build unix

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestConcurrentReplayCausesNoLockErrors(t *testing.T) {
	f := newFixture(t)
	var replayedCount atomic.Int64
	app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Hookwell-Attempt") != "1" {
			replayedCount.Add(1)
		}
	}))
	t.Cleanup(app.Close)
	f.writeConfig(paySource + formatDestination(app.URL))
	p, stripe := f.startServer(), f.newSigner("stripe")

	var (
		senders         sync.WaitGroup
		sentCount       atomic.Int64
		replaysFinished atomic.Bool
	)
	stopSenders := func() { replaysFinished.Store(true); senders.Wait() }
	defer stopSenders()
	for range 4 {
		senders.Go(func() {
			for ; !replaysFinished.Load(); time.Sleep(5 * time.Millisecond) {
				body := fmt.Sprintf(`{"id":"evt_%d"}`, sentCount.Add(1))
				if status, responseBody := sendRequest(http.DefaultClient, p.newSignedRequest(stripe, "/webhooks/pay", body)); status != http.StatusNoContent {
					t.Errorf("a sender got %d %s", status, responseBody)
					return
				}
			}
		})
	}
	for round := 0; round < 5 || replayedCount.Load() == 0 && round < 100; round++ {
		f.runCommand(0, "events", "replay", "--source", "pay", "--include-done", "--yes")
	}
	stopSenders()

	f.waitUntil("every event to be done", func() bool {
		return strings.Count(f.runCommand(0, "events", "list", "--state", "done", "--limit", "0", "--json"), "\n") == int(sentCount.Load())
	})
	p.stopServer()
	if replayedCount.Load() == 0 {
		t.Error("no replay reached the application during the test")
	}
	if log := p.readOutput(); strings.Contains(log, "SQLITE_BUSY") || strings.Contains(log, "write lock") {
		t.Errorf("the server logged a lock error:\n%s", log)
	}
}
