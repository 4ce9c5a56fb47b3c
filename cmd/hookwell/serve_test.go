//go:build unix

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/sqlite"
)

func TestRoutesPathsWithoutRedirects(t *testing.T) {
	f := newFixture(t)
	f.writeConfig(paySource + "  code: {scheme: github, secrets: env:SECRET, path: /hooks/code/}\n")
	p := f.startServer()
	for _, path := range []string{"/webhooks/pay", "/webhooks/pay/", "//webhooks/pay", "/webhooks//pay?a=1", "/x/../webhooks/pay", "/webhooks/p%61y"} {
		p.assertStatus(http.StatusNoContent, p.newSignedRequest(f.newSigner("stripe"), path, ""))
	}
	p.assertStatus(http.StatusNoContent, p.newSignedRequest(f.newSigner("github"), "/hooks/code", ""))
	for _, path := range []string{"/", "/webhooks", "/webhooks/code", "/pay", "/webhooks/pay/more", "/metrics", "/api/events"} {
		p.assertStatus(http.StatusNotFound, p.newSignedRequest(f.newSigner("stripe"), path, ""))
	}
	p.assertStatus(http.StatusMethodNotAllowed, f.newGetRequest(p.url+"/webhooks/pay"))
	p.assertStatus(http.StatusOK, f.newGetRequest(p.url+"/healthz"))
	p.assertStatus(http.StatusOK, f.newGetRequest(p.url+"/readyz"))
	if body := p.assertStatus(http.StatusUnauthorized, p.newSignedRequest(f.newSigner("github"), "/webhooks/pay", "")); body != `{"error":"webhook_signature_invalid"}` {
		t.Errorf("the 401 body is %s", body)
	}
	p.stopServer()
	if stored := strings.Count(f.runCommand(0, "events", "list", "--json"), "\n"); stored != 7 {
		t.Errorf("%d events are stored, expected 7", stored)
	}
	if lines := strings.Count(p.readOutput(), "\n"); lines > 5 {
		t.Errorf("%d lines were logged, as if for each event", lines)
	}
}

