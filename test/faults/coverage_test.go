//go:build linux

package faults

import (
	"log"
	"os"
	"path/filepath"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// codePath is a behavior of the inbox that depends on the workload or the link. A scenario that
// never causes it does not test it.
type codePath string

const (
	largePayloads     codePath = "claims of large payloads"
	concurrentCommits codePath = "concurrent commits"
	prefetching       codePath = "prefetching"
)

func (n *node) recordCoverageIf(cond bool, p codePath) {
	if !cond {
		return
	}
	if _, isRecorded := n.coveredPaths.LoadOrStore(p, true); !isRecorded {
		if err := os.WriteFile(filepath.Join(n.CoverageDir, string(p)), nil, 0o600); err != nil {
			log.Fatal(err)
		}
	}
}

func (n *node) recordClaimCoverage(response driver.WorkResponse) {
	_, limit := limited.getConcurrencyRange()
	for _, result := range response.ClaimResults {
		for _, claim := range result.Claims {
			n.recordCoverageIf(claim.PayloadSize > largeBodySize, largePayloads)
			n.recordCoverageIf(len(result.Claims) > limit && claim.Lease.Destination == limited.String(), prefetching)
		}
	}
}

func (tc *testCluster) checkCoverage(f violations) {
	expected := []codePath{largePayloads}
	if tc.hasSlowLink {
		expected = append(expected, concurrentCommits, prefetching)
	}
	for _, p := range expected {
		if _, err := os.Stat(filepath.Join(tc.dir, string(p))); err != nil {
			f.add(enoughTraffic, "no node recorded %s: %v", p, err)
		}
	}
}
