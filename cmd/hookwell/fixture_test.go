//go:build unix

package main

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/internal/testutil/logtest"
)

// The test binary is the program under test when this variable is set.
const runMainVariable = "HOOKWELL_TEST_AS_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(runMainVariable) != "" {
		main()
	}
	os.Exit(m.Run())
}

// testTimeout bounds each wait. A passing test never reaches it.
const testTimeout = 30 * time.Second

// fixture is a working directory and environment for the program. Its SECRET is valid for the schemes standard, stripe and github.
type fixture struct {
	*testing.T
	dir, secret string
	env         []string
}

func newFixture(t *testing.T) *fixture {
	if testing.Short() {
		t.Skip("it starts real processes")
	}
	t.Parallel()
	secret := hookwelltest.Secret(t, "standard")
	return &fixture{T: t, dir: t.TempDir(), secret: secret, env: []string{runMainVariable + "=1", "PATH=" + os.Getenv("PATH"), "SECRET=" + secret}}
}

func (f *fixture) requireNoError(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) resolvePath(name string) string { return filepath.Join(f.dir, name) }

func (f *fixture) writeFile(name, text string) {
	f.Helper()
	f.requireNoError(os.WriteFile(f.resolvePath(name), []byte(text), 0o700))
}

func (f *fixture) readFile(name string) string {
	data, _ := os.ReadFile(f.resolvePath(name)) // A missing file reads as empty.
	return string(data)
}

// writeConfig writes hookwell.yaml, with a free port.
func (f *fixture) writeConfig(text string) {
	f.writeFile("hookwell.yaml", "listen: 127.0.0.1:0\n"+text)
}

func (f *fixture) newCommand(args ...string) *exec.Cmd {
	self, err := os.Executable()
	f.requireNoError(err)
	cmd := exec.CommandContext(f.Context(), self, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = f.dir, f.env, time.Second
	return cmd
}

// runCommand runs a command, checks its exit status, and returns its combined output.
func (f *fixture) runCommand(status int, args ...string) string {
	f.Helper()
	cmd := f.newCommand(args...)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status {
		f.Fatalf("%v: %v, expected exit status %d:\n%s", args, err, status, out)
	}
	return string(out)
}

func (f *fixture) assertContains(text string, parts ...string) {
	f.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			f.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func (f *fixture) waitUntil(description string, condition func() bool) {
	f.Helper()
	for deadline := time.Now().Add(testTimeout); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			f.Fatal("timed out waiting for " + description)
		}
	}
}

// newSigner returns a source that signs with the given secret, or the fixture's.
func (f *fixture) newSigner(scheme string, secret ...string) *hookwell.Source {
	return hookwelltest.NewSource(f, hookwell.SourceConfig{Scheme: scheme, Secrets: append(secret, f.secret)[:1]})
}

// process is a running `hookwell serve`.
type process struct {
	*fixture
	cmd    *exec.Cmd
	url    string
	output logtest.Buffer
}

func (p *process) readOutput() string { return p.output.String() }

func (f *fixture) startServer(args ...string) *process {
	f.Helper()
	p := &process{fixture: f, cmd: f.newCommand(append([]string{"serve"}, args...)...)}
	p.cmd.Stdout, p.cmd.Stderr = &p.output, &p.output
	f.requireNoError(p.cmd.Start())
	f.Cleanup(func() {
		if _ = p.cmd.Wait(); f.Failed() { // The end of the test has killed it.
			f.Log(p.readOutput())
		}
	})
	p.url = "http://" + p.waitForOutput(`(?:listening"?[ ,]"?address"?[=:]"?|Webhooks +http://)(127\.0\.0\.1:\d+|)`)
	return p
}

// waitForOutput waits for the output to match, and returns the last group of the match.
func (p *process) waitForOutput(pattern string) string {
	p.Helper()
	var match []string
	p.waitUntil(pattern, func() bool {
		match = regexp.MustCompile(pattern).FindStringSubmatch(p.readOutput())
		return match != nil
	})
	return match[len(match)-1]
}

// reloadConfig sends SIGHUP, and returns the output that it causes.
func (p *process) reloadConfig() string {
	p.Helper()
	before := len(p.readOutput())
	p.requireNoError(p.cmd.Process.Signal(syscall.SIGHUP))
	p.waitUntil("the reload", func() bool {
		return regexp.MustCompile(`reloaded|reload failed`).MatchString(p.readOutput()[before:])
	})
	return p.readOutput()[before:]
}

func (p *process) stopServer() {
	p.Helper()
	p.requireNoError(errors.Join(p.cmd.Process.Signal(syscall.SIGTERM), p.cmd.Wait()))
}

var client = &http.Client{Timeout: testTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// sendRequest returns the response's status and body, or 0 and the error.
func sendRequest(c *http.Client, r *http.Request) (int, string) {
	response, err := c.Do(r)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // Callers check the status.
	return response.StatusCode, string(body)
}

func (f *fixture) assertStatus(expected int, r *http.Request) string {
	f.Helper()
	status, body := sendRequest(client, r)
	if status != expected {
		f.Errorf("%s %s: %d %s, expected %d", r.Method, r.URL.Path, status, body, expected)
	}
	return body
}

func (f *fixture) newGetRequest(url string) *http.Request {
	r, err := http.NewRequest(http.MethodGet, url, nil)
	f.requireNoError(err)
	return r
}

// newSignedRequest returns a request to a path. An empty body selects the scheme's sample.
func (p *process) newSignedRequest(signer *hookwell.Source, path, body string) *http.Request {
	var e hookwell.Event
	if body != "" {
		e.Body = []byte(body)
	}
	return hookwelltest.Request(p, signer, p.url+path, e)
}

// startApplication starts a server that verifies forwarded requests and sends them to events.
func (f *fixture) startApplication(source *hookwell.Source) (url string, events <-chan hookwell.Event) {
	got := make(chan hookwell.Event, 1000)
	app := httptest.NewServer(source.Handler(func(_ http.ResponseWriter, _ *http.Request, e hookwell.Event) { got <- e }))
	f.Cleanup(app.Close)
	return app.URL, got
}

func receiveValue[T any](f *fixture, c <-chan T) (value T) {
	f.Helper()
	select {
	case value = <-c:
	case <-time.After(testTimeout):
		f.Fatal("timed out waiting for a value on the channel")
	}
	return value
}

const paySource = "sources:\n  pay: {scheme: stripe, secrets: [env:SECRET]}\n"

func formatDestination(url string) string {
	return "destinations:\n  app:\n    source: pay\n    url: " + url + "\n"
}
