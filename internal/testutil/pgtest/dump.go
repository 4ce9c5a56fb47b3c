package pgtest

import (
	"os/exec"
	"testing"
)

// Dump returns the output of pg_dump for the schema of a [URL]. It has bytea values in hex.
func Dump(t testing.TB, rawURL string) []byte {
	t.Helper()
	schema := parseURL(t, rawURL).Query().Get("search_path")
	cmd := exec.CommandContext(t.Context(), findProgram("pg_dump"), "--schema", schema, "--dbname", requireServerURL(t, directVariable))
	cmd.Stderr = t.Output()
	dump, err := cmd.Output()
	if err != nil {
		t.Fatalf("pg_dump: %v", err)
	}
	return dump
}
