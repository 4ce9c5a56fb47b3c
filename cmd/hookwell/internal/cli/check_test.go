package cli_test

import (
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell/hookwelltest"
)

const routesConfig = `
sources:
  pay: {scheme: stripe, secrets: [env:SECRET], schema: event.schema.json}
  code: {scheme: github, secrets: [env:SECRET], path: /github}
destinations:
  billing:
    source: pay
    types: [invoice.*]
    when: body.amount > 0
    order_by: body.customer
    url: http://user:MARKER@127.0.0.1:1/MARKER?MARKER
  main:
    source: code
    types: [push]
    when: body.ref == "refs/heads/main"
    url: http://127.0.0.1:1/
`

func setUpRoutes(t *testing.T) {
	enterTempDir(t, "hookwell.yaml", routesConfig, "event.schema.json", `{"required": ["id"]}`)
	t.Setenv("SECRET", hookwelltest.Secret(t, "stripe"))
}

func TestCheckListsRoutesWithoutSideEffects(t *testing.T) {
	setUpRoutes(t)
	o := runCLI(t, "", "check").expectOutput(t, 0, "pay (stripe) at /webhooks/pay", "billing: forward to http://127.0.0.1:1",
		"types invoice.*", "when body.amount > 0", "code (github) at /github")
	if strings.Contains(o.stdout, "MARKER") || strings.Contains(o.stdout, os.Getenv("SECRET")) {
		t.Errorf("the output contains a secret:\n%s", o.stdout)
	}
	if files, _ := os.ReadDir("."); len(files) != 2 {
		t.Errorf("check created files: %v", files)
	}
	t.Setenv("SECRET", "")
	runCLI(t, "", "check").expectOutput(t, 2, "hookwell.yaml:3: sources.pay", "hookwell.yaml:4: sources.code", "SECRET is empty")
}

func TestCheckExplainsEventMatches(t *testing.T) {
	setUpRoutes(t)
	for body, expected := range map[string]string{
		`{"id":"1","type":"invoice.paid","amount":5,"customer":9007199254740993}`: "billing yes the type matches; when is true; the ordering key is 9007199254740993",
		`{"id":"1","type":"invoice.paid","amount":5}`:                             "so it is unordered",
		`{"id":"1","type":"invoice.paid","amount":0}`:                             "billing no when is false No destination matches",
		`{"id":"1","type":"invoice.paid"}`:                                        "absent (no such key: amount)",
		`{"id":"1","type":"invoice.paid","amount":"5"}`:                           "billing dead when: no such overload",
		`{"id":"1","type":"charge.\u001b[2J"}`:                                    "the type does not match invoice.*",
		`{"type":"invoice.paid"}`:                                                 "missing property 'id'",
	} {
		if o := runCLI(t, body, "check", "--event", "-", "--source", "pay").expectOutput(t, 0, expected); strings.Contains(o.stdout, "\x1b") {
			t.Errorf("a control character reached the terminal: %q", o.stdout)
		}
	}
	const push = `{"ref":"refs/heads/main"}`
	runCLI(t, push, "check", "--event", "-").expectOutput(t, 0, "pay would reject it", "set one with --type")
	runCLI(t, push, "check", "--event", "-", "--type", "push").expectOutput(t, 0, "main yes")
	runCLI(t, "\ufeff"+push+"\r\n", "check", "--event", "-", "--type", "push").expectOutput(t, 0, "main yes")
	form := "POST /github HTTP/1.1\nX-GitHub-Event: push\nContent-Type: application/x-www-form-urlencoded\n\npayload="
	runCLI(t, form+url.QueryEscape(push)+"\n", "check", "--event", "-", "--source", "code").expectOutput(t, 0, "main yes")
	runCLI(t, form+"%7Bcut", "check", "--event", "-", "--source", "code").expectOutput(t, 0, "main dead", "x-www-form-urlencoded")
}

func TestServeRejectsQuickStartFlagsWithConfigFile(t *testing.T) {
	setUpRoutes(t)
	runCLI(t, "", "serve", "--listen", "127.0.0.1:0", "--scheme", "github").expectOutput(t, 2, "--scheme is for running without a file")
	if err := os.Rename("hookwell.yaml", "hookwell.yml"); err != nil {
		t.Fatal(err)
	}
	runCLI(t, "", "serve", "--listen", "127.0.0.1:0").expectOutput(t, 2, "--config hookwell.yml")
}

func TestInvalidFlagIsNotAttributedToTheFile(t *testing.T) {
	enterTempDir(t, "hookwell.yaml", `
listen: 127.0.0.1:0
admin: {token: env:SECRET, listen: 127.0.0.1:1}
sources:
  pay: {scheme: stripe, secrets: [env:SECRET]}
`)
	t.Setenv("SECRET", hookwelltest.Secret(t, "stripe"))
	for line, flag := range map[string]string{
		"serve --listen nowhere":           "--listen",
		"serve --listen 127.0.0.1:1":       "--listen",
		"serve --admin-listen nowhere":     "--admin-listen",
		"sign --secret env:UNSET_VARIABLE": "--secret",
		"sign --signature-header a:b":      "--signature-header",
		"sign --option a=b":                "--option a",
		"status --database host=a":         "--database",
		"status --database-schema hooks":   "--database-schema",
		"sign --mode other":                "--mode",
		"sign --option a=env:UNSET_OPTION": "--option a",
		"sign --public-url nowhere":        "--public-url",
	} {
		if o := runCLI(t, "", strings.Fields(line)...).expectOutput(t, 2, "hookwell: "+flag+": "); strings.Contains(o.stderr, "hookwell.yaml") {
			t.Errorf("%s: the error names the file: %s", line, o.stderr)
		}
	}
}

func TestUnknownSourceErrorIsBounded(t *testing.T) {
	var file strings.Builder
	for i := range 5000 {
		fmt.Fprintf(&file, "  shop%d: {scheme: stripe}\n", i)
	}
	enterTempDir(t, "hookwell.yaml", "sources:\n"+file.String())
	runCLI(t, "", "sign", "--source", "shops4999").expectOutput(t, 2, "did you mean shop4999?")
	if o := runCLI(t, "", "sign", "--source", "unrelated").expectOutput(t, 2, "shop0, shop1", "more"); len(o.stderr) > 500 {
		t.Errorf("the error has %d bytes", len(o.stderr))
	}
}
