// Package compat tests against databases and exports that released versions wrote. Every later
// version must read them without loss, so the fixtures are never regenerated.
package compat

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/postgres"
	"github.com/go-hookwell/hookwell/sqlite"
)

var release = flag.String("release", "", "write the fixtures of a new format, under this version's name")

// dumpSchema is the placeholder for the schema's name in a dump.
const dumpSchema = "hookwell_released"

var fixtureTime = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

// events are in the order of their arrival. Each one's type is also its destination.
var events = []struct {
	id, destination string
	state           ops.State
	stage           string
}{
	{"done", "ok", ops.Done, ""},
	{"dead", "refusing", ops.Dead, ""},
	{"discarded", "refusing", ops.Discarded, ""},
	{"misrouted", "faulty", ops.Dead, ""},
	{"unrouted", "nowhere", ops.Unrouted, ""},
	{"retrying", "ordered", ops.Pending, "waiting"},
	{"held", "ordered", ops.Pending, "held"},
	{"superseded", "debounced", ops.Superseded, ""},
	{"debouncing", "debounced", ops.Pending, "waiting"},
	{"paused", "paused", ops.Pending, "ready"},
	{"running", "crashed", ops.Pending, "running"},
}

// newBody returns a body that is neither valid UTF-8 nor JSON.
func newBody(id string) []byte { return []byte("{ \"b\":1.0 }\r\n\x00\xff é " + id) }

// fixture is an inbox whose destinations share one handler. Their names are stored in the
// testdata.
type fixture struct {
	*inboxtest.Fixture
}

func newFixture(t *testing.T, store inbox.Store, at time.Time, handle inbox.Handler) fixture {
	clock := hookwelltest.NewClock()
	clock.Set(at)
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Name: "shop", Scheme: "github", Clock: clock})
	destinations := []inbox.Destination{
		{Name: "ok"}, {Name: "refusing"}, {Name: "paused"}, {Name: "crashed"},
		{Name: "faulty", When: func(inbox.Event) (bool, error) { return false, errors.New("no such field") }},
		{Name: "ordered", OrderBy: inbox.InOrder},
		{Name: "debounced", OrderBy: inbox.InOrder, Debounce: time.Minute},
	}
	for i := range destinations {
		d := &destinations[i]
		d.Source, d.Types, d.Handler = "shop", []string{d.Name}, handle
	}
	return fixture{inboxtest.New(t, inbox.Config{
		Store: store, Clock: clock, Sources: []*hookwell.Source{source}, Destinations: destinations,
		Logger: slog.New(slog.DiscardHandler),
	})}
}

func (s fixture) postEvent(id, destination string) {
	s.Send(hookwell.Event{ID: id, Type: destination, Body: newBody(id)})
	s.Clock.Advance(time.Millisecond)
}

func populateStore(t *testing.T, store inbox.Store) {
	ctx := t.Context()
	s := newFixture(t, store, fixtureTime.Add(-40*24*time.Hour), func(_ context.Context, e inbox.Event) error {
		e.Report(418, []byte("key "+e.IdempotencyKey))
		return map[string]error{"refusing": inbox.Permanent(errors.New("refused \xff")), "ordered": errors.New("later")}[e.Type]
	})
	// Retention deletes this event, and keeps its dedupe key.
	s.postEvent("pruned", "ok")
	s.Drain()
	s.Clock.Set(fixtureTime)
	inboxtest.RequireNoError(t, s.Ops.Pause(ctx, "paused"))
	for _, e := range events {
		if e.stage == "running" {
			s.Drain()
		}
		s.postEvent(e.id, e.destination)
	}
	_, err := s.Ops.Discard(ctx, ops.Filter{IDs: []string{"discarded"}}, ops.Action{})
	inboxtest.RequireNoError(t, err)
	_, err = store.Work(ctx, driver.WorkRequest{Now: s.Clock.Now(), Token: 1, Lease: time.Minute, ClaimRequests: []driver.ClaimRequest{{
		Destination: "crashed", Max: 1, ClaimLimit: func(_ *driver.DestinationState, candidates []driver.Claim) int { return len(candidates) },
	}}})
	inboxtest.RequireNoError(t, err)
}

func TestWriteFixtures(t *testing.T) {
	if *release == "" {
		t.Skip("runs only with -release VERSION, when a release changes what is stored")
	}
	dir := filepath.Join("testdata", *release)
	inboxtest.RequireNoError(t, os.Mkdir(dir, 0o755))

	file, err := sqlite.Open(t.Context(), filepath.Join(dir, "sqlite.db"))
	inboxtest.RequireNoError(t, err)
	populateStore(t, file)
	inboxtest.RequireNoError(t, file.Close())

	url := pgtest.URL(t)
	server, err := postgres.Open(t.Context(), url)
	inboxtest.RequireNoError(t, err)
	populateStore(t, server)
	inboxtest.RequireNoError(t, server.Close())
	schema := pgtest.QueryValue[string](t, url, `SELECT current_schema()`)
	dump, err := exec.CommandContext(t.Context(), "pg_dump", "--inserts", "--no-owner", "--no-privileges", "--schema", schema,
		os.Getenv("HOOKWELL_TEST_POSTGRES")).Output()
	inboxtest.RequireNoError(t, err)
	// Remove psql meta-commands, which are not SQL.
	dump = regexp.MustCompile(`(?m)^\\.*\n`).ReplaceAll(bytes.ReplaceAll(dump, []byte(schema), []byte(dumpSchema)), nil)
	inboxtest.RequireNoError(t, os.WriteFile(filepath.Join(dir, "postgres.sql"), fmt.Appendln(nil, strings.TrimSpace(string(dump))), 0o644))
}
