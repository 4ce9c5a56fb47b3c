//go:build linux

// Package harness tests receivers as black boxes, for the benchmarks and the fault suite. It
// generates and sends events, mocks the destination, runs processes and reads their databases. All
// of its traffic stays on loopback.
package harness

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strconv"
)

const (
	bodyStart = `{"id":"`
	idLength  = len("evt_") + 16 + 8
)

// EventGenerator generates the body of Stripe-style event i deterministically. IDs are in random
// order, like real ones, and end in i.
type EventGenerator struct {
	// Padding, if set, returns the content of an extra JSON string in the body of event i, or nil.
	Padding func(i int) []byte

	customers int
	tails     [][]byte
}

// NewEventGenerator returns a generator of bodies of just under size bytes (at least about 200),
// distributed over the given number of customers.
func NewEventGenerator(size, customers int) *EventGenerator {
	e := &EventGenerator{customers: customers}
	random := rand.New(rand.NewPCG(uint64(size), 0))
	for range min(1021, 1+(64<<20)/size) {
		tail := fmt.Appendf(nil, `","id":"in_%016x","amount_due":%d,"lines":[`, random.Uint64(), 1+random.IntN(99999))
		for len(tail) < size-210 {
			tail = fmt.Appendf(tail, `{"id":"il_%016x","amount":%d,"currency":"eur","description":"Seat licence"},`, random.Uint64(), random.IntN(99999))
		}
		e.tails = append(e.tails, append(tail, `{}]}},"type":"invoice.paid"}`...))
	}
	return e
}

func hashIndex(i int) uint64 { return rand.NewPCG(uint64(i), uint64(i)).Uint64() }

// FormatID returns the provider ID of event i.
func FormatID(i int) string { return fmt.Sprintf("evt_%016x%08x", hashIndex(i), i) }

// Customer returns the number in event i's data.object.customer.
func (e *EventGenerator) Customer(i int) int { return int(hashIndex(i) % uint64(e.customers)) }

// AppendBody appends the body of event i to b.
func (e *EventGenerator) AppendBody(b []byte, i int) []byte {
	b = fmt.Appendf(b, `%s%s","object":"event","data":{"object":{"customer":"cus_%d`, bodyStart, FormatID(i), e.Customer(i))
	if e.Padding != nil {
		b = append(append(b, `","padding":"`...), e.Padding(i)...)
	}
	return append(b, e.tails[i%len(e.tails)]...)
}

// NewRandomPadding returns size bytes of deterministic random base64, which has no repetition for a
// compressor to remove.
func NewRandomPadding(size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // It never fails.
	return base64.StdEncoding.AppendEncode(nil, data)[:size]
}

// NewCompressiblePadding returns size identical bytes.
func NewCompressiblePadding(size int) []byte { return bytes.Repeat([]byte{'a'}, size) }

// ParseID is the inverse of FormatID. It returns -1 for an invalid ID.
func ParseID(id string) int {
	if len(id) != idLength {
		return -1
	}
	i, err := strconv.ParseUint(id[idLength-8:], 16, 31)
	if err != nil {
		return -1
	}
	return int(i)
}

// IdentifyBody returns the index of the event whose body equals body, or -1 if there is none. It
// writes to body's spare capacity.
func (e *EventGenerator) IdentifyBody(body []byte) int {
	if len(body) < len(bodyStart)+idLength {
		return -1
	}
	i := ParseID(string(body[len(bodyStart):][:idLength]))
	if i < 0 || !bytes.Equal(body, e.AppendBody(body[len(body):], i)) {
		return -1
	}
	return i
}
