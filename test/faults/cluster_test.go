//go:build linux

package faults

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/payload"
	"github.com/go-hookwell/hookwell/internal/testutil/harness"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
)

const (
	nodeCount = 2
	// timeout is how long the suite waits for progress. It allows for a busy machine.
	timeout = 40 * time.Second
)

// scenario contains the parameters of one run. The seed determines the order of the faults and
// their target nodes, but not their timing.
type scenario struct {
	seed       uint64
	faultCount int
	events     int
	faults     []fault
	bug        bug
	// hasSlowLink adds latency between the nodes and PostgreSQL.
	hasSlowLink bool
}

// testCluster is two nodes on one database, and the traffic that is sent to them.
type testCluster struct {
	scenario
	t           testing.TB
	random      *rand.Rand
	dir, secret string
	database    string
	cluster     *pgtest.Cluster // nil for SQLite, as are the proxies
	proxies     [nodeCount]*faultProxy
	addrs       [nodeCount]string
	nodes       [nodeCount]*harness.Process
	traffic     *traffic
	lostWrites  int
}

// run executes the scenario on a new database in cluster, or on SQLite if cluster is nil.
func (p scenario) run(t testing.TB, cluster *pgtest.Cluster) violations {
	tc := &testCluster{scenario: p, t: t, cluster: cluster, random: rand.New(rand.NewPCG(p.seed, 0)), secret: hookwelltest.Secret(t, "stripe")}
	tc.setUp()
	startedAt := time.Now()
	defer tc.killAll()
	tc.restartNodes(0, 1)
	tc.traffic = startTraffic(p.seed, tc.secret, tc.addrs)
	defer tc.traffic.stop()

	var remaining []fault
	for i := range p.faultCount {
		if len(remaining) == 0 {
			remaining = slices.Clone(p.faults)
			tc.random.Shuffle(len(remaining), func(i, j int) { remaining[i], remaining[j] = remaining[j], remaining[i] })
		}
		f, n, from := remaining[0], tc.random.IntN(nodeCount), time.Now()
		remaining = remaining[1:]
		// Inject each fault partway through its share of the events, under full load.
		share := p.events / p.faultCount
		tc.traffic.quota.Store(max(int64(p.events*(i+1)/p.faultCount), tc.traffic.acked.Load()+int64(share/2)))
		tc.waitForAcks(max(p.events*i/p.faultCount-int(tc.traffic.acked.Load()), 0) + 1 + tc.random.IntN(share/3+1))
		tc.logFault("%s: %s, at node %d, after %d events", time.Now().Format("15:04:05.000"), f.name, n, tc.traffic.acked.Load())
		f.inject(tc, n)
		for n := range nodeCount {
			tc.setFaults(n, faultConfig{})
		}
		if elapsed := time.Since(from); elapsed > 20*lease {
			t.Logf("fault %d, %s, and the recovery from the one before took %s", i+1, f.name, elapsed.Round(time.Second))
		}
		if (i+1)%100 == 0 {
			t.Logf("%d faults and %d events after %s", i+1, tc.traffic.acked.Load(), time.Since(startedAt).Round(time.Second))
		}
	}
	tc.traffic.quota.Store(int64(p.events))
	tc.waitForAcks(max(p.events-int(tc.traffic.acked.Load()), senderCount))
	tc.traffic.stop()

	faultDuration := time.Since(startedAt)
	h := tc.collectHistory()
	t.Logf("seed %d: %d faults of %d kinds in %s, and %s to finish; %d requests, %d of them with status 503; %d events stored, %d deliveries, "+
		"%d handler calls, %d credits; %d unsynced writes lost", p.seed, p.faultCount, min(p.faultCount, len(p.faults)),
		faultDuration.Round(time.Second), (time.Since(startedAt) - faultDuration).Round(time.Second),
		len(h.requests), tc.traffic.unstored.Load(), len(h.events), len(h.deliveries), len(h.calls), len(h.credits), tc.lostWrites)
	found := h.findViolations(p.events)
	tc.checkCoverage(found)
	return found
}

