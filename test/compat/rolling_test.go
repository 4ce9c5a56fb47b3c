//go:build unix

package compat

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
	"github.com/go-hookwell/hookwell/postgres"
)

// releaseCommit is version 0.1.0.
const releaseCommit = "f242412"

// buildRelease returns the path of a binary that is built from git history.
func buildRelease(t *testing.T) string {
	archive, err := exec.CommandContext(t.Context(), "git", "-C", "../..", "archive", "--format=zip", releaseCommit).Output()
	if err != nil {
		t.Skipf("git cannot read commit %s (%v): clone the full history, or run git fetch --unshallow", releaseCommit, err)
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	inboxtest.RequireNoError(t, err)
	directory := t.TempDir()
	inboxtest.RequireNoError(t, os.CopyFS(directory, files))
	build := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-ldflags=-s", "-o", "released", "./cmd/hookwell")
	build.Dir = directory
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", releaseCommit, err, output)
	}
	return filepath.Join(directory, "released")
}

// startRelease serves the source shop, and forwards its events to destinationURL.
func startRelease(t *testing.T, binary, databaseURL, secret, destinationURL string) (baseURL string, stop func()) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	inboxtest.RequireNoError(t, err)
	address := listener.Addr().String()
	inboxtest.RequireNoError(t, listener.Close())
	configFile := filepath.Join(t.TempDir(), "hookwell.yaml")
	inboxtest.RequireNoError(t, os.WriteFile(configFile, fmt.Appendf(nil, `
listen: %s
database: env:DATABASE_URL
sources:
  shop: {scheme: github, secrets: ["env:SECRET"]}
destinations:
  app: {source: shop, url: %q}
`, address, destinationURL), 0o600))
	cmd := exec.Command(binary, "serve", "--config", configFile)
	cmd.Env, cmd.Stderr = []string{"DATABASE_URL=" + databaseURL, "SECRET=" + secret}, t.Output()
	inboxtest.RequireNoError(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		inboxtest.RequireNoError(t, cmd.Process.Signal(syscall.SIGTERM))
		inboxtest.RequireNoError(t, cmd.Wait())
	})
	t.Cleanup(stop)
	inboxtest.WaitUntil(t, "0.1.0 is ready", func() bool {
		response, err := http.Get("http://" + address + "/readyz")
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return "http://" + address, stop
}

// deliveryLog counts the deliveries of one instance.
type deliveryLog struct {
	count atomic.Int64
	ids   *sync.Map
}

func (l *deliveryLog) record(id string) {
	l.ids.Store(id, true)
	l.count.Add(1)
}

func (l *deliveryLog) waitForMore(t *testing.T, description string) {
	t.Helper()
	expected := l.count.Load() + 30
	inboxtest.WaitUntil(t, description, func() bool { return l.count.Load() >= expected })
}

// startSenders sends each new event to all the instances at once, until stop is
// called. Any response but a 2xx fails the test.
func startSenders(t *testing.T, source *hookwell.Source, lastID *atomic.Int64, baseURLs ...string) (stop func()) {
	var (
		stopped atomic.Bool
		senders sync.WaitGroup
	)
	send := func(baseURL, id string) {
		response, err := http.DefaultClient.Do(hookwelltest.Request(t, source, baseURL+"/webhooks/shop",
			hookwell.Event{ID: id, Type: "push", Body: []byte(`{"after":"` + id + `"}`)}).WithContext(context.Background()))
		if err != nil || response.Body.Close() != nil || response.StatusCode/100 != 2 {
			t.Errorf("event %s to %s: %v, %v", id, baseURL, response, err)
		}
	}
	for range 3 {
		senders.Go(func() {
			for ; !stopped.Load() && !t.Failed(); time.Sleep(5 * time.Millisecond) {
				id := strconv.FormatInt(lastID.Add(1), 10)
				var copies sync.WaitGroup
				for _, baseURL := range baseURLs {
					copies.Go(func() { send(baseURL, id) })
				}
				copies.Wait()
			}
		})
	}
	stop = func() { stopped.Store(true); senders.Wait() }
	t.Cleanup(stop)
	return stop
}

func TestReleasedInstanceKeepsWorkingThroughMigration(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds and starts a binary")
	}
	pgtest.URL(t) // It skips the test before the build.
	binary := buildRelease(t)
	t.Run("Direct", func(t *testing.T) { runRollingUpgrade(t, binary, pgtest.URL(t)) })
	t.Run("PgBouncer", func(t *testing.T) { runRollingUpgrade(t, binary, pgtest.BouncerURL(t)) })
}

