//go:build linux

package faults

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

// fault is one kind of failure. inject causes it at a node, waits until it takes effect, and may
// recover from it.
type fault struct {
	name   string
	inject func(tc *testCluster, node int)
}

// leaseExpiryWait gives the other node time to detect an expired lease.
const leaseExpiryWait = 2 * lease

const (
	randomKill   = "SIGKILL at random"
	powerFailure = "a power failure at random"
)

func formatFaultName(p failpoint, a action) string { return fmt.Sprint(a, " ", p) }

// listFaults returns the faults for a store. A scenario injects each once before it repeats any.
func listFaults(postgres bool) []fault {
	faults := []fault{
		{randomKill, func(tc *testCluster, n int) { tc.restartNodes(n) }},
		{"SIGKILL of every node", func(tc *testCluster, _ int) { tc.restartNodes(0, 1) }},
		{"a graceful shutdown", func(tc *testCluster, n int) {
			tc.requireNoError(tc.nodes[n].Stop())
			tc.restartNodes(n)
		}},
		{string(suspend) + " at random", func(tc *testCluster, n int) {
			tc.requireNoError(tc.nodes[n].Signal(syscall.SIGSTOP))
			tc.resumeNode(n)
		}},
		{"a reload", func(tc *testCluster, n int) { tc.setFaults(n, faultConfig{Reload: true}) }},
		// Resetting the offset is a second jump. A large forward offset would leave retries due after the
		// scenario ends.
		{"a clock a day behind", func(tc *testCluster, n int) { tc.shiftClocks(-24*time.Hour, n) }},
		{"a clock three leases ahead", func(tc *testCluster, n int) { tc.shiftClocks(3*lease, n) }},
		{"every clock an hour behind", func(tc *testCluster, _ int) { tc.shiftClocks(-time.Hour, 0, 1) }},
	}
	for _, set := range []struct {
		action     action
		failpoints []failpoint
	}{
		{kill, []failpoint{beforeAppend, afterAppend, beforeClaim, afterClaim, beforeResult, afterResult, beforeTx, insideTx, afterTx}},
		{suspend, []failpoint{afterClaim, beforeResult, beforeTx, insideTx}},
		{fail, []failpoint{beforeAppend, afterAppend, afterClaim, afterResult, afterTx}},
	} {
		for _, p := range set.failpoints {
			faults = append(faults, newFailpointFault(p, set.action))
		}
	}
	if postgres {
		return append(faults, listPostgresFaults()...)
	}
	return append(faults, listSQLiteFaults()...)
}

func newFailpointFault(p failpoint, a action) fault {
	return fault{formatFaultName(p, a), func(tc *testCluster, n int) {
		tc.armFailpoint(n, faultConfig{Failpoint: p, Action: a})
		switch a {
		case kill:
			tc.waitUntil("a node exits "+string(p), tc.nodes[n].HasExited)
			tc.restartNodes(n)
		case suspend:
			tc.resumeNode(n)
		case fail:
			tc.waitForFaultHit(n)
		}
	}}
}

func listSQLiteFaults() []fault {
	faults := []fault{
		newFailpointFault(beforeSync, kill),
		{powerFailure, func(tc *testCluster, _ int) { tc.simulatePowerFailure() }},
	}
	for _, p := range []failpoint{beforeSync, afterAppend, afterTx} {
		faults = append(faults, fault{"a power failure " + string(p), func(tc *testCluster, n int) {
			tc.armFailpoint(n, faultConfig{Failpoint: p, Action: kill, PeerPID: tc.nodes[1-n].Pid})
			tc.waitUntil("the power fails "+string(p), tc.nodes[n].HasExited)
			tc.simulatePowerFailure()
		}})
	}
	injectDiskFault := func(tc *testCluster, d diskFault) {
		for n := range nodeCount {
			tc.setFaults(n, faultConfig{Disk: d})
		}
		for n := range nodeCount {
			tc.waitForFaultHit(n)
		}
		tc.sleepRandomly()
	}
	for _, d := range []diskFault{diskFull, failedWrites, failedSyncs} {
		faults = append(faults, fault{string(d), func(tc *testCluster, _ int) { injectDiskFault(tc, d) }})
	}
	// Recovery finds the frames that a failed sync left in the WAL, and must then make them durable.
	return append(faults, fault{"failed syncs, SIGKILL, then a power failure", func(tc *testCluster, _ int) {
		injectDiskFault(tc, failedSyncs)
		tc.restartNodes(0, 1)
		tc.simulatePowerFailure()
	}})
}

func listPostgresFaults() []fault {
	faults := []fault{
		{"a crash of PostgreSQL", func(tc *testCluster, _ int) {
			tc.cluster.Crash()
			tc.cluster.Start()
		}},
		{"a database that rejects writes", func(tc *testCluster, _ int) {
			before := tc.traffic.unstored.Load()
			tc.cluster.Set("default_transaction_read_only", "on")
			tc.waitUntil("a write is rejected", func() bool { return tc.traffic.unstored.Load() > before })
			tc.sleepRandomly()
			tc.cluster.Set("default_transaction_read_only", "off")
		}},
	}
	for _, f := range []networkFault{closeConnections, addLatency, stallConnections, dropResponses} {
		faults = append(faults, fault{string(f), func(tc *testCluster, n int) {
			l := tc.proxies[n]
			l.setFault(f)
			defer l.setFault("")
			tc.waitUntil("traffic is affected by "+string(f), func() bool { return l.hits.Load() > 0 })
			if tc.sleepRandomly(); f == stallConnections {
				time.Sleep(leaseExpiryWait)
			}
		}})
	}
	return faults
}

func (tc *testCluster) sleepRandomly() { time.Sleep(time.Duration(tc.random.Int64N(int64(lease)))) }

func (tc *testCluster) waitForFaultHit(n int) {
	tc.waitUntil("the fault takes effect", func() bool {
		text, err := harness.GetBody("http://"+tc.addrs[n]+"/hits", "")
		tc.requireNoError(tc.nodes[n].WrapWithLog(err))
		hits, _ := strconv.Atoi(string(text))
		return hits > 0
	})
}

// resumeNode waits until node n is suspended, and resumes it after its leases have expired.
func (tc *testCluster) resumeNode(n int) {
	proc, err := procfs.NewProc(tc.nodes[n].Pid)
	tc.requireNoError(err)
	tc.waitUntil("a node is suspended", func() bool {
		stat, err := proc.Stat()
		tc.requireNoError(err)
		return stat.State == "T"
	})
	time.Sleep(leaseExpiryWait)
	tc.requireNoError(tc.nodes[n].WrapWithLog(tc.nodes[n].Signal(syscall.SIGCONT)))
}

func (tc *testCluster) shiftClocks(offset time.Duration, indexes ...int) {
	for _, n := range indexes {
		tc.setFaults(n, faultConfig{Offset: offset})
	}
	tc.waitForAcks(senderCount)
	tc.sleepRandomly()
}

// simulatePowerFailure loses all unsynced writes, or a random half, as a disk that reorders writes
// can.
func (tc *testCluster) simulatePowerFailure() {
	tc.killAll()
	all := tc.random.IntN(2) == 0
	// The number of writes is nondeterministic, so this must not consume the seeded generator.
	lost, err := undoUnsyncedWrites(tc.database, func() bool { return all || rand.N(2) == 0 })
	tc.requireNoError(err)
	tc.lostWrites += lost
	tc.restartNodes(0, 1)
}
