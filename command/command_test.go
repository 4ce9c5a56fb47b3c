//go:build unix

package command_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/command"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/handlertest"
)

type vars = map[string]func(inbox.Event) (string, error)

func buildShellArgs(script string) []string { return []string{"sh", "-c", script} }

func newDestination(t *testing.T, d inbox.Destination, c command.Config) inbox.Destination {
	t.Helper()
	d.Name = "run"
	d, err := command.New(d, c)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func newFixture(t *testing.T, d inbox.Destination, clock hookwell.Clock) *handlertest.Fixture {
	source := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "stripe"})
	return handlertest.New(t, source, inbox.Config{Clock: clock, Destinations: []inbox.Destination{d}})
}

func runAttempt(t *testing.T, c command.Config, e hookwell.Event) driver.Result {
	t.Helper()
	r := newFixture(t, newDestination(t, inbox.Destination{}, c), hookwelltest.NewClock())
	r.Send(e)
	return r.Result()
}

func writeFile(t *testing.T, dir, name, text string, mode os.FileMode) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(text), mode); err != nil {
		t.Fatal(err)
	}
}

func TestLargeBodyIsWrittenToStdinAndMayBeIgnored(t *testing.T) {
	dir, body := t.TempDir(), bytes.Repeat([]byte("\x00\xff\r\n"), 1<<18)
	writeFile(t, dir, "save", "#!/bin/sh\ncat > body\n", 0o700)
	for _, args := range [][]string{{"./save"}, {"true"}} {
		if r := runAttempt(t, command.Config{Args: args, Dir: dir}, hookwell.Event{Body: body}); r.State != driver.Done {
			t.Errorf("%s: %+v", args, r.Attempt)
		}
	}
	if got, err := os.ReadFile(filepath.Join(dir, "body")); !bytes.Equal(got, body) {
		t.Errorf("the program read %d of %d bytes: %v", len(got), len(body), err)
	}
}

func TestEnvironmentIsAllowlistedAndNotExpanded(t *testing.T) {
	t.Setenv("STRIPE_SECRET", "marker")
	t.Setenv("HOOKWELL_DATABASE", "marker")
	t.Setenv("HOME", "/home/app")
	t.Setenv("LC_ALL", "C")
	r := runAttempt(t, command.Config{
		Args: []string{"env", "ARG=$HOME; *"}, Env: map[string]string{"STAGE": "production"}, Vars: vars{"REF": inbox.Field("ref")},
	}, hookwell.Event{Body: []byte(`{"id":"a\u0000b","type":"$(id)","ref":"main; exit 1"}`)})

	lines := strings.Split(r.Attempt.Output, "\n")
	for _, expected := range []string{
		"PATH=" + os.Getenv("PATH"), "HOME=/home/app", "LC_ALL=C", "STAGE=production", "REF=main; exit 1", "ARG=$HOME; *",
		"HOOKWELL_SOURCE=test", "HOOKWELL_TYPE=$(id)", "HOOKWELL_EVENT_ID=a\uFFFDb", "HOOKWELL_EVENT=" + r.Event.String(),
	} {
		if !slices.Contains(lines, expected) {
			t.Errorf("%s is missing from %q", expected, lines)
		}
	}
	if strings.Contains(r.Attempt.Output, "marker") {
		t.Errorf("the server's environment leaked: %q", lines)
	}
}

func TestEventPathIsPassedWithoutTruncation(t *testing.T) {
	for _, path := range []string{"", "/a%2Fb/$(id)", "/" + strings.Repeat("x", 3000)} {
		d := newDestination(t, inbox.Destination{}, command.Config{
			Args: buildShellArgs(`[ "${HOOKWELL_PATH-unset}" = "$EXPECTED" ]`), Env: map[string]string{"EXPECTED": path},
		})
		if err := d.Handler(t.Context(), inbox.Event{Path: path}); err != nil {
			t.Errorf("path %.20q: %v", path, err)
		}
	}
}

func TestOversizedIDAndTypeDoNotPreventStart(t *testing.T) {
	huge := strings.Repeat("x", 200<<10)
	if r := runAttempt(t, command.Config{Args: []string{"true"}}, hookwell.Event{ID: huge, Type: huge}); r.State != driver.Done {
		t.Errorf("%+v", r.Attempt)
	}
}

