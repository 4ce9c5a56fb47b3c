package cli_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestMigratePrintUsesSearchPath(t *testing.T) {
	enterTempDir(t)
	for searchPath, schema := range map[string]string{
		`"$user",public`: "hookwell", `Hooks`: "hooks", `"Hooks",public`: "Hooks", `%20hooks%20,public`: "hooks",
	} {
		runCLI(t, "", "migrate", "--print", "--database", "postgres://127.0.0.1:1/db?keepalives_idle=30&search_path="+searchPath).
			expectOutput(t, 0, `CREATE SCHEMA "`+schema+`"`, "lock_timeout")
	}
}

func TestOnlyMigrateUpgradesSchema1(t *testing.T) {
	released, err := os.ReadFile("../../../../test/compat/testdata/0.1.0/sqlite.db")
	if err != nil {
		t.Fatal(err)
	}
	enterTempDir(t, "hookwell.db", string(released))
	runCommand := func(command string, status int, parts ...string) {
		t.Helper()
		runCLI(t, `{"hookwell_export":1}`+"\n"+`{"end":true}`, strings.Fields(command)...).expectOutput(t, status, parts...)
	}
	checkUnchanged := func(expected []byte) {
		t.Helper()
		files, _ := filepath.Glob("hookwell.db*")
		if content, err := os.ReadFile("hookwell.db"); err != nil || !bytes.Equal(content, expected) || len(files) != 1 {
			t.Fatalf("the database changed (%v), or has new files: %v", err, files)
		}
	}
	for _, command := range []string{
		"status", "events list", "events show dead", "events tail", "events replay dead", "events discard dead", "events import", "destinations pause ok",
	} {
		runCommand(command, 1, "schema version 1", "run hookwell migrate")
	}
	runCommand("events export events.jsonl", 0, "Exported 11 events")
	runCommand("backup copy.db", 0)
	checkUnchanged(released)

	runCommand("migrate", 0, "up to date")
	migrated, err := os.ReadFile("hookwell.db")
	if err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{"events list", "status", "tokens list", "audit list"} {
		runCommand(command, 0)
		checkUnchanged(migrated)
	}
	runCommand("events replay dead --yes", 0)
}
