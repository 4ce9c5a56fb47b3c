package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/sqlite"
)

func TestTokenCommands(t *testing.T) {
	d := newFixture(t)
	secret, rest, _ := strings.Cut(d.runCommand(0, "", "tokens create worker --role consumer --destination billing"), "\n")
	if !strings.HasPrefix(secret, "hookwell_") || rest != "" {
		t.Fatalf("stdout is %q and %q", secret, rest)
	}
	for flags, expected := range map[string]string{
		"a":                              `"role" not set`,
		"a --role root":                  "not a role",
		"a --role consumer":              "needs a destination or a source",
		"a --role viewer --source shop":  "only the role consumer",
		"a --role consumer --source a/b": "cannot be the name of a source",
		"admin.token --role admin":       "reserved",
		"a\x1b --role admin":             `"a\x1b" cannot be a token's name`,
	} {
		d.runCommand(2, "", "tokens create "+flags, expected)
	}
	d.runCommand(1, "", "tokens create worker --role admin", "already named")
	output := d.runCommand(0, "", "tokens list", "worker consumer billing") + d.runCommand(0, "", "tokens list --json", `"name":"worker"`) +
		d.runCommand(0, "", "audit list", "create_token token=worker role=consumer destination=billing")
	if strings.Contains(output, secret) || bytes.Contains(inboxtest.Must(os.ReadFile("hookwell.db")), []byte(secret)) {
		t.Error("the secret is stored")
	}
	d.runCommand(0, "", "tokens revoke worker", "Revoked worker")
	d.runCommand(1, "", "tokens revoke worker", "no token has that name")
	d.runCommand(0, "", "tokens list", "no tokens")
}

func TestCommandsAreAudited(t *testing.T) {
	t.Setenv("USER", "someone-else")
	d := newFixture(t)
	for _, command := range []string{
		"events list", "status", "events show evt_dead", "events list --search evt_done", "events replay evt_dead --yes",
		"events discard --state dead --yes", "destinations pause billing", "events export events.jsonl", "backup copy.db",
	} {
		d.runCommand(0, "", command)
	}
	var actions []string
	for line := range strings.Lines(d.runCommand(0, "", "audit list --json")) {
		var r ops.AuditRecord
		inboxtest.RequireNoError(t, json.Unmarshal([]byte(line), &r))
		if r.At.IsZero() || r.Actor != getLocalActor().Name || r.Actor == "someone-else" || !strings.HasPrefix(r.Address, "cli@") || strings.Contains(line, "evt_") {
			t.Errorf("a record is %s", line)
		}
		actions = slices.Insert(actions, 0, string(r.Action))
	}
	if got := strings.Join(actions, " "); got != "import read_body search_bodies replay discard pause export backup" {
		t.Errorf("the actions are %s", got)
	}
	for flags, expected := range map[string]int{"--limit 2": 2, "--action pause": 1, "--actor other": 0, "--since 1h": 8} {
		if got := strings.Count(d.runCommand(0, "", "audit list --json "+flags), "\n"); got != expected {
			t.Errorf("%s lists %d records, expected %d", flags, got, expected)
		}
	}
	if files := inboxtest.Must(filepath.Glob("hookwell.db*")); len(files) != 1 {
		t.Errorf("the commands left %v", files)
	}
}

func TestReadsLeaveBackupAndReadOnlyCopyUnchanged(t *testing.T) {
	d := newFixture(t)
	d.runCommand(0, "", "backup backup.db")
	inboxtest.RequireNoError(t, os.WriteFile("protected.db", inboxtest.Must(os.ReadFile("hookwell.db")), 0o400))
	for file, reason := range map[string]string{"backup.db": "is a backup", "protected.db": "is read-only"} {
		before := inboxtest.Must(os.ReadFile(file))
		for _, command := range []string{"events show evt_dead", "events list --search evt_done", "events export -", "backup copy-of-" + file} {
			d.runCommand(0, "", command+" --database "+file, "not in the audit log", reason)
		}
		d.runCommand(0, "", "audit list --database "+file, "backup file=backup.db")
		if files := inboxtest.Must(filepath.Glob(file + "*")); len(files) != 1 || !bytes.Equal(before, inboxtest.Must(os.ReadFile(file))) {
			t.Errorf("%s changed, or has new files: %v", file, files)
		}
	}
}

func TestReadProceedsWhileAnotherWriterHoldsLock(t *testing.T) {
	d := newFixture(t)
	store := inboxtest.Must(sqlite.Open(t.Context(), "hookwell.db"))
	defer store.Close()
	tx := inboxtest.Must(store.DB().BeginTx(t.Context(), nil))
	d.runCommand(0, "", "events show evt_dead", "not in the audit log", "evt_dead")
	inboxtest.RequireNoError(t, tx.Rollback())
	d.runCommand(0, "", "events show evt_dead")
	d.runCommand(0, "", "audit list --limit 2", "read_body", "import")
}
