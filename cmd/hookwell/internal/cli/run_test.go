package cli_test

import (
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/cli"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

type commandResult struct {
	status         int
	stdout, stderr string
}

func runCLI(t *testing.T, stdin string, args ...string) commandResult {
	var stdout, stderr bytes.Buffer
	status := cli.Run(t.Context(), args, strings.NewReader(stdin), &stdout, &stderr)
	return commandResult{status, stdout.String(), stderr.String()}
}

// expectOutput checks the exit status, and that the output contains each part.
func (o commandResult) expectOutput(t *testing.T, status int, parts ...string) commandResult {
	t.Helper()
	if o.status != status {
		t.Errorf("exit status %d, expected %d:\n%s%s", o.status, status, o.stdout, o.stderr)
	}
	for _, part := range parts {
		if !strings.Contains(strings.Join(strings.Fields(o.stdout+o.stderr), " "), part) {
			t.Errorf("the output lacks %q:\n%s%s", part, o.stdout, o.stderr)
		}
	}
	return o
}

// enterTempDir changes to a new directory. files are pairs of name and content to create there.
func enterTempDir(t *testing.T, files ...string) {
	t.Chdir(t.TempDir())
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(files[i], []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestUsageErrorsExitWithStatus2(t *testing.T) {
	enterTempDir(t)
	t.Setenv("SECRET", hookwelltest.Secret(t, "standard"))
	t.Setenv("ADYEN", hookwelltest.Secret(t, "adyen"))
	for line, expected := range map[string]string{
		"chek":                             "did you mean check?",
		"serve --nope":                     "hookwell serve --help",
		"schemes a b":                      "at most 1",
		"schemes strype":                   "did you mean stripe",
		"completion nushell":               "unknown command",
		"check":                            "no hookwell.yaml",
		"check --config absent.yaml":       "absent.yaml",
		"check --type push":                "--event",
		"sign":                             "--secret env:NAME",
		"sign --secret env:UNSET_VARIABLE": "UNSET_VARIABLE is not set",
		"sign --secret written-out":        "env:NAME",
		"sign --secret env:SECRET --at yesterday":    "whole seconds",
		"sign --secret env:SECRET -H oops":           "Name: value",
		"sign --secret env:SECRET --option oops":     "name=value",
		"sign --source pay":                          "--config",
		"verify --secret env:SECRET":                 "empty",
		"send --secret env:SECRET --url localhost":   "http://",
		"send --event x":                             "--secret",
		"sign --secret env:SECRET --scheme twilio":   "as --url",
		"verify --secret env:SECRET --scheme twilio": "as --url",
		"sign --scheme adyen --secret env:ADYEN":     "cannot sign as adyen: ",
		"sign --scheme sns":                          "--option topic_arn=VALUE",
		"events list --limit -1":                     "--limit takes a non-negative integer",
		"events list --json=maybe":                   "--json takes no value",
		"events tail -n 100000":                      "--last takes a smaller number",
		"events tail --until 1h":                     "unknown flag",
		"migrate --print --database x.db":            "for PostgreSQL",

		"serve --listen 127.0.0.1:0 --config absent.yaml":  "absent.yaml",
		"serve --listen 127.0.0.1:0 --role none":           "all, receive or work",
		"serve --listen 127.0.0.1:0 --scheme strype":       "did you mean stripe",
		"serve --listen 127.0.0.1:0 --scheme twilio":       "as --public-url",
		"serve --listen 127.0.0.1:0 --forward nowhere":     "http://",
		"serve --listen 127.0.0.1:0 --exec a|b":            "no shell",
		"serve --listen 127.0.0.1:0 --log-format xml":      "text or json",
		"serve --listen 127.0.0.1:0 --secret env:UNSET_IT": "not set",
	} {
		t.Run(line, func(t *testing.T) { runCLI(t, "", strings.Fields(line)...).expectOutput(t, 2, expected) })
	}
	if files, _ := os.ReadDir("."); len(files) > 0 {
		t.Errorf("a rejected command created files: %v", files)
	}
}

func TestEveryCommandHasHelpWithExamples(t *testing.T) {
	runCLI(t, "").expectOutput(t, 0, "Examples:", "hookwell serve")
	for _, name := range []string{"serve", "check", "send", "sign", "verify", "schemes", "secret", "migrate"} {
		runCLI(t, "", name, "--help").expectOutput(t, 0, "Examples: hookwell "+name)
	}
	runCLI(t, "", "--version").expectOutput(t, 0, "hookwell ")
	runCLI(t, "", "completion", "bash").expectOutput(t, 0, "__start_hookwell")
	runCLI(t, "", "__complete", "sign", "--scheme", "").expectOutput(t, 0, "stripe", "github")
}

func TestMigratePrintUsesSelectedSchema(t *testing.T) {
	enterTempDir(t)
	runCLI(t, "", "migrate", "--print", "--database-schema", "by_flag").expectOutput(t, 0, "CREATE TABLE", "by_flag")
	runCLI(t, "", "migrate", "--print", "--database", "postgres://127.0.0.1:1/db?search_path=by_url").expectOutput(t, 0, "by_url")
}
