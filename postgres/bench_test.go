package postgres_test

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
	"github.com/go-hookwell/hookwell/postgres"
)

// BenchmarkCost reports what one event costs a server with default settings.
func BenchmarkCost(b *testing.B) {
	for _, workload := range []struct {
		name         string
		batch        int
		orderingKeys int64
		work         bool
	}{
		{"store/batch=1", 1, 0, false},
		{"store/batch=32", 32, 0, false},
		{"deliver/batch=1", 1, 0, true},
		{"deliver/batch=32", 32, 0, true},
		{"ordered/batch=32", 32, 10_000, true},
	} {
		b.Run(workload.name, func(b *testing.B) {
			url := pgtest.NewCluster(b).URL()
			store := openStore(b, url)
			defer startMeasurement(b, url)(workload.batch)
			var claims []driver.Claim
			for b.Loop() {
				appendRecords(b, store, newRecords(workload.batch, workload.orderingKeys))
				if workload.work {
					claims = completeAndClaim(b, store, claims, 2*workload.batch)
				}
			}
		})
	}
}

// BenchmarkDrain claims and completes a backlog of b.N batches, in a table with a long history.
func BenchmarkDrain(b *testing.B) {
	const batch = 32
	for _, hasOldTransaction := range []bool{false, true} {
		b.Run(fmt.Sprintf("old_transaction=%t", hasOldTransaction), func(b *testing.B) {
			url := pgtest.NewCluster(b).URL()
			store := openStore(b, url)
			addHistory(b, pgtest.WithParameter(b, url, "search_path", postgres.DefaultSchema), 1_000_000, 100_000)
			for remaining := b.N * batch; remaining > 0; remaining -= 1024 {
				appendRecords(b, store, newRecords(min(remaining, 1024), 0))
			}
			if hasOldTransaction {
				holdSnapshot(b, store)
			}
			defer startMeasurement(b, url)(batch)
			b.ResetTimer()
			var claims []driver.Claim
			for range b.N {
				if claims = completeAndClaim(b, store, claims, batch); len(claims) != batch {
					b.Fatalf("%d claims, expected %d", len(claims), batch)
				}
			}
			b.StopTimer()
		})
	}
}

// holdSnapshot prevents vacuum from removing dead rows until the test ends.
func holdSnapshot(t testing.TB, store *postgres.Store) {
	conn, err := store.Pool().Acquire(t.Context())
	inboxtest.RequireNoError(t, err)
	t.Cleanup(conn.Release)
	_, err = conn.Exec(t.Context(), `BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1`)
	inboxtest.RequireNoError(t, err)
}

// startMeasurement returns a function that reports the server's CPU time and WAL since the call, per event.
func startMeasurement(b *testing.B, url string) func(batch int) {
	wal := func() float64 { return pgtest.QueryValue[float64](b, url, `SELECT pg_current_wal_lsn() - '0/0'`) }
	cpuBefore, walBefore := readServerCPU(b, url), wal()
	return func(batch int) {
		events := float64(b.N * batch)
		b.ReportMetric(float64(b.Elapsed().Microseconds())/events, "µs/event")
		b.ReportMetric(float64((readServerCPU(b, url)-cpuBefore).Microseconds())/events, "server-µs/event")
		b.ReportMetric((wal()-walBefore)/events, "WAL-B/event")
	}
}

// readServerCPU sums the CPU time in /proc of the server's running and exited processes.
func readServerCPU(b *testing.B, url string) (total time.Duration) {
	pids := pgtest.QueryValue[[]string](b, url, `
		SELECT array_agg(pid::text) || split_part(pg_read_file('postmaster.pid'), E'\n', 1) FROM pg_stat_activity`)
	for _, pid := range pids {
		stat, err := os.ReadFile("/proc/" + pid + "/stat")
		if err != nil {
			continue // The process has exited, so its time is included in its parent's.
		}
		_, fields, _ := strings.Cut(string(stat), ") ")
		for _, field := range strings.Fields(fields)[11:15] {
			ticks, err := strconv.Atoi(field)
			inboxtest.RequireNoError(b, err)
			total += time.Duration(ticks) * 10 * time.Millisecond
		}
	}
	return total
}