func (tc *testCluster) requireNoError(err error) {
	tc.t.Helper()
	if err != nil {
		tc.t.Fatalf("seed %d: %v", tc.seed, err)
	}
}

func (tc *testCluster) setUp() {
	var err error
	tc.dir, err = os.MkdirTemp("", "hookwell-faults")
	tc.requireNoError(err)
	tc.t.Cleanup(func() {
		if tc.t.Failed() {
			tc.t.Logf("the list of faults, the nodes' logs, the journal and any SQLite file are kept in %s", tc.dir)
		} else {
			tc.requireNoError(os.RemoveAll(tc.dir))
		}
	})
	tc.database = filepath.Join(tc.dir, "events.db")
	if tc.cluster != nil {
		name := fmt.Sprint("faults_", rand.Uint32())
		pgtest.Exec(tc.t, tc.cluster.URL(), `CREATE DATABASE `+name)
		tc.database = strings.Replace(tc.cluster.URL(), "/postgres?", "/"+name+"?", 1)
	}
	tc.addrs[0], tc.addrs[1], err = harness.FindFreeAddrs()
	tc.requireNoError(err)
	for n := 0; n < nodeCount && tc.cluster != nil; n++ {
		tc.proxies[n] = startFaultProxy(tc.t, tc.cluster.Addr())
	}
	db, err := harness.OpenDatabase(tc.database)
	tc.requireNoError(err)
	// The table has no unique key, so only the inbox prevents a second credit.
	_, err = db.Exec(`CREATE TABLE ledger (event bigint NOT NULL, amount bigint NOT NULL)`)
	tc.requireNoError(errors.Join(err, db.Close()))
}

func (tc *testCluster) logFault(format string, args ...any) {
	f, err := os.OpenFile(filepath.Join(tc.dir, "faults.log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	tc.requireNoError(err)
	_, err = fmt.Fprintf(f, format+"\n", args...)
	tc.requireNoError(errors.Join(err, f.Close()))
}

func (tc *testCluster) killAll() {
	for _, p := range tc.nodes {
		if p != nil {
			p.Kill()
		}
	}
}

// restartNodes kills the given nodes if they are running, and starts them concurrently.
func (tc *testCluster) restartNodes(indexes ...int) {
	self, err := os.Executable()
	tc.requireNoError(err)
	for _, n := range indexes {
		if tc.nodes[n] != nil {
			tc.nodes[n].Kill()
		}
	}
	var group errgroup.Group
	for _, n := range indexes {
		c := nodeConfig{Addr: tc.addrs[n], Database: tc.database, Secret: tc.secret, Journal: filepath.Join(tc.dir, "journal"), Bug: tc.bug, CoverageDir: tc.dir}
		if tc.cluster != nil {
			// A node measures its link when it starts. A third of the restarts are on a fast one.
			addr := tc.proxies[n].slowAddr
			if !tc.hasSlowLink || tc.nodes[n] != nil && tc.random.IntN(3) == 0 {
				addr = tc.proxies[n].Addr().String()
			}
			c.Database = strings.Replace(c.Database, tc.cluster.Addr(), addr, 1)
		}
		cmd := exec.Command(self)
		cmd.Env = append(os.Environ(), nodeVariable+"="+tc.encodeJSON(c))
		group.Go(func() (err error) {
			tc.nodes[n], err = harness.StartProcess(cmd, c.Addr, filepath.Join(tc.dir, fmt.Sprintf("node%d.log", n)))
			return err
		})
	}
	tc.requireNoError(group.Wait())
}

func (tc *testCluster) encodeJSON(value any) string {
	text, err := json.Marshal(value)
	tc.requireNoError(err)
	return string(text)
}

func (tc *testCluster) formatFaultsURL(n int, o faultConfig) string {
	return "http://" + tc.addrs[n] + "/faults/" + url.PathEscape(tc.encodeJSON(o))
}

// setFaults replaces the faults of node n. It fails the test if the node has exited unexpectedly.
func (tc *testCluster) setFaults(n int, o faultConfig) {
	_, err := harness.GetBody(tc.formatFaultsURL(n, o), "")
	tc.requireNoError(tc.nodes[n].WrapWithLog(err))
}

// armFailpoint is setFaults for a failpoint that may stop the node before it responds.
func (tc *testCluster) armFailpoint(n int, o faultConfig) {
	if o.Action == fail {
		tc.setFaults(n, o)
		return
	}
	go func(url string) { _, _ = harness.GetBody(url, "") }(tc.formatFaultsURL(n, o))
}

func (tc *testCluster) waitUntil(description string, condition func() bool) {
	tc.t.Helper()
	for deadline := time.Now().Add(timeout); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			tc.requireNoError(tc.nodes[1].WrapWithLog(tc.nodes[0].WrapWithLog(fmt.Errorf("timed out after %s waiting until %s", timeout, description))))
		}
	}
}

