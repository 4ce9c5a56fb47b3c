//go:build unix

package main

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

func TestFilterDeterminesEventState(t *testing.T) {
	f := newFixture(t)
	app, forwarded := f.startApplication(f.newSigner("stripe"))
	f.writeConfig(paySource + formatDestination(app) + "    when: body.amount > 0\n    order_by: body.customer\n    rate: 1000/s\n")
	p := f.startServer()
	states := map[string]string{
		`{"id":"matching","amount":1,"customer":"c"}`: "done", `{"id":"false","amount":0}`: "unrouted",
		`{"id":"absent"}`: "unrouted", `{"id":"mistyped","amount":"1"}`: "dead", `invalid JSON`: "dead",
	}
	expected := map[string]int{}
	for body, state := range states {
		f.assertStatus(http.StatusNoContent, p.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", body))
		expected[state]++
	}
	if e := receiveValue(f, forwarded); e.ID != "matching" {
		t.Errorf("%s was forwarded", e.ID)
	}
	p.stopServer()
	list := f.runCommand(0, "events", "list", "--json")
	for state, n := range expected {
		if strings.Count(list, `"state":"`+state+`"`) != n {
			t.Errorf("expected %d %s:\n%s", n, state, list)
		}
	}
	f.assertContains(f.runCommand(0, "events", "show", "mistyped"), "no such overload")
}

func TestAppliesForwardOptions(t *testing.T) {
	f := newFixture(t)
	ownSecret := hookwelltest.Secret(t, "standard")
	got := make(chan *http.Request, 1)
	app := httptest.NewTLSServer(f.newSigner("standard", ownSecret).Handler(func(w http.ResponseWriter, r *http.Request, _ hookwell.Event) {
		got <- r
		http.Redirect(w, r, "/done", http.StatusFound)
	}))
	defer app.Close()
	f.writeFile("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: app.Certificate().Raw})))
	f.writeFile("own.secret", ownSecret)
	f.writeFile("token", "Bearer from-a-file\n")
	f.writeConfig("public_url: https://hooks.example.com\n" + paySource + formatDestination(app.URL) +
		"    ca: ca.pem\n    secret: file:own.secret\n    success: [302]\n    headers: {Host: app.example.com, Authorization: file:token}\n")
	p := f.startServer()
	f.assertStatus(http.StatusNoContent, p.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", ""))
	if r := receiveValue(f, got); r.Host != "app.example.com" || r.Header.Get("Authorization") != "Bearer from-a-file" || r.Header.Get("X-Forwarded-Proto") != "https" {
		t.Errorf("host %s, headers %v", r.Host, r.Header)
	}
	p.stopServer()
	f.assertContains(f.runCommand(0, "events", "list", "--json"), `"done"`)
}

// The example's own files run here, with only the debounce changed.
func TestDeployExampleDebouncesPushes(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"hookwell.yaml", "deploy.sh", "push.json"} {
		data, err := os.ReadFile("../../examples/deploy/" + name)
		f.requireNoError(err)
		f.writeFile(name, strings.Replace(string(data), "debounce: 10s", "debounce: 1s", 1))
	}
	f.env = append(f.env, "GITHUB_SECRET="+f.secret)
	f.assertContains(f.runCommand(0, "check", "--event", "push.json", "--type", "push"), "yes")

	// No worker runs during the burst, so a slow machine cannot split it.
	p := f.startServer("--listen", "127.0.0.1:0", "--role", "receive")
	push := func(old, replacement string) {
		// GitHub's default content type is a form.
		body := "payload=" + url.QueryEscape(strings.Replace(f.readFile("push.json"), old, replacement, 1))
		f.assertStatus(http.StatusNoContent, hookwelltest.Request(t, f.newSigner("github"), p.url+"/webhooks/github", hookwell.Event{
			Type: "push", Body: []byte(body), Header: http.Header{"Content-Type": {"application/x-www-form-urlencoded"}},
		}))
	}
	for _, commit := range []string{"1", "2", "3"} {
		push(`"after": "0`, `"after": "`+commit)
	}
	push("refs/heads/main", "refs/heads/topic")

	f.startServer("--listen", "127.0.0.1:0", "--role", "work")
	var list string
	f.waitUntil("the deploy", func() bool {
		list = f.runCommand(0, "events", "list", "--json")
		return !strings.Contains(list, `"pending"`)
	})
	if log := f.readFile("deploys.log"); strings.Count(log, "\n") != 1 || !strings.HasPrefix(log, "production 3") {
		t.Errorf("deployed:\n%s", log)
	}
	if strings.Count(list, `"state":"superseded"`) != 2 || strings.Count(list, `"state":"unrouted"`) != 1 {
		t.Errorf("expected two superseded and one unrouted:\n%s", list)
	}
}

func TestCommandDirectoryAndVariables(t *testing.T) {
	f := newFixture(t)
	f.requireNoError(os.MkdirAll(f.resolvePath("etc/work"), 0o700))
	f.writeFile("etc/run.sh", "#!/bin/sh\necho \"$FIXED|$TOKEN|$NAME|$ABSENT|${SECRET:-}\" > ran\n")
	f.writeFile("etc/token", "from a file")
	f.writeFile("etc/h.yaml", "listen: 127.0.0.1:0\n"+paySource+`destinations:
  job: {source: pay, command: [./run.sh], dir: work, env: {FIXED: 007, TOKEN: file:token}, vars: {NAME: body.name, ABSENT: body.none}}`)
	p := f.startServer("--config", "etc/h.yaml")
	f.assertStatus(http.StatusNoContent, p.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", `{"name":"$(id); 'x'"}`))
	f.waitUntil("the command", func() bool { return f.readFile("etc/work/ran") != "" })
	if got, expected := f.readFile("etc/work/ran"), "007|from a file|$(id); 'x'||\n"; got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func TestCommandInheritsListedVariables(t *testing.T) {
	f := newFixture(t)
	f.env = append(f.env, "REGION=north")
	f.writeFile("run.sh", "#!/bin/sh\necho \"$REGION ${SECRET:-and no secret}\" > ran\n")
	f.writeConfig(paySource + "destinations:\n  run: {source: pay, command: ./run.sh, env: [REGION]}\n")
	f.assertStatus(http.StatusNoContent, f.startServer().newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", ""))
	f.waitUntil("the command", func() bool { return f.readFile("ran") != "" })
	f.assertContains(f.readFile("ran"), "north and no secret")
}

func TestWildcardPathAndMethodAreForwarded(t *testing.T) {
	f := newFixture(t)
	forwarded := make(chan string, 1)
	app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { forwarded <- r.Method + " " + r.RequestURI }))
	defer app.Close()
	f.writeConfig(strings.Replace(paySource, "stripe", "stripe, path: /bank/*, methods: [put]", 1) + formatDestination(app.URL+"/hooks"))
	p := f.startServer()
	f.runCommand(0, "send", "--url", p.url+"/bank/a%2Fb/c")
	if request := receiveValue(f, forwarded); request != "PUT /hooks/a%2Fb/c" {
		t.Errorf("the application received %s", request)
	}
}
