package cli

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"modernc.org/sqlite"
)

const (
	// heapHeadroomBytes is the approximate allocation between two collections of a small heap.
	heapHeadroomBytes = 24 << 20
	// softMemoryLimitBytes is reached only with many concurrent large bodies.
	softMemoryLimitBytes = 384 << 20
	// minHeapBytes is the runtime's minimum heap target, which GOGC also scales.
	minHeapBytes = 4 << 20
)

// tuneProcess applies process-wide settings, which a library must not change.
func tuneProcess() {
	// As durable as fsync, without a journal commit for the file's mtime. Some systems lack it.
	_, _ = sqlite.Fdatasync(true)
	tuneGC()
}

// tuneGC tunes the garbage collector for a live heap of a few megabytes and a high
// allocation rate, unless GOGC or GOMEMLIMIT is set.
func tuneGC() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(softMemoryLimitBytes)
		adjustGCPercent(struct{}{})
	}
}

// adjustGCPercent sets GOGC now and after each collection. A fixed high value would
// also multiply a large live heap.
func adjustGCPercent(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(max(100, 100*heapHeadroomBytes/max(live[0].Value.Uint64(), minHeapBytes))))
	runtime.AddCleanup(new([64]byte), adjustGCPercent, struct{}{})
}
