//go:build linux

package faults

import (
	"cmp"
	"flag"
	"log"
	"os"
	"slices"
	"testing"

	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
)

var (
	seedFlag   = flag.Uint64("seed", 1, "seed for the order of the faults and the nodes that they target")
	faultsFlag = flag.Int("faults", 0, "faults for each store (default: one of each kind)")
	eventsFlag = flag.Int("events", 5000, "events that must be acknowledged on each store")
)

func TestMain(m *testing.M) {
	if config := os.Getenv(nodeVariable); config == "" {
		m.Run()
		_ = os.RemoveAll(buildDir)
	} else if err := serveNode(config); err != nil {
		log.Fatal(err)
	}
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("starts processes")
	}
}

// forEachStore runs test on SQLite, with a nil cluster, and on PostgreSQL.
func forEachStore(t *testing.T, test func(*testing.T, *pgtest.Cluster)) {
	skipIfShort(t)
	t.Run("sqlite", func(t *testing.T) { test(t, nil) })
	// A small WAL keeps crash recovery fast.
	t.Run("postgres", func(t *testing.T) { test(t, pgtest.NewCluster(t, "max_wal_size = 128MB")) })
}

func TestGuaranteesUnderFaults(t *testing.T) {
	t.Parallel()
	forEachStore(t, func(t *testing.T, cluster *pgtest.Cluster) {
		faults := listFaults(cluster != nil)
		p := scenario{seed: *seedFlag, faultCount: cmp.Or(*faultsFlag, len(faults)), events: *eventsFlag, faults: faults, hasSlowLink: cluster != nil}
		for guarantee, f := range p.run(t, cluster) {
			t.Errorf("violated %d times: %s: %s", f.count, guarantee, f.first)
		}
	})
}

func TestDetectsInjectedBugs(t *testing.T) {
	t.Parallel()
	forEachStore(t, func(t *testing.T, cluster *pgtest.Cluster) {
		for _, c := range []struct {
			bug             bug
			fault, violates string
			bothStores      bool
		}{
			{earlyResponse, randomKill, ackedIsStored, true},
			{noClaimCheck, formatFaultName(beforeTx, suspend), exactLedger, true},
			{noSync, powerFailure, ackedIsStored, false},
			{noKeys, randomKill, storedOnce, false},
			{noOrdering, randomKill, inOrder, false},
			{changedByte, randomKill, sameBytes, false},
			{skippedWork, randomKill, deliveryEnds, false},
			{limitPerNode, randomKill, withinConcurrency, false},
		} {
			if cluster != nil && !c.bothStores {
				continue
			}
			t.Run(string(c.bug), func(t *testing.T) {
				only := slices.DeleteFunc(listFaults(cluster != nil), func(f fault) bool { return f.name != c.fault })
				// A fault may have no effect: a suspended node may have the lock that the other node needs.
				const maxFaults = 32
				for faults := 1; faults <= maxFaults; faults *= 2 {
					p := scenario{seed: *seedFlag, faultCount: faults, events: 600, faults: only, bug: c.bug}
					if f := p.run(t, cluster)[c.violates]; f != nil {
						t.Logf("detected %d times: %s: %s", f.count, c.violates, f.first)
						return
					}
				}
				t.Errorf("%d faults exposed no violation of %q", maxFaults, c.violates)
			})
		}
	})
}
