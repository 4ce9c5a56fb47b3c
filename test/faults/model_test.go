//go:build linux

package faults

import (
	"fmt"
	"time"

	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

// This file defines the workload that the senders, the nodes and the checker share.

// lease is short, so that a scenario can have many faults that last longer than a lease.
const lease = 250 * time.Millisecond

// largeBodySize is above the 256 KiB from which the worker loads and budgets each event separately.
const largeBodySize = 300 << 10

var (
	randomPadding       = harness.NewRandomPadding(largeBodySize)
	compressiblePadding = harness.NewCompressiblePadding(3 * largeBodySize)
)

// newEventGenerator returns mostly small events. A few are large when stored, and a few only when
// decompressed. The modulus is prime, so that these reach every kind of destination.
func newEventGenerator() *harness.EventGenerator {
	events := harness.NewEventGenerator(600, 1)
	events.Padding = func(event int) []byte {
		switch event % 149 {
		case 24:
			return randomPadding
		case 96:
			return compressiblePadding
		}
		return nil
	}
	return events
}

type destination int16

const (
	unfiltered destination = iota
	ordered
	ledger
	// limited has a low concurrency and a handler that takes time, so it is usually at its limit.
	limited
	// The remaining destinations are idle most of the time.
	firstSparse

	// sparseCount is several times driver.MaxClaimRequests.
	sparseCount      = 200
	destinationCount = firstSparse + sparseCount
)

func (d destination) String() string {
	if d >= firstSparse {
		return fmt.Sprint("sparse", int(d-firstSparse))
	}
	return [...]string{"unfiltered", "ordered", "ledger", "limited"}[d]
}

// acceptsEvent filters events, so that the slower destinations receive only a fraction.
func (d destination) acceptsEvent(event int) bool {
	switch {
	case d >= firstSparse:
		return isBroadcast(event) && d%5 == 0 || event%8 == 5 && event/8%sparseCount == int(d-firstSparse)
	case d == limited:
		return event%4 == 2
	}
	return event%[...]int{1, 3, 8}[d] == 0
}

// getConcurrencyRange returns the inclusive bounds of the concurrency that a node configures.
func (d destination) getConcurrencyRange() (low, high int) {
	switch d {
	case unfiltered, ordered:
		return 48, 79
	case ledger:
		return 8, 15
	case limited:
		return 3, 3
	}
	return 1, 1
}

// computeOrderingKey assigns a key to two concurrent events, and soon after to two that are sent
// after those were acknowledged. 8 of the 256 keys are in use at a time.
func computeOrderingKey(event int) int { return event/6%8 + 8*(event/960%32) }

func computeAmount(event int) int { return 1 + event%997 }

// A poison event fails permanently, a flaky event fails twice, and a slow event runs longer than
// its first lease.
func isPoison(event int) bool { return event%101 == 50 }
func isFlaky(event int) bool  { return event%23 == 7 }
func isSlow(event int) bool   { return event%503 == 100 }

// A broadcast event goes to a fifth of the sparse destinations, which is more than one call of Work
// can claim for. Two come in a row, so that they compete for each destination's one slot.
func isBroadcast(event int) bool { return event%2002/2 == 500 }
