package compat

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

func forEachRelease(t *testing.T, file string, test func(t *testing.T, content []byte)) {
	paths, err := filepath.Glob(filepath.Join("testdata", "*", file))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no fixture is named %s (%v)", file, err)
	}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		inboxtest.RequireNoError(t, err)
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) { test(t, content) })
	}
}

func TestOpensReleasedSQLiteFiles(t *testing.T) {
	forEachRelease(t, "sqlite.db", func(t *testing.T, content []byte) {
		checkFixtureContent(t, openStore(t, restoreSQLite(t, content), sqlstore.ModeMigrate), "running")
	})
}

func TestOpensReleasedPostgresDumps(t *testing.T) {
	forEachRelease(t, "postgres.sql", func(t *testing.T, content []byte) {
		checkFixtureContent(t, openStore(t, restorePostgres(t, content), sqlstore.ModeMigrate), "running")
	})
}

func TestImportsReleasedExports(t *testing.T) {
	forEachRelease(t, "export.jsonl", func(t *testing.T, content []byte) {
		for _, kind := range storeKinds {
			t.Run(kind.name, func(t *testing.T) {
				store := openStore(t, kind.restore(t, nil), sqlstore.ModeCreate)
				_, err := ops.New(store).Import(t.Context(), bytes.NewReader(content), nil)
				inboxtest.RequireNoError(t, err)
				checkFixtureContent(t, store, "ready")
			})
		}
	})
}

// checkFixtureContent checks every event of the fixture. The delivery that was running must be in
// leasedStage, because an import keeps no lease.
func checkFixtureContent(t *testing.T, store inbox.Store, leasedStage string) {
	var (
		mu        sync.Mutex
		delivered []string
		keys      = map[string]string{}
	)
	s := newFixture(t, store, fixtureTime.Add(time.Hour), func(_ context.Context, e inbox.Event) error {
		mu.Lock()
		defer mu.Unlock()
		delivered, keys[e.ID] = append(delivered, e.ID), e.IdempotencyKey
		return nil
	})

	// Each resend is a duplicate, so it does not affect the checks below.
	s.postEvent("pruned", "ok")
	for _, expected := range events {
		if expected.stage == "running" {
			expected.stage = leasedStage
		}
		s.postEvent(expected.id, expected.destination)
		got := s.Event(expected.id)
		if got.State != expected.state || got.Type != expected.destination || !bytes.Equal(got.Body, newBody(expected.id)) ||
			got.Header.Get("X-GitHub-Delivery") != expected.id || got.ReceivedAt.Sub(fixtureTime).Abs() > time.Second ||
			expected.stage != "" && got.Deliveries[0].Stage != expected.stage {
			t.Errorf("expected %+v, got %+v", expected, got)
		}
	}
	if n := len(s.Events()); n != len(events) {
		t.Errorf("%d events are stored, expected %d", n, len(events))
	}
	if a := s.Event("dead").Deliveries[0].Attempts; len(a) != 1 || a[0].Status != 418 || a[0].Error != "refused \xff" {
		t.Errorf("the dead event's attempts are %+v", a)
	}
	if routingError := s.Event("misrouted").Deliveries[0].RoutingError; routingError != "when: no such field" {
		t.Errorf("the routing error is %q", routingError)
	}

	// Pending deliveries resume, and a new event is queued after those with its ordering key.
	s.postEvent("new", "ordered")
	s.Drain()
	ordered := slices.DeleteFunc(slices.Clone(delivered), func(id string) bool { return id == "debouncing" || id == "running" })
	if len(delivered) != 5 || !slices.Equal(ordered, []string{"retrying", "held", "new"}) {
		t.Errorf("delivered %v, expected 5 events, with retrying, held and new in that order", delivered)
	}
	if before := s.Event("retrying").Deliveries[0].Attempts[0].Output; before != "key "+keys["retrying"] {
		t.Errorf("the idempotency %s became %s", before, keys["retrying"])
	}
	inboxtest.RequireNoError(t, s.Ops.Resume(t.Context(), "paused"))
	if s.Drain(); delivered[len(delivered)-1] != "paused" {
		t.Errorf("after Resume, delivered %v, expected paused last", delivered)
	}
}
