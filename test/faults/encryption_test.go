//go:build linux

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/internal/testutil/harness"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/internal/testutil/pgtest"
)

func TestKeyRotationLosesNoEventOnSQLite(t *testing.T) { rotateKeyUnderLoad(t, "") }

func TestKeyRotationLosesNoEventOnPostgres(t *testing.T) {
	skipIfShort(t)
	rotateKeyUnderLoad(t, pgtest.URL(t))
}

// rotateKeyUnderLoad rotates by reloads, and kills both the re-encryption and the server halfway.
// The destination is paused until the old key is gone, so every body passes through the rotation.
func rotateKeyUnderLoad(t *testing.T, database string) {
	t.Parallel()
	const oldEventCount = 6000
	keyDir := t.TempDir()
	formatKeys := func(names ...string) string {
		return fmt.Sprintf(`encryption: {keys: ["file:%s/%s"]}`+"\n", keyDir, strings.Join(names, `", "file:`+keyDir+"/"))
	}
	for _, name := range []string{"old", "new"} {
		requireNoError(t, os.WriteFile(filepath.Join(keyDir, name), []byte(hookwelltest.Secret(t, "standard")), 0o600))
	}
	keys := formatKeys("old")
	s := startServer(t, database, keys)
	runCommand := func(args ...string) string {
		output, err := s.deployment.Command(args...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %v\n%s", args, err, output)
		}
		return string(output)
	}
	// reloadKeys waits for the log to contain one more expectedMessage.
	reloadKeys := func(expectedMessage string, names ...string) {
		countMessages := func() int {
			return strings.Count(string(inboxtest.Must(os.ReadFile(filepath.Join(s.deployment.Dir, "receiver.log")))), expectedMessage)
		}
		file, next, before := filepath.Join(s.deployment.Dir, "hookwell.yaml"), formatKeys(names...), countMessages()
		requireNoError(t, os.WriteFile(file, []byte(strings.Replace(string(inboxtest.Must(os.ReadFile(file))), keys, next, 1)), 0o600))
		s.config, keys = strings.Replace(s.config, keys, next, 1), next
		requireNoError(t, s.Signal(syscall.SIGHUP))
		inboxtest.WaitUntil(t, "the log has "+expectedMessage, func() bool { return countMessages() > before })
	}
	runCommand("destinations", "pause", "app0")
	s.load.Limit = oldEventCount
	backlog := s.load.Run(t.Context())
	inboxtest.RequireEqual(t, "acknowledged events", len(backlog.Acked), oldEventCount)

	db := inboxtest.Must(harness.OpenDatabase(s.deployment.Database))
	defer db.Close()
	const keyPrefix = `substr(payload, 1, 14)`
	// The oldest event is the first to be rewritten.
	const staleEvents = `hookwell_events WHERE ` + keyPrefix + ` <> (SELECT ` + keyPrefix + ` FROM hookwell_events ORDER BY id LIMIT 1)`
	readOldestPrefix := func() (prefix string) {
		requireNoError(t, db.ScanRows(`SELECT `+keyPrefix+` FROM hookwell_events ORDER BY id LIMIT 1`, nil, &prefix))
		return prefix
	}
	oldPrefix := readOldestPrefix()

	s.load.First, s.load.Limit, s.load.Conns, s.load.Delay = backlog.Next, 0, 4, 20*time.Millisecond
	stop := s.load.Start()
	defer stop()
	reloadKeys("reloaded", "old", "new")
	reloadKeys("is missing or wrong", "new")
	reloadKeys("reloaded", "new", "old")

	reencrypt := s.deployment.Command("encryption", "reencrypt")
	requireNoError(t, reencrypt.Start())
	defer reencrypt.Process.Kill() //nolint:errcheck // It has usually exited.
	inboxtest.WaitUntil(t, "the first batch is rewritten", func() bool { return readOldestPrefix() != oldPrefix })
	requireNoError(t, reencrypt.Process.Kill())
	s.Kill()
	_ = reencrypt.Wait() // It reports the signal.
	staleCount := inboxtest.Must(db.CountRows(staleEvents))
	if staleCount == 0 {
		t.Fatal("the re-encryption ended before the kill")
	}
	s.start()

	if output := runCommand("encryption", "reencrypt"); !strings.Contains(output, "can be removed") {
		t.Fatalf("the old key is not removable: %s", output)
	}
	reloadKeys("reloaded", "new")
	sent := stop()
	requireNoError(t, s.Stop())
	s.start()
	runCommand("destinations", "resume", "app0")
	requireNoError(t, s.WrapWithLog(s.sink.WaitForEvents("/app", append(backlog.Acked, sent.Acked...), timeout)))
	for status := range sent.Statuses {
		if status != 0 && status != 204 {
			t.Errorf("expected only 204, and no response during the kill, got these counts by status: %v", sent.Statuses)
		}
	}
	t.Logf("%d events had the old key at the kill; %d were acknowledged during the rotation", staleCount, len(sent.Acked))
}
