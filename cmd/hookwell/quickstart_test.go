//go:build unix

package main

import (
	"net/http"
	"net/http/cookiejar"
	"os"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

func TestQuickStartPrintsWorkingCommands(t *testing.T) {
	f := newFixture(t)
	p := f.startServer("--listen", "127.0.0.1:0")
	if !strings.HasPrefix(p.readOutput(), "No configuration file") {
		t.Errorf("the output does not start with the notice that there is no file")
	}
	if info, err := os.Stat(f.resolvePath("hookwell.secret")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the secret's file: %v, %v", info, err)
	}
	f.assertContains(f.runCommand(0, strings.Fields(p.waitForOutput(`hookwell (send.*)\n`))...), "204")
	p.waitForOutput(`stored .* invoice\.paid .* unrouted`)
	f.assertContains(f.runCommand(0, strings.Fields(p.waitForOutput(`hookwell (events show.*)\n`))...), "invoice.paid", "unrouted")
	jar, err := cookiejar.New(nil)
	f.requireNoError(err)
	if status, page := sendRequest(&http.Client{Jar: jar}, f.newGetRequest(p.waitForOutput(`Dashboard +(\S+)`))); status != http.StatusOK {
		t.Errorf("the dashboard's link gave %d: %s", status, page)
	}
	f.assertStatus(http.StatusUnauthorized, f.newGetRequest(p.waitForOutput(`Dashboard +(http://[^/]+)`)+"/api/events"))
	replay := strings.Fields(p.waitForOutput(`hookwell (events replay.*)\n`))

	secret := strings.TrimSpace(f.readFile("hookwell.secret"))
	p.assertStatus(http.StatusNoContent, hookwelltest.Request(t, f.newSigner("standard", secret), p.url+"/webhooks/default",
		hookwell.Event{Body: []byte(`{"type":"clear\u001b[2J\nforged line"}`)}))
	p.waitForOutput(`stored .*forged line`)
	p.stopServer()
	if strings.Contains(p.readOutput(), secret) || strings.Contains(p.readOutput(), "\x1b") {
		t.Error("it printed the secret, or a sender's control character")
	}

	// The secret is kept, and the events that were only printed can still be run.
	url, forwarded := f.startApplication(f.newSigner("standard", secret))
	p = f.startServer("--listen", "127.0.0.1:0", "--forward", url)
	f.runCommand(0, append(replay, "--yes")...)
	receiveValue(f, forwarded)
	p.waitForOutput(`delivered .* forward, attempt 1`)
}

func TestQuickStartExecWithScheme(t *testing.T) {
	f := newFixture(t)
	f.writeFile("on event.sh", "#!/bin/sh\necho \"$1 $HOOKWELL_TYPE $(cat) ${SECRET:-no secret}\" > ran\n")
	p := f.startServer("--listen", "127.0.0.1:0", "--scheme", "github", "--secret", "env:SECRET", "--exec", `"./on event.sh" 'one word'`)
	f.runCommand(0, append(strings.Fields(p.waitForOutput(`hookwell (send.*)\n`)), "--type", "push", "--data", "$(body)")...)
	p.waitForOutput("delivered")
	f.assertContains(f.readFile("ran"), "one word push $(body) no secret")
}

func TestQuickStartGeneratesSchemeSecrets(t *testing.T) {
	for _, flags := range [][]string{{"--scheme", "discord"}, {"--scheme", "twilio", "--public-url", "https://hooks.example.com/sms?a=1"}} {
		t.Run(flags[1], func(t *testing.T) {
			f := newFixture(t)
			p := f.startServer(append(flags, "--listen", "127.0.0.1:0")...)
			f.runCommand(0, strings.Fields(strings.ReplaceAll(p.waitForOutput(`hookwell (send.*)\n`), "'", ""))...)
			p.waitForOutput(`\d  stored`)
			f.assertContains(f.runCommand(2, "serve", "--listen", "127.0.0.1:0", "--scheme", "sendgrid"), "generated for another scheme")
		})
	}
}

func TestQuickStartRejectsProductionDatabase(t *testing.T) {
	f := newFixture(t)
	f.writeConfig(paySource)
	p := f.startServer()
	p.assertStatus(http.StatusNoContent, p.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", ""))
	p.stopServer()
	f.requireNoError(os.Remove(f.resolvePath("hookwell.yaml")))

	f.assertContains(f.runCommand(2, "serve", "--listen", "127.0.0.1:0"), `contains source "pay"`)
	f.assertContains(f.runCommand(2, "serve", "--listen", "127.0.0.1:0", "--config", "hookwell.yaml"), "hookwell.yaml cannot be read")
	// The address is rejected before it is used, and its port is invalid.
	f.assertContains(f.runCommand(2, "serve", "--listen", ":none", "--database", "new.db"), "loopback only")
	f.requireNoError(os.Symlink("unmounted/hookwell.yaml", f.resolvePath("hookwell.yaml")))
	f.assertContains(f.runCommand(2, "serve", "--listen", "127.0.0.1:0", "--database", "new.db"), "hookwell.yaml cannot be read")
}

func TestSendWarnsAboutUnreadStdin(t *testing.T) {
	f := newFixture(t)
	args := []string{"send", f.startServer("--listen", "127.0.0.1:0").url + "/webhooks/default"}
	piped := f.newCommand(args...)
	piped.Stdin = strings.NewReader("{}")
	out, err := piped.CombinedOutput()
	f.requireNoError(err)
	f.assertContains(string(out), "--body -")
	if out := f.runCommand(0, args...); strings.Contains(out, "--body -") {
		t.Errorf("with no input it printed %s", out)
	}
}