func runRollingUpgrade(t *testing.T, binary, databaseURL string) {
	var (
		lastID       atomic.Int64
		deliveredIDs sync.Map
	)
	byRelease, byCurrent := &deliveryLog{ids: &deliveredIDs}, &deliveryLog{ids: &deliveredIDs}
	directURL, secret := pgtest.DirectURL(t, databaseURL), hookwelltest.Secret(t, "github")
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Name: "shop", Scheme: "github", Secrets: []string{secret}})
	app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		byRelease.record(r.Header.Get("X-GitHub-Delivery"))
	}))
	t.Cleanup(app.Close)
	releaseURL, stopRelease := startRelease(t, binary, databaseURL, secret, app.URL)
	stopSenders := startSenders(t, source, &lastID, releaseURL)
	byRelease.waitForMore(t, "0.1.0 delivers on schema 1")

	store := migrateBehindReader(t, databaseURL, func() { byRelease.waitForMore(t, "0.1.0 delivers while the migration is blocked") })
	byRelease.waitForMore(t, "0.1.0 delivers on the new schema")
	stopSenders()

	testInbox, err := inbox.New(inbox.Config{
		Store: store, Sources: []*hookwell.Source{source}, Logger: slog.New(slog.DiscardHandler),
		Destinations: []inbox.Destination{{Name: "app", Source: "shop", Handler: func(_ context.Context, e inbox.Event) error {
			byCurrent.record(e.ID)
			return nil
		}}},
	})
	inboxtest.RequireNoError(t, err)
	var worker errgroup.Group
	worker.Go(func() error { return testInbox.Run(t.Context()) })
	t.Cleanup(func() { inboxtest.RequireNoError(t, worker.Wait()) })
	current := httptest.NewServer(testInbox)
	t.Cleanup(current.Close)
	for range 2 { // The second round is after a restart of 0.1.0, as in a rollback.
		stopSenders = startSenders(t, source, &lastID, releaseURL, current.URL)
		byCurrent.waitForMore(t, "the new instance delivers")
		byRelease.waitForMore(t, "0.1.0 delivers beside the new instance")
		stopSenders()
		stopRelease()
		releaseURL, stopRelease = startRelease(t, binary, databaseURL, secret, app.URL)
	}

	inboxtest.WaitUntil(t, "every delivery is done", func() bool {
		return pgtest.QueryValue[bool](t, directURL, `SELECT bool_and(state = 7) FROM hookwell_deliveries`)
	})
	if eventCount := pgtest.QueryValue[int64](t, directURL, `SELECT count(*) FROM hookwell_events`); eventCount != lastID.Load() {
		t.Errorf("%d events are stored, expected %d", eventCount, lastID.Load())
	}
	for id := range lastID.Load() {
		if _, delivered := deliveredIDs.Load(strconv.FormatInt(id+1, 10)); !delivered {
			t.Errorf("event %d was acknowledged and never delivered", id+1)
		}
	}
}

// migrateBehindReader opens the store while a transaction has a lock like pg_dump's,
// which it releases once whileBlocked has returned.
func migrateBehindReader(t *testing.T, databaseURL string, whileBlocked func()) (store *postgres.Store) {
	directURL := pgtest.DirectURL(t, databaseURL)
	reader, err := pgx.Connect(t.Context(), directURL)
	inboxtest.RequireNoError(t, err)
	defer reader.Close(t.Context())
	_, err = reader.Exec(t.Context(), `BEGIN; LOCK TABLE hookwell_keys IN ACCESS SHARE MODE`)
	inboxtest.RequireNoError(t, err)
	var migration errgroup.Group
	migration.Go(func() (err error) {
		store, err = postgres.Open(t.Context(), databaseURL)
		return err
	})
	inboxtest.WaitUntil(t, "the migration is blocked", func() bool {
		return pgtest.QueryValue[bool](t, directURL, `SELECT EXISTS (
			SELECT FROM pg_locks WHERE relation = 'hookwell_keys'::regclass AND mode = 'AccessExclusiveLock' AND NOT granted)`)
	})
	whileBlocked()
	inboxtest.RequireNoError(t, reader.Close(t.Context()))
	inboxtest.RequireNoError(t, migration.Wait())
	t.Cleanup(func() { inboxtest.RequireNoError(t, store.Close()) })
	return store
}
