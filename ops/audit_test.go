package ops_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

// listAuditLines follows the pages, and returns the log oldest first.
func (f *manualFixture) listAuditLines() (lines []string) {
	for filter := (ops.AuditFilter{Limit: 3}); ; {
		page := inboxtest.Must(f.ListAudit(f.T.Context(), filter))
		for _, r := range page.Records {
			lines = slices.Insert(lines, 0, strings.TrimSpace(r.Actor+" "+string(r.Action)+" "+r.Target))
		}
		if filter.Cursor = page.Next; page.Next == "" {
			return lines
		}
	}
}

func TestActionsAreAuditedWithoutContent(t *testing.T) {
	for name, newStore := range map[string]func(*testing.T) driver.Store{"sqlite": newMemoryStore, "postgres": newPostgresStore} {
		t.Run(name, func(t *testing.T) {
			f := newManualFixture(t, newStore(t))
			f.receiveInvoices("private")
			ctx := ops.ContextWithActor(t.Context(), ops.Actor{Name: "user\x00\xff"})
			id := inboxtest.Must(f.List(ctx, ops.Filter{}, ops.Paging{})).Events[0].ID
			for range 2 { // The second round is within the window of the first.
				inboxtest.Must(f.Get(ctx, "private"))
				inboxtest.Must(f.List(ctx, ops.Filter{Text: "private"}, ops.Paging{}))
			}
			inboxtest.Must(f.Count(ctx, ops.Filter{Text: "body", Type: "a\nsource=b"}, 0))
			f.Clock.Advance(5 * time.Minute)
			inboxtest.Must(f.Get(ctx, "private"))
			inboxtest.Must(f.Discard(ctx, ops.Filter{}, ops.Action{All: true, DryRun: true}))
			inboxtest.Must(f.Discard(ctx, ops.Filter{IDs: []string{"private"}}, ops.Action{}))
			inboxtest.Must(f.Replay(ctx, ops.Filter{Destination: "billing", State: ops.Discarded}, ops.Action{Limit: 5}))
			inboxtest.RequireNoError(t, errors.Join(f.Pause(ctx, "billing"), f.Resume(ctx, "billing")))
			var exported bytes.Buffer
			inboxtest.Must(f.Export(ctx, &exported, ops.Filter{}, nil))
			inboxtest.Must(f.Import(ctx, &exported, nil))

			expected := []string{
				"read_body id=" + id + " source=shop", "search_bodies text=omitted", `search_bodies type="a\nsource=b" text=omitted`,
				"read_body id=" + id + " source=shop", "discard id=" + id, "replay destination=billing state=discarded limit=5",
				"pause destination=billing", "resume destination=billing", "export all=true", "import",
			}
			for i := range expected {
				expected[i] = "user\uFFFD\uFFFD " + expected[i]
			}
			if got := f.listAuditLines(); !slices.Equal(got, expected) {
				t.Errorf("got\n%s\nexpected\n%s", strings.Join(got, "\n"), strings.Join(expected, "\n"))
			}
		})
	}
}

var errAuditFailed = errors.New("the audit table is unavailable")

type failingAuditStore struct{ driver.Store }

func (failingAuditStore) AppendAuditRecord(context.Context, driver.AuditRecord) error {
	return errAuditFailed
}

func TestActionFailsWithoutItsAuditRecord(t *testing.T) {
	f := newManualFixture(t, newMemoryStore(t))
	f.receiveInvoices("a")
	ctx := t.Context()
	inboxtest.Must(f.CreateToken(ctx, ops.Token{Name: "kept", Role: ops.RoleViewer}))
	getError := func(_ any, err error) error { return err }
	for _, allowsReads := range []bool{false, true} {
		var options []ops.Option
		expectedReadErr, reportCount := errAuditFailed, 0
		if allowsReads {
			options, expectedReadErr = []ops.Option{ops.WithUnauditedReads(func(error) { reportCount++ })}, nil
		}
		o := ops.New(failingAuditStore{f.Store}, options...)
		for i, err := range []error{
			getError(o.Discard(ctx, ops.Filter{}, ops.Action{All: true})), getError(o.Replay(ctx, ops.Filter{}, ops.Action{All: true})), o.Pause(ctx, "billing"),
			getError(o.Import(ctx, strings.NewReader(`{"hookwell_export":1}`+"\n"+`{"end":true}`), nil)),
			getError(o.CreateToken(ctx, ops.Token{Name: "new", Role: ops.RoleAdmin})), o.RevokeToken(ctx, "kept"),
		} {
			if !errors.Is(err, errAuditFailed) {
				t.Errorf("change %d returned %v", i, err)
			}
		}
		for i, err := range []error{getError(o.Get(ctx, "a")), getError(o.Count(ctx, ops.Filter{Text: "a"}, 0)), getError(o.Export(ctx, io.Discard, ops.Filter{}, nil))} {
			if !errors.Is(err, expectedReadErr) || allowsReads && reportCount != 3 {
				t.Errorf("read %d returned %v after %d reports, expected %v", i, err, reportCount, expectedReadErr)
			}
		}
	}
	if tokens := inboxtest.Must(f.ListTokens(ctx)); len(tokens) != 1 || tokens[0].Name != "kept" || f.runAttempt(driver.Done) != "a" {
		t.Errorf("a change took effect; the tokens are %v", tokens)
	}
}

// cancelingStore calls cancel once a pass of retention is complete.
type cancelingStore struct {
	driver.Store
	cancel func()
}

func (s cancelingStore) PruneAuditRecords(ctx context.Context, before time.Time, limit int) (int, error) {
	deletedCount, err := s.Store.PruneAuditRecords(ctx, before, limit)
	if deletedCount < limit {
		s.cancel()
	}
	return deletedCount, err
}

func TestAuditRetentionDeletesOnlyOldRecords(t *testing.T) {
	f := newManualFixture(t, newMemoryStore(t))
	for range 501 {
		inboxtest.RequireNoError(t, f.RecordAudit(t.Context(), ops.AuditPause, ""))
	}
	f.Clock.Advance(2 * time.Hour)
	inboxtest.RequireNoError(t, f.RecordAudit(t.Context(), ops.AuditResume, ""))
	ctx, cancel := context.WithCancel(t.Context())
	o := ops.New(cancelingStore{f.Store, cancel}, ops.WithClock(f.Clock))
	if o.RunAuditRetention(ctx, 0, nil); ctx.Err() != nil {
		t.Fatal("a zero retention deleted records")
	}
	o.RunAuditRetention(ctx, time.Hour, nil)
	if got := f.listAuditLines(); !slices.Equal(got, []string{"application resume"}) {
		t.Errorf("%d records remain", len(got))
	}
}
