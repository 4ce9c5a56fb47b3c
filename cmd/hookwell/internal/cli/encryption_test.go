package cli_test

import (
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/sqlite"
)

func TestCommandsThatReadContentNeedTheEncryptionKey(t *testing.T) {
	const sources = "\nsources: {pay: {scheme: standard, secrets: [\"env:NEW_KEY\"]}}\n"
	oldKey := hookwelltest.Secret(t, "standard")
	t.Setenv("NEW_KEY", hookwelltest.Secret(t, "standard"))
	enterTempDir(t, "old.key", "\uFEFF"+oldKey+"\r\n", "short.key", "short",
		"none.yaml", sources,
		"new.yaml", `encryption: {keys: ["env:NEW_KEY"]}`+sources,
		"both.yaml", `encryption: {keys: ["env:NEW_KEY", "file:old.key"]}`+sources,
		"unset.yaml", `encryption: {keys: ["env:UNSET_VARIABLE"]}`+sources,
		"short.yaml", `encryption: {keys: ["file:short.key"]}`+sources,
		"empty.yaml", `encryption: {keys: []}`+sources,
		"null.yaml", `encryption:`+sources)
	store := inboxtest.Must(sqlite.Open(t.Context(), "hookwell.db", sqlite.EncryptionKeys(oldKey)))
	inboxtest.New(t, inbox.Config{Store: store}).Send(hookwell.Event{ID: "evt_1", Body: []byte(`{"card":"4242"}`)})
	inboxtest.RequireNoError(t, store.Close())
	run := func(line string) commandResult { return runCLI(t, "", strings.Fields(line)...) }

	for _, command := range []string{"serve --listen 127.0.0.1:0", "events show evt_1", "events export", "events list --search 4242", "events erase --search 4242 --yes", "encryption reencrypt"} {
		for _, file := range []string{"none.yaml", "new.yaml"} {
			run(command+" -c "+file).expectOutput(t, 1, "is missing or wrong")
		}
		run(command+" -c unset.yaml").expectOutput(t, 2, "encryption.keys[0]", "UNSET_VARIABLE is not set")
	}
	for _, command := range []string{"events list", "migrate", "events discard evt_1 --dry-run"} {
		run(command+" -c unset.yaml").expectOutput(t, 0)
	}
	run("check -c short.yaml").expectOutput(t, 2, "hookwell secret")
	run("check -c empty.yaml").expectOutput(t, 2, "encryption")
	run("check -c null.yaml").expectOutput(t, 2, "encryption")
	// The search must not make NEW_KEY, which encrypts nothing yet, a required key.
	run("events erase --search 4242 --dry-run -c both.yaml").expectOutput(t, 0, "1 event")
	run("events show evt_1 --database hookwell.db --encryption-key file:old.key").expectOutput(t, 0, "4242")
	if result := run("events show evt_1 --encryption-key "+oldKey).expectOutput(t, 2, "--encryption-key"); strings.Contains(result.stderr, oldKey) {
		t.Errorf("the error quotes the key: %s", result.stderr)
	}
	run("encryption forget 0123456789abcdef").expectOutput(t, 2, "--yes")

	run("encryption reencrypt -c both.yaml").expectOutput(t, 0, "Scanned 1 event, and rewrote 1 row", "can be removed")
	run("events show evt_1 -c new.yaml").expectOutput(t, 0, "4242")
}