func TestValidatesSchemaAfterSignature(t *testing.T) {
	f := newFixture(t)
	f.writeFile("event.json", `{"type":"object","required":["id"],"properties":{"n":{"$ref":"n.json"}}}`)
	f.writeFile("n.json", `{"maximum":9007199254740992}`)
	f.writeConfig("sources:\n  pay: {scheme: stripe, secrets: env:SECRET, schema: event.json, max_body: 1KiB}\n")
	p := f.startServer()
	for body, status := range map[string]int{
		`{"id":"a","n":9007199254740992}`: 204, `{"id":"b","n":9007199254740993}`: 422, `{}`: 422, `text`: 400, strings.Repeat(" ", 1025): 413,
	} {
		p.assertStatus(status, p.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", body))
	}
	p.assertStatus(http.StatusUnauthorized, p.newSignedRequest(f.newSigner("github"), "/webhooks/pay", "text"))
}

func TestRolesShareDatabase(t *testing.T) {
	f := newFixture(t)
	url, forwarded := f.startApplication(f.newSigner("stripe"))
	f.writeConfig(paySource + formatDestination(url))
	receiver := f.startServer("--role", "receive")
	const body = "{ \"id\":\"evt_1\" }\r\n"
	f.assertStatus(http.StatusNoContent, receiver.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", body))
	f.assertContains(f.runCommand(0, "events", "list", "--json"), `"pending"`)
	usedAddress := strings.TrimPrefix(receiver.url, "http://")
	f.assertContains(f.runCommand(1, "serve", "--listen", usedAddress), "is in use")

	worker := f.startServer("--role", "work")
	if e := receiveValue(f, forwarded); string(e.Body) != body {
		t.Errorf("forwarded %q", e.Body)
	}
	f.assertStatus(http.StatusOK, f.newGetRequest(worker.url+"/readyz"))
	f.assertStatus(http.StatusNotFound, worker.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", ""))
	worker.stopServer()

	f.startServer("--role", "work", "--listen", usedAddress).waitForOutput("runs without it")
	f.assertStatus(http.StatusNoContent, receiver.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", ""))
	receiveValue(f, forwarded)
}

func TestRespondsBeforeDelivery(t *testing.T) {
	f := newFixture(t)
	attemptStarted := make(chan struct{}, 100)
	app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		attemptStarted <- struct{}{}
		<-r.Context().Done()
	}))
	t.Cleanup(app.Close)
	f.writeConfig("stop_timeout: 50ms\n" + paySource + formatDestination(app.URL) + "    timeout: 1h\n    concurrency: 1\n    retry: {attempts: 1}\n")
	p := f.startServer()
	for range 50 {
		f.assertStatus(http.StatusNoContent, p.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", ""))
	}
	receiveValue(f, attemptStarted)
	p.stopServer()
	if pending := strings.Count(f.runCommand(0, "events", "list", "--state", "pending", "--limit", "0", "--json"), "\n"); pending != 50 {
		t.Errorf("%d events are pending after a stop, expected all 50", pending)
	}
}

// lockDatabase takes SQLite's write lock, as another process might.
func (f *fixture) lockDatabase() (unlock func()) {
	store, err := sqlite.Open(f.Context(), f.resolvePath("hookwell.db"))
	f.requireNoError(err)
	tx, err := store.DB().BeginTx(context.Background(), nil)
	f.requireNoError(err)
	_, err = tx.Exec("CREATE TABLE held (n)")
	f.requireNoError(err)
	return func() {
		_ = tx.Rollback()
		_ = store.Close()
	}
}

func TestWaitsForDatabaseLockUntilTimeout(t *testing.T) {
	f := newFixture(t)
	f.writeConfig(paySource)
	p := f.startServer()
	time.AfterFunc(500*time.Millisecond, f.lockDatabase())
	f.assertStatus(http.StatusNoContent, p.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", ""))

	unlock := f.lockDatabase()
	ready := make(chan int)
	go func() { status, _ := sendRequest(client, f.newGetRequest(p.url+"/readyz")); ready <- status }()
	f.assertStatus(http.StatusServiceUnavailable, p.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", ""))
	if status := receiveValue(f, ready); status != http.StatusServiceUnavailable {
		t.Errorf("/readyz returned %d while no write was possible", status)
	}
	f.assertStatus(http.StatusOK, f.newGetRequest(p.url+"/healthz"))
	unlock()
	f.waitUntil("readiness", func() bool {
		status, _ := sendRequest(client, f.newGetRequest(p.url+"/readyz"))
		return status == http.StatusOK
	})
}

func TestStopFinishesRequestsInFlight(t *testing.T) {
	f := newFixture(t)
	f.writeConfig(paySource)
	p := f.startServer()
	const body = `{"id":"evt_in_flight"}`
	r := p.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", body)
	r.Header.Set("Expect", "100-continue")
	r.Header.Set("Content-Length", fmt.Sprint(len(body)))
	head, err := httputil.DumpRequest(r, false)
	f.requireNoError(err)
	conn, err := net.Dial("tcp", r.URL.Host)
	f.requireNoError(err)
	defer conn.Close()
	responses := bufio.NewReader(conn)
	exchange := func(text string, expected int) {
		_, err := io.WriteString(conn, text)
		f.requireNoError(err)
		response, err := http.ReadResponse(responses, r)
		f.requireNoError(err)
		if response.Body.Close(); response.StatusCode != expected {
			t.Fatalf("response: %s, expected %d", response.Status, expected)
		}
	}

	exchange(string(head), http.StatusContinue)
	f.requireNoError(p.cmd.Process.Signal(syscall.SIGTERM))
	f.waitUntil("the port to close", func() bool { status, _ := sendRequest(client, f.newGetRequest(p.url+"/healthz")); return status == 0 })
	exchange(body, http.StatusNoContent)
	f.requireNoError(p.cmd.Wait())
	f.assertContains(f.runCommand(0, "events", "list"), "evt_in_flight")
}

func TestRedactsSecretsInLogsAndStoredErrors(t *testing.T) {
	f := newFixture(t)
	app := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer app.Close()
	f.env = append(f.env, "TOKEN=Bearer MARKER", "TARGET="+strings.Replace(app.URL, "//", "//user:MARKER@", 1)+"/MARKER?key=MARKER")
	f.writeConfig("log: {format: json, level: debug}\n" + paySource + formatDestination("env:TARGET") + "    headers: {X-Token: env:TOKEN}\n    retry: {attempts: 1}\n")
	p := f.startServer("--explain")
	var seen []string
	for body, status := range map[string]int{`{"id":"evt_1"}`: 204, `{"id":"MARKER"}`: 401} {
		r := p.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", body)
		if r.Header.Set("Authorization", "Bearer MARKER"); status == 401 {
			r.Header.Set("Stripe-Signature", fmt.Sprintf("t=%d,v1=%064d", time.Now().Unix(), 0))
		}
		seen = append(seen, f.assertStatus(status, r))
	}
	p.waitForOutput(`"reason":"signature_mismatch".*"hint":"\w`)
	f.waitUntil("the failure", func() bool { return strings.Contains(f.runCommand(0, "events", "list", "--json"), `"dead"`) })
	p.stopServer()

	all := strings.Join(append(seen, p.readOutput(), f.runCommand(0, "events", "show", "evt_1"), f.runCommand(0, "check")), "\n")
	if strings.Contains(all, "MARKER") || strings.Contains(all, f.secret) {
		t.Errorf("the output contains a secret:\n%s", all)
	}
	for line := range strings.Lines(p.readOutput()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("a log line is not JSON: %s", line)
		}
	}
}

func TestSendSignsStoredEventWithGivenSecret(t *testing.T) {
	f := newFixture(t)
	f.writeConfig(paySource + "  code: {scheme: github, secrets: env:SECRET}\n")
	p := f.startServer()
	const body = "{\"n\": 1.0}\x00\xff"
	f.writeFile("body", body)
	f.runCommand(0, "send", "--source", "code", "--id", "d-1", "--type", "release", "--body", "body", "--url", p.url+"/webhooks/code")

	ownSecret := strings.ToUpper(f.secret)
	f.env = append(f.env, "SECRET=", "OWN="+ownSecret)
	url, got := f.startApplication(f.newSigner("github", ownSecret))
	f.runCommand(0, "send", "--event", "d-1", "--secret", "env:OWN", "--url", url)
	if e := receiveValue(f, got); e.ID != "d-1" || e.Type != "release" || string(e.Body) != body {
		t.Errorf("the developer's server got %+v", e)
	}
	f.runCommand(1, "send", "--event", "absent", "--secret", "env:OWN", "--url", url)
}

func TestExportsTracesToOTLPEndpoint(t *testing.T) {
	f := newFixture(t)
	exported := make(chan string, 10)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		exported <- r.URL.Path + " " + string(body)
	}))
	defer collector.Close()
	url, forwarded := f.startApplication(f.newSigner("stripe"))
	f.writeConfig(paySource + formatDestination(url))
	f.env = append(f.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL, "OTEL_SERVICE_NAME=front-door")
	p := f.startServer()
	f.assertStatus(http.StatusNoContent, p.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", ""))
	if receiveValue(f, forwarded).Header.Get("Traceparent") == "" {
		t.Error("the forward carries no trace")
	}
	p.stopServer()
	f.assertContains(receiveValue(f, exported), "/v1/traces", "front-door")

	f.env = append(f.env, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc")
	f.startServer().stopServer() // An unsupported protocol does not fail the start.
}

func TestSecondSignalForcesExitAfterDelay(t *testing.T) {
	f := newFixture(t)
	f.writeFile("run.sh", "#!/bin/sh\necho yes > started\nexec sleep 100\n")
	f.writeConfig("stop_timeout: 1h\n" + paySource + "destinations:\n  run: {source: pay, command: ./run.sh}\n")
	p := f.startServer()
	f.assertStatus(http.StatusNoContent, p.newSignedRequest(f.newSigner("stripe"), "/webhooks/pay", ""))
	f.waitUntil("the command", func() bool { return f.readFile("started") != "" })

	first, exitResult := time.Now(), make(chan error, 1)
	go func() { exitResult <- p.cmd.Wait() }()
	f.waitUntil("the end", func() bool { return p.cmd.Process.Signal(syscall.SIGTERM) != nil })
	elapsed := time.Since(first)
	if err := receiveValue(f, exitResult); err == nil || elapsed < time.Second/2 {
		t.Errorf("it ended after %s with %v", elapsed, err)
	}
}