func TestInvalidVariableMarksTheDeliveryDead(t *testing.T) {
	for _, read := range []func(inbox.Event) (string, error){
		func(inbox.Event) (string, error) { return "", errors.New("no such field") },
		func(inbox.Event) (string, error) { return "a\x00b", nil },
		func(inbox.Event) (string, error) { return strings.Repeat("x", 200<<10), nil },
	} {
		r := runAttempt(t, command.Config{Args: []string{"true"}, Vars: vars{"REF": read}}, hookwell.Event{})
		if r.State != driver.Dead || !strings.Contains(r.Attempt.Error, "variable REF") {
			t.Errorf("state %d, %+v", r.State, r.Attempt)
		}
	}
}

func TestFailureRecordsExitCodeAndOutputTail(t *testing.T) {
	a := runAttempt(t, command.Config{Args: buildShellArgs(`echo first; head -c 300000 /dev/zero; echo out; echo last >&2; exit 3`)}, hookwell.Event{}).Attempt
	if a.Status != 3 || a.Error != "sh: exit status 3" || !strings.HasPrefix(a.Output, "...") || !strings.HasSuffix(a.Output, "out\nlast\n") {
		t.Errorf("status %d, error %q, output %q", a.Status, a.Error, strings.ReplaceAll(a.Output, "\x00", ""))
	}
}

func TestStartErrorNamesTheCause(t *testing.T) {
	for script, expected := range map[string]string{
		"echo hello\n":            "must start with a #! line",
		"\uFEFF#!/bin/sh\ntrue\n": "byte order mark",
		"#!/no/such/shell\n":      "interpreter",
		"#!/bin/sh\r\ntrue\r\n":   "CRLF",
	} {
		dir := t.TempDir()
		writeFile(t, dir, "script", script, 0o700)
		if r := runAttempt(t, command.Config{Args: []string{"./script"}, Dir: dir}, hookwell.Event{}); r.State != driver.Waiting || !strings.Contains(r.Attempt.Error, expected) {
			t.Errorf("%q: state %d, error %q", script, r.State, r.Attempt.Error)
		}
	}
}

func TestNewRejectsInvalidConfig(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "plain.sh", "#!/bin/sh\n", 0o600)
	validArgs := []string{"true"}
	for expected, c := range map[string]command.Config{
		"is empty":                  {},
		"does not exist":            {Args: []string{"./absent"}, Dir: dir},
		"chmod +x":                  {Args: []string{"./plain.sh"}, Dir: dir},
		"write ./plain.sh":          {Args: []string{"plain.sh"}, Dir: dir},
		"cannot be run":             {Args: []string{dir}},
		"each argument":             {Args: []string{"echo hello"}},
		"working directory":         {Args: validArgs, Dir: filepath.Join(dir, "absent")},
		"not a valid variable name": {Args: validArgs, Env: map[string]string{"A=B": ""}},
		"is reserved":               {Args: validArgs, Vars: vars{"HOOKWELL_EVENT": inbox.Field("id")}},
		"either":                    {Args: validArgs, Env: map[string]string{"A": ""}, Vars: vars{"A": inbox.Field("id")}},
	} {
		if _, err := command.New(inbox.Destination{}, c); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected an error with %q", err, expected)
		}
	}
}

func TestRetryOfAnOldEventRunsBeforeANewerOne(t *testing.T) {
	clock := hookwelltest.NewClock()
	r := newFixture(t, newDestination(t, inbox.Destination{}, command.Config{Args: buildShellArgs(`printf %s $HOOKWELL_EVENT_ID; [ $HOOKWELL_EVENT_ID = new ]`)}), clock)
	r.Send(hookwell.Event{ID: "old"})
	r.Send(hookwell.Event{ID: "new"})
	var ran []string
	for _, seconds := range []time.Duration{0, 8, 3, 17, 5} {
		clock.Advance(seconds * time.Second)
		for _, result := range r.Results() {
			ran = append(ran, result.Attempt.Output)
		}
		ran = append(ran, "|")
	}
	if got, expected := strings.Join(ran, " "), "old | | old | | old new |"; got != expected {
		t.Errorf("ran %q, expected %q", got, expected)
	}
}

func TestExplicitSettingsOverrideDefaults(t *testing.T) {
	c := command.Config{Args: []string{"true"}}
	if d := newDestination(t, inbox.Destination{}, c); d.Timeout != 15*time.Minute || d.Concurrency != 1 {
		t.Errorf("defaults: %+v", d)
	}
	d := newDestination(t, inbox.Destination{Concurrency: 4, Timeout: time.Hour, Retry: inbox.Retry{Max: time.Second}}, c)
	if d.OrderBy != nil || d.Concurrency != 4 || d.Timeout != time.Hour || d.Retry != (inbox.Retry{Attempts: 3, Initial: time.Second, Max: time.Second}) {
		t.Errorf("explicit settings: %+v", d)
	}
}
