//go:build linux

package main

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

const latencyProxyPeer = "latency proxy"

// addLatencyProxy returns a copy of the deployment that reaches PostgreSQL through a latency proxy.
// The proxy is a process of its own, so that the senders' goroutines do not affect its timers.
func (run *trialRun) addLatencyProxy(s *harness.Deployment) *harness.Deployment {
	proxyAddr, healthAddr, err := harness.FindFreeAddrs()
	requireNoError(err)
	location := must(url.Parse(s.Database))
	cmd := exec.Command(must(os.Executable()))
	cmd.Env = append(os.Environ(), peerVariable+"="+latencyProxyPeer, "LISTEN="+healthAddr, "PROXY="+proxyAddr, "FORWARD="+location.Host, "DELAY="+run.linkDelay.String())
	p := must(harness.StartProcess(cmd, healthAddr, filepath.Join(s.Dir, "proxy.log")))
	run.addCleanup(func() error { p.Kill(); return nil })

	remote := *s
	location.Host = proxyAddr
	remote.Database = location.String()
	run.roundTrips = append(run.roundTrips, run.measureRoundTrip(&remote))
	return &remote
}

// measureRoundTrip returns the median duration in ms of an empty query.
func (run *trialRun) measureRoundTrip(s *harness.Deployment) float64 {
	conn := must(run.openDatabase(s).Conn(run.ctx))
	defer conn.Close()
	var times []float64
	for range 21 {
		startedAt := time.Now()
		requireNoError(conn.PingContext(run.ctx))
		times = append(times, toMillis(time.Since(startedAt)))
	}
	return computeQuantile(times, 0.5)
}
