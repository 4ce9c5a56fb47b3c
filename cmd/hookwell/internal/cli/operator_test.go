package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/ops"
)

// terminalInjection contains sequences that set a terminal's title, clear it, reverse text and forge a line.
const terminalInjection = "x\x1b]0;title\x07\u009b2J\u202e\r\nforged\tcell\x7f"

// fixture is a directory with a configuration whose secret file is missing, and a database of five events.
type fixture struct{ *testing.T }

func newFixture(t *testing.T) fixture {
	t.Chdir(t.TempDir())
	config := "sources:\n  shop: {scheme: stripe, secrets: [\"file:absent\"]}\ndestinations:\n  billing: {source: shop, url: \"http://127.0.0.1:9/\"}\n"
	if err := os.WriteFile("hookwell.yaml", []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	export := `{"hookwell_export":1}` + "\n"
	for i, e := range [][4]string{
		{"shop", "evt_done", "billing", "done"}, {"shop", "evt_dead", "billing", "dead"}, {"shop", terminalInjection, "billing", "dead"},
		{"shop", "evt_shared", "removed", "ready"}, {"bank", "evt_shared", "@bank", "unrouted"},
	} {
		id, prefix := driver.EventIDAt(time.Now().Add(time.Duration(i-5)*time.Hour)), hookwell.IDPrefix(e[1])
		text, _ := json.Marshal(e[1])
		export += fmt.Sprintf(`{"event":{"id":"%s","source":%q,"event_id":%s,"type":%[3]s,"query":%[3]s,"headers":[["X",%[3]s]],"body":%[3]s,`+
			`"key":{"hash":"%x%020d","event":"%[1]s"},"deliveries":[{"destination":%[6]q,"state":%q,"nonce":"1","attempts":1,`+
			`"history":[{"number":1,"at":"2030-01-01T00:00:00Z","status":502,"error":%[3]s,"output":%[3]s}]}]}}`+"\n", id, e[0], text, prefix, i, e[2], e[3])
	}
	d := fixture{t}
	d.runCommand(0, export+`{"end":true}`, "events import", "Creating a new database", "Imported 5 events.")
	return d
}

// runCommand checks a command's exit status, and that stdout and stderr contain texts in order. It returns stdout.
func (d fixture) runCommand(status int, stdin, command string, texts ...string) string {
	d.Helper()
	var stdout, combined bytes.Buffer
	got := Run(d.Context(), strings.Split(command, " "), strings.NewReader(stdin), io.MultiWriter(&stdout, &combined), &combined)
	if got != status {
		d.Fatalf("%s: exit %d, expected %d:\n%s", command, got, status, &combined)
	}
	rest, found := strings.Join(strings.Fields(combined.String()), " "), false
	for _, text := range texts {
		if _, rest, found = strings.Cut(rest, text); !found {
			d.Fatalf("%s: %q is missing from:\n%s", command, text, &combined)
		}
	}
	return stdout.String()
}

// expectListed checks the event IDs of the events that the flags select.
func (d fixture) expectListed(flags string, expected ...string) {
	d.Helper()
	var got []string
	for line := range strings.Lines(d.runCommand(0, "", "events list --json "+flags)) {
		var e ops.Summary
		if err := json.Unmarshal([]byte(line), &e); err != nil {
			d.Fatal(err)
		}
		got = append(got, e.EventID)
	}
	if fmt.Sprint(got) != fmt.Sprint(expected) {
		d.Fatalf("list %s: got %q, expected %q", flags, got, expected)
	}
}

func TestEventsListFilters(t *testing.T) {
	d := newFixture(t)
	d.expectListed("--limit 0", "evt_shared", "evt_shared", terminalInjection, "evt_dead", "evt_done")
	d.expectListed("--state dead --limit 1", terminalInjection)
	d.expectListed("--type evt_d*", "evt_dead", "evt_done")
	d.expectListed("--since 270m --until 210m", "evt_dead")
	d.expectListed("--search _done --source shop", "evt_done")
	d.expectListed("evt_shared", "evt_shared", "evt_shared")
	d.runCommand(0, "", "events list --json --state done", `{"id":"hw_`, `"source":"shop","event_id":"evt_done","type":"evt_done","state":"done","received_at":"2`)
	d.runCommand(0, "", "events list --limit 1", "STATE", "bank evt_shared unrouted", "--limit 0 lists all")
	d.runCommand(0, "", "events list --source none", "No events match")
	d.runCommand(2, "", "events list --state failed", "use one of")
	d.runCommand(2, "", "events list --since yesterday", "expected a duration")
	d.runCommand(2, "", "events list --limit -1", "--limit")
}

func TestEventsShow(t *testing.T) {
	d := newFixture(t)
	d.runCommand(0, "", "events show evt_dead", "State dead", "Delivery to billing: dead", "Attempt 1", "failed with status 502", "hookwell events replay hw_", "X: evt_dead")
	d.runCommand(1, "", "events show evt_absent", "no event has the ID")
	d.runCommand(1, "", "events show evt_shared --body", "several events")
	d.runCommand(0, "", "events show evt_shared --source bank", "No destination matched")
	if body := d.runCommand(0, "", "events show --body "+terminalInjection); body != terminalInjection {
		t.Errorf("--body printed %q", body)
	}
}

func TestOutputEscapesControlCharacters(t *testing.T) {
	d := newFixture(t)
	for _, command := range []string{"events list", "events list --json", "events show " + terminalInjection, "events show --json " + terminalInjection} {
		out := d.runCommand(0, "", command, "title")
		if strings.Contains(out, "\nforged") || strings.ContainsFunc(out, func(r rune) bool { return r != '\n' && !strconv.IsPrint(r) }) {
			t.Errorf("%q printed %q", command, out)
		}
	}
	if got := escapeText("é\xff\ufffd\U000e0041"); got != "é\\xff\ufffd\\U000e0041" || !utf8.ValidString(got) {
		t.Errorf("escapeText returned %q", got)
	}
}

func TestReplayAndDiscardRequireSelectionAndConfirmation(t *testing.T) {
	d := newFixture(t)
	for _, verb := range []string{"events replay ", "events discard "} {
		d.runCommand(2, "", verb+"--yes", "--all")
		d.runCommand(2, "", verb+"--yes --state dead --source=", "the value is empty")
		d.runCommand(2, "", verb+"--yes --state done --state dead", "only once")
		d.runCommand(2, "", verb+"--state dead", "2 deliveries (billing: 2) of 2 events? [y/N]", "--yes")
		d.runCommand(1, "\n", verb+"--state dead", "nothing was changed")
		d.runCommand(1, "", verb+"--yes evt_dead evt_absent", "no event has the ID")
		d.runCommand(1, "", verb+"--yes evt_dead evt_shared", "several events")
	}
	d.expectListed("--state dead", terminalInjection, "evt_dead")
}

func TestReplayAndDiscardReportCounts(t *testing.T) {
	d := newFixture(t)
	d.runCommand(0, "Y\r\n", "events replay --state dead --limit 1", "Replay 1 delivery (billing: 1) of 1 event?", "Replayed 1 delivery (billing: 1) of 1 event.")
	d.expectListed("--state dead", "evt_dead")
	d.runCommand(0, "", "events discard --yes evt_dead evt_done", "Discarded 1 delivery (billing: 1) of 1 event. 1 event had no delivery to discard.")
	d.runCommand(0, "", "events replay --yes --type evt_d*", "Replayed 0 events. Skipped 2 events", "--include-done")
	d.runCommand(0, "y", "events replay evt_done evt_dead --include-done --json", "including successful deliveries", `{"matched":2,"changed":2,"rerouted":0,"offered":0,"deliveries":{"billing":2}}`)
	d.runCommand(0, "", "events replay --state dead", "No events match.")
}

func TestDestinationFlagSelectsDeliveries(t *testing.T) {
	d, id := newFixture(t), driver.EventIDAt(time.Now()).String()
	d.runCommand(0, `{"hookwell_export":1}
{"paused":"app"}
{"event":{"id":"`+id+`","source":"shop","event_id":"evt_both","body":"","deliveries":[`+
		`{"destination":"analytics","state":"dead","nonce":"1"},{"destination":"app","state":"ready","nonce":"1"}]}}
{"end":true}`, "events import")
	d.expectListed("--state pending", "evt_both", "evt_shared")
	d.expectListed("--state dead --destination analytics", "evt_both")
	d.runCommand(0, "", "events list --destination app", "DESTINATIONS", "evt_both dead: analytics; pending: app")
	d.runCommand(0, "", "events list --destination app --json", `"destinations":{"analytics":"dead","app":"pending"}`)
	d.runCommand(0, "", "events export --destination billing", "Exported 3 events")
	for _, command := range []string{"list", "tail", "export", "replay -y", "discard -y"} {
		d.runCommand(1, "", "events "+command+" --destination analytcs", `no destination is named "analytcs"`, "analytics")
	}

	d.runCommand(0, "", "events show "+id+" --destination app", "Delivery to app: pending, not configured")
	d.runCommand(1, "", "events show "+id+" --destination billing", `no delivery to "billing"`)
	d.runCommand(0, "", "events replay "+id+" --destination billing --dry-run", "Would replay 1 delivery (billing: 1) of 1 event.")
	d.runCommand(0, "", "events discard "+id+" --dry-run", "Would discard 2 deliveries (analytics: 1, app: 1) of 1 event.")
	d.runCommand(0, "y", "events discard --state dead", "Discard 3 deliveries (analytics: 1, billing: 2) of 3 events?", "Discarded 3 deliveries")
	if err := os.Remove("hookwell.yaml"); err != nil {
		t.Fatal(err)
	}
	d.runCommand(0, "", "events show "+id+" --database hookwell.db", "Delivery to analytics: discarded", "Delivery to app: pending, the destination is paused")
}

func TestStatusAndPause(t *testing.T) {
	d := newFixture(t)
	d.runCommand(0, "", "status", "billing active 0 0 - 2", "removed not configured 1 0 2 hours ago", "Source bank is not in the configuration")
	d.runCommand(1, "", "destinations pause biling", "billing, removed")
	d.runCommand(0, "", "destinations pause billing", "Paused billing")
	d.runCommand(0, "", "status --json --exact", `"name":"billing","source":"shop","removed":false,"paused":true`)
	d.runCommand(0, "", "destinations resume billing", "Resumed billing")
	d.runCommand(0, "", "status", "billing active")
}

func TestExportImportAndBackup(t *testing.T) {
	d := newFixture(t)
	export := d.runCommand(0, "", "events export", "Exported 5 events and 5 keys.")
	d.runCommand(0, "", "events export out.jsonl")
	d.runCommand(1, "", "events export out.jsonl", "exists")
	d.runCommand(0, "", "events import out.jsonl --database moved.db", "Imported 5 events and 5 keys.")
	d.runCommand(0, "", "events import out.jsonl --database moved.db", "Imported 0 events", "Skipped 5 events")
	d.runCommand(1, export[:len(export)/2], "events import", "truncated")
	d.runCommand(0, "", "backup copy.db", "Copied")
	d.runCommand(1, "", "backup hookwell.db", "exists")
	for _, copied := range []string{"moved.db", "copy.db"} {
		if got := d.runCommand(0, "", "events export --database "+copied); got != export {
			t.Errorf("%s contains\n%s\nexpected\n%s", copied, got, export)
		}
	}
}

func TestMistypedDatabaseIsNotCreated(t *testing.T) {
	d := newFixture(t)
	for _, command := range []string{
		"events list", "events show a", "events tail", "events replay -y a", "events discard -y a", "events export",
		"events import absent.jsonl", "status", "destinations pause billing", "backup copy.db",
	} {
		d.runCommand(2, "", command+" --database typo.db")
		if _, err := os.Stat("typo.db"); err == nil {
			t.Fatalf("%s created the database", command)
		}
	}
}

// cancelOnWrite simulates an interrupt at its first output.
type cancelOnWrite struct {
	bytes.Buffer
	cancel context.CancelFunc
}

func (w *cancelOnWrite) Write(p []byte) (int, error) {
	w.cancel()
	return w.Buffer.Write(p)
}

func TestTailExitsCleanlyOnInterrupt(t *testing.T) {
	newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	out := &cancelOnWrite{cancel: cancel}
	status := Run(ctx, []string{"events", "tail", "-n", "2", "--source", "shop"}, nil, out, io.Discard)
	if lines := strings.Split(out.String(), "\n"); status != 0 || len(lines) != 3 || !strings.Contains(lines[0], `x\x1b]0;title`) {
		t.Errorf("exit %d:\n%s", status, out)
	}
}

func TestTailInitialEvents(t *testing.T) {
	newFixture(t)
	for flags, expected := range map[string]int{"--state done": 1, "--state dead": 2, "--since 210m": 3, "--since 210m -n 1": 1} {
		ctx, cancel := context.WithCancel(t.Context())
		out := &cancelOnWrite{cancel: cancel}
		if status := Run(ctx, strings.Fields("events tail "+flags), nil, out, io.Discard); status != 0 || strings.Count(out.String(), "\n") != expected {
			t.Errorf("%s: exit %d, expected %d events:\n%s", flags, status, expected, out)
		}
	}
}

func TestReadsConfigFromPipe(t *testing.T) {
	if _, err := os.Stat("/dev/fd"); err != nil {
		t.Skip("/dev/fd is not available")
	}
	d := newFixture(t)
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	fmt.Fprintln(w, "sources: {piped: {scheme: stripe}}")
	_ = w.Close()
	d.runCommand(0, "", fmt.Sprintf("status --database hookwell.db --config /dev/fd/%d", r.Fd()), "piped")
}

func TestParseTimeDefaultsToLocalZone(t *testing.T) {
	now := time.Date(2030, 1, 31, 12, 0, 0, 0, time.FixedZone("west", -5*60*60))
	for text, expected := range map[string]string{
		"2h": "01-31 15:00", "7d": "01-24 17:00", "2030-01-31": "01-31 05:00", "2030-01-31 14:00": "01-31 19:00",
		"2030-01-31 14:00:00": "01-31 19:00", "2030-01-31T14:00:00.5Z": "01-31 14:00",
	} {
		if got, err := parseTime(text, now); err != nil || got.UTC().Format("01-02 15:04") != expected {
			t.Errorf("%s is %v, %v; expected %s UTC", text, got, err, expected)
		}
	}
}
