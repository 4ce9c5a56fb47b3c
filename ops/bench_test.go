package ops_test

import (
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/payload"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/sqlite"
)

// BenchmarkExport writes out delivered events, each with a key, an attempt and 2 KB of JSON.
func BenchmarkExport(b *testing.B) {
	const events = 20_000
	store := inboxtest.Must(sqlite.Open(b.Context(), filepath.Join(b.TempDir(), "hooks.db")))
	defer store.Close()
	start, all := time.Now(), make([]driver.RestoredEvent, events)
	for i := range all {
		id, at := fmt.Sprint("evt_", i), start.Add(time.Duration(i)*time.Millisecond)
		all[i].ID, all[i].Key = driver.EventIDAt(at), new(driver.Key)
		prefix := hookwell.IDPrefix(id)
		copy(all[i].Key.Hash[:], prefix[:])
		all[i].Event = payload.Pack(hookwell.Event{
			Source: "shop", ID: id, Type: "invoice.paid", Method: http.MethodPost, Time: at,
			Header: http.Header{"Content-Type": {"application/json"}, "User-Agent": {"sender/1.0"}, "Signature": {strings.Repeat("5e", 40)}},
			Body:   fmt.Appendf(nil, `{"id":%q,"lines":[%s{}]}`, id, strings.Repeat(`{"amount":4200,"description":"A month of service"},`, 40)),
		}, "")
		all[i].Deliveries = []driver.Delivery{{Destination: "billing", State: driver.Done, Attempts: 1, History: []driver.Attempt{{Number: 1, At: at, Status: 200}}}}
	}
	inboxtest.Must(store.Restore(b.Context(), all))
	for b.Loop() {
		if moved := inboxtest.Must(ops.New(store).Export(b.Context(), io.Discard, ops.Filter{}, nil)); moved.Events != events || moved.Keys != events {
			b.Fatalf("exported %+v", moved)
		}
	}
	b.ReportMetric(float64(events*b.N)/b.Elapsed().Seconds(), "events/s")
}