// waitForAcks waits until this many more events are acknowledged.
func (tc *testCluster) waitForAcks(events int) {
	goal := int(tc.traffic.acked.Load()) + events
	if err := harness.WaitUntilZero(timeout, func() (int, error) { return goal - int(tc.traffic.acked.Load()), nil }); err != nil {
		tc.requireNoError(fmt.Errorf("intake did not recover: %w", err))
	}
}

// collectHistory waits for pending deliveries, stops the nodes, and reads the journal and the
// database.
func (tc *testCluster) collectHistory() *history {
	db, err := harness.OpenDatabase(tc.database)
	tc.requireNoError(err)
	defer db.Close()
	// The checker reports the deliveries that are still pending.
	if err := db.WaitUntilEmpty(`@deliveries WHERE state <> 7 AND state BETWEEN 1 AND 4`, timeout); !errors.Is(err, harness.ErrNoProgress) {
		tc.requireNoError(err)
	}
	for _, p := range tc.nodes {
		tc.requireNoError(p.Stop())
	}
	if tc.cluster == nil {
		var integrity string
		tc.requireNoError(db.ScanRows(`PRAGMA integrity_check(1)`, nil, &integrity))
		if integrity != "ok" {
			tc.t.Errorf("the database is corrupt: %s", integrity)
		}
	}

	h := &history{requests: tc.traffic.requests, deliveries: map[delivery]driver.State{}, attemptCounts: map[delivery]int32{}}
	journal, err := os.ReadFile(filepath.Join(tc.dir, "journal"))
	tc.requireNoError(err)
	h.calls = make([]handlerCall, len(journal)/binary.Size(handlerCall{}))
	_, err = binary.Decode(journal, binary.LittleEndian, h.calls)
	tc.requireNoError(err)

	var (
		events       = newEventGenerator()
		id           driver.EventID
		stored       driver.Event
		name         string
		state        driver.State
		c            credit
		attemptCount int32
	)
	tc.requireNoError(db.ScanRows(`SELECT id, provider_id, payload FROM @events`, func() {
		e, _, err := payload.Unpack(stored)
		event := events.IdentifyBody(e.Body)
		if err != nil || event != harness.ParseID(stored.ProviderID) {
			event = -1
		}
		h.events = append(h.events, storedEvent{id, event})
	}, &id, &stored.ProviderID, &stored.Payload))
	destinations := map[string]destination{}
	for to := range destinationCount {
		destinations[to.String()] = to
	}
	tc.requireNoError(db.ScanRows(`SELECT event, destination, state, attempts FROM @deliveries`, func() {
		if to, ok := destinations[name]; ok {
			h.deliveries[delivery{id, to}], h.attemptCounts[delivery{id, to}] = state, attemptCount
		}
	}, &id, &name, &state, &attemptCount))
	tc.requireNoError(db.ScanRows(`SELECT event, amount FROM ledger`, func() { h.credits = append(h.credits, c) }, &c.event, &c.amount))
	return h
}
