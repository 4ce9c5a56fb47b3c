package sqlite_test

import (
	"crypto/rand"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/sqlite"
)

const benchBatchSize = 24

func openBenchStore(b *testing.B) *sqlite.Store {
	s, err := sqlite.Open(b.Context(), filepath.Join(b.TempDir(), "bench.db"))
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { s.Close() })
	return s
}

// appendBatch stores events of about the size of a compressed 2 KiB request.
func appendBatch(b *testing.B, s *sqlite.Store) {
	event := &driver.Event{Source: "payments", Type: "invoice.paid", ProviderID: rand.Text(), Payload: make([]byte, 1300)}
	records := make([]driver.Record, benchBatchSize)
	for i := range records {
		records[i] = driver.Record{
			Keys: make([]driver.Key, 1), Event: event,
			Deliveries: []driver.NewDelivery{{Destination: "billing", State: driver.Ready, Nonce: 1 << 61}},
		}
		rand.Read(records[i].Keys[0].Hash[:])
	}
	if _, err := s.Append(b.Context(), time.Time{}, records); err != nil {
		b.Fatal(err)
	}
}

func BenchmarkAppend(b *testing.B) {
	s := openBenchStore(b)
	for b.Loop() {
		appendBatch(b, s)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*benchBatchSize), "ns/event")
}

func BenchmarkAppendAndWork(b *testing.B) {
	s := openBenchStore(b)
	request := driver.WorkRequest{Token: 1, Lease: time.Minute, ClaimRequests: []driver.ClaimRequest{{
		Destination: "billing", Max: benchBatchSize, ClaimLimit: func(_ *driver.DestinationState, candidates []driver.Claim) int { return len(candidates) },
	}}}
	for b.Loop() {
		appendBatch(b, s)
		got, err := s.Work(b.Context(), request)
		if err != nil || len(got.ClaimResults[0].Claims) != benchBatchSize {
			b.Fatal(got, err)
		}
		request.Results = request.Results[:0]
		for _, c := range got.ClaimResults[0].Claims {
			request.Results = append(request.Results, driver.Result{Lease: c.Lease, State: driver.Done, Attempt: &driver.Attempt{Number: 1, At: time.Now()}})
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*benchBatchSize), "ns/event")
}
