//go:build linux

package faults

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/internal/testutil/harness"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
)

var slowFlag = flag.Bool("slow", false, "also run the tests that take a minute or more")

func requireSlowFlag(t *testing.T) {
	if !*slowFlag {
		t.Skip("takes a minute or more: pass -slow")
	}
}

// buildOnce builds the real binary on first use. TestMain removes buildDir.
var (
	buildDir  string
	buildOnce = sync.OnceValues(func() (path string, err error) {
		if buildDir, err = os.MkdirTemp("", "hookwell-binary"); err != nil {
			return "", err
		}
		return harness.BuildBinary(buildDir)
	})
)

// testServer is the real binary with default settings, forwarding to a sink.
type testServer struct {
	*harness.Process
	t          *testing.T
	deployment *harness.Deployment
	sink       *harness.Sink
	config     string
	load       harness.Load
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startServer uses SQLite if database is empty. extraYAML is appended after the source's settings.
func startServer(t *testing.T, database, extraYAML string) *testServer {
	skipIfShort(t)
	binary, err := buildOnce()
	requireNoError(t, err)
	dir := t.TempDir()
	s := &testServer{t: t}
	s.deployment, err = harness.NewDeployment(binary, dir, cmp.Or(database, filepath.Join(dir, "events.db")))
	requireNoError(t, err)
	s.load = harness.Load{Addr: s.deployment.Addr, Secret: s.deployment.Secret, Events: harness.NewEventGenerator(2048, 100), Conns: 16}
	s.sink = harness.NewSink(s.load.Events)
	t.Cleanup(s.sink.Close)
	s.config = extraYAML + harness.FormatDestinations(fmt.Sprintf("url: %q", s.sink.URL+"/app"))
	s.start()
	t.Cleanup(func() { s.Kill() })
	return s
}

func (s *testServer) start() {
	p, err := s.deployment.Serve("all", s.config)
	requireNoError(s.t, err)
	s.Process = p
}

// requireAllDelivered fails the test unless every request was acknowledged and then delivered.
func (s *testServer) requireAllDelivered(sent harness.Result) {
	s.t.Helper()
	if len(sent.Statuses) != 1 || sent.Statuses[http.StatusNoContent] == 0 {
		s.t.Fatal(s.WrapWithLog(fmt.Errorf("expected only 204 responses, got these counts by status (0 is no response): %v", sent.Statuses)))
	}
	requireNoError(s.t, s.WrapWithLog(s.sink.WaitForEvents("/app", sent.Acked, timeout)))
}

func TestKillLosesNoEventOnSQLite(t *testing.T) {
	killUnderLoad(t, startServer(t, "", ""))
}

func TestKillLosesNoEventOnPostgres(t *testing.T) {
	skipIfShort(t)
	killUnderLoad(t, startServer(t, pgtest.URL(t), ""))
}

func killUnderLoad(t *testing.T, s *testServer) {
	s.load.SendsPerEvent = 2
	stop := s.load.Start()
	defer stop()
	// An attempt that a kill interrupts counts toward the concurrency limit until its lease expires.
	_, err := s.sink.WaitForArrivals(500, timeout)
	requireNoError(t, s.WrapWithLog(err))
	for range 3 {
		s.Kill()
		s.start()
		time.Sleep(100 * time.Millisecond)
	}
	sent := stop()
	if sent.Statuses[0] == 0 || len(sent.Acked) < 250 {
		t.Fatalf("the kills interrupted too little traffic: counts by status are %v", sent.Statuses)
	}

	t.Parallel() // Let other tests run while the leases expire.
	requireNoError(t, s.WrapWithLog(s.sink.WaitForEvents("/app", sent.Acked, timeout)))
	t.Logf("%d acknowledged and delivered; %d requests had no response", len(sent.Acked), sent.Statuses[0])
}

func TestReloadsDropNoRequest(t *testing.T) {
	s := startServer(t, "", "")
	s.load.Delay = 5 * time.Millisecond
	stop := s.load.Start()
	defer stop()
	file := filepath.Join(s.deployment.Dir, "hookwell.yaml")
	good, err := os.ReadFile(file)
	requireNoError(t, err)
	for i := range 10 {
		_, err := s.sink.WaitForArrivals(50*(i+1), timeout)
		requireNoError(t, s.WrapWithLog(err))
		requireNoError(t, os.WriteFile(file+".new", [][]byte{[]byte("sources: ["), good}[i%2], 0o600))
		requireNoError(t, os.Rename(file+".new", file))
		requireNoError(t, s.Signal(syscall.SIGHUP))
	}
	s.requireAllDelivered(stop())
}

const largeBodyYAML = "    max_body: 25MiB\n"

func TestForgedLargeBodiesUseBoundedMemory(t *testing.T) {
	s := startServer(t, "", largeBodyYAML)
	s.load.Conns, s.load.Delay = 1, 10*time.Millisecond
	stop := s.load.Start()
	defer stop()

	body, statuses := make([]byte, 24<<20), make([]int, 60)
	var wg sync.WaitGroup
	for i := range statuses {
		wg.Go(func() {
			sender := harness.NewSender(s.deployment.Addr, "wrong secret")
			defer sender.Close()
			statuses[i], _ = sender.Post(body) // A closed connection is also a rejection.
		})
	}
	wg.Wait()
	s.requireAllDelivered(stop())
	used, err := s.ReadUsage()
	requireNoError(t, err)
	t.Logf("peak memory: %.0f MB", used.PeakRSS)
	if used.PeakRSS >= 512 {
		t.Errorf("peak memory is %.0f MB, expected under 512", used.PeakRSS)
	}
	if !slices.Contains(statuses, http.StatusUnauthorized) || slices.Contains(statuses, http.StatusNoContent) {
		t.Errorf("expected at least one 401 and no 204, got %v", statuses)
	}
}

// openStalledUploads opens n connections. Each sends a prefix of a 24 MiB request, from 0 bytes to
// 1 MiB, and then stalls.
func (s *testServer) openStalledUploads(n int) []net.Conn {
	body := make([]byte, 24<<20)
	request := append(harness.NewSender(s.deployment.Addr, "wrong secret").FormatHeader(body), body[:1<<20]...)
	conns := make([]net.Conn, n)
	var wg sync.WaitGroup
	defer wg.Wait()
	for i := range conns {
		conn, err := net.Dial("tcp", s.deployment.Addr)
		requireNoError(s.t, err)
		s.t.Cleanup(func() { conn.Close() })
		conns[i] = conn
		wg.Go(func() {
			// The receiver may stop reading, or close the connection.
			_ = conn.SetWriteDeadline(time.Now().Add(time.Second))
			_, _ = conn.Write(request[:[]int{0, 40, 1000, 200 << 10, len(request)}[i%5]])
		})
	}
	return conns
}

func TestStalledUploadsDoNotBlockIntake(t *testing.T) {
	s := startServer(t, "", largeBodyYAML)
	s.openStalledUploads(500)
	s.load.Limit = 200
	s.requireAllDelivered(s.load.Run(t.Context()))

	// A large event needs some of the memory that the stalled uploads use.
	large := harness.NewSender(s.deployment.Addr, s.deployment.Secret)
	defer large.Close()
	body := append(s.load.Events.AppendBody(nil, s.load.Limit), bytes.Repeat([]byte(" "), 5<<20)...)
	if status, err := large.Post(body); status != http.StatusNoContent {
		t.Errorf("a signed event of 5 MiB got %d: %v", status, err)
	}
}

func TestStalledUploadsTimeOut(t *testing.T) {
	requireSlowFlag(t)
	s := startServer(t, "", largeBodyYAML)
	startedAt := time.Now()
	for i, conn := range s.openStalledUploads(500) {
		requireNoError(t, conn.SetReadDeadline(startedAt.Add(time.Minute)))
		if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("connection %d is still open after a minute", i)
		}
	}
	t.Logf("the last connection was closed after %s", time.Since(startedAt).Round(time.Second))
}
