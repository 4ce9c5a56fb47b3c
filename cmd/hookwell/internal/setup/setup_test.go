package setup_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/setup"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/urlpath"
)

// oneSource occupies lines 1 to 4, and oneDestination lines 5 to 7.
const (
	oneSource      = "sources:\n  pay:\n    scheme: stripe\n    secrets: [env:SECRET]\n"
	oneDestination = oneSource + "destinations:\n  app:\n    source: pay\n"
	urlDestination = oneDestination + "    url: http://127.0.0.1:1/\n"
	secretMarker   = "MARKER"
)

// writeFiles creates a directory of files, given as names and contents, and returns the path of the first.
func writeFiles(t testing.TB, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		mode := fs.FileMode(0o600)
		if strings.HasSuffix(files[i], ".sh") {
			mode = 0o700
		}
		if err := os.WriteFile(filepath.Join(dir, files[i]), []byte(files[i+1]), mode); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, files[0])
}

func buildFromYAML(t *testing.T, text string, files ...string) (*setup.Setup, error) {
	t.Helper()
	cfg, err := config.Load(writeFiles(t, append([]string{"h.yaml", text}, files...)...))
	if err != nil {
		return nil, err
	}
	return setup.Build(cfg, setup.Runtime{})
}

func mustBuild(t *testing.T, text string, files ...string) *setup.Setup {
	t.Helper()
	built, err := buildFromYAML(t, text, files...)
	if err != nil {
		t.Fatal(err)
	}
	return built
}

func assertErrorContains(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("error = %v, expected it to contain %q", err, part)
		}
	}
	if err != nil && strings.Contains(err.Error(), secretMarker) {
		t.Errorf("the error quotes a secret: %v", err)
	}
}

func TestErrorsIncludeLineAndHint(t *testing.T) {
	t.Setenv("SECRET", hookwelltest.Secret(t, "stripe"))
	t.Setenv("SHORT", secretMarker)
	for _, c := range []struct{ text, expectedLocation, expectedMessage string }{
		{oneSource + "    tolerance: 31m\n", ":5: sources.pay.tolerance", "30m"},
		{urlDestination + "    debounce: 1s\n", ":9: destinations.app.debounce", "order_by: body.id"},
		{"sources:\n  s: {scheme: sns}\n", ":2: sources.s", "add options: {topic_arn: VALUE}"},
		{"sources:\n  s: {scheme: plaid}\n", ":2: sources.s", "add options: {url_token: env:NAME}"},
		{oneDestination + "    command: go\n    env: [A=" + secretMarker + "]\n", ":9: destinations.app.env", "{NAME: value}"},
		{oneDestination + "    command: go\n    env: [UNSET_VARIABLE]\n", ":9: destinations.app.env", "UNSET_VARIABLE is not set"},
		{oneSource + "listn: x\n", ":5: listn", `nearest known key is "listen"`},
		{oneSource + "    secret: env:X\n", ":5: sources.pay.secret", `"secrets"`},
		{urlDestination + "    method: PUT\n", ":9: destinations.app.method", "the known keys here are ca, command"},
		{oneSource + "    method: PUT\n", ":5: sources.pay.method", `"methods"`},
		{oneSource + "    methods: [POST, GET]\n", ":5: sources.pay.methods", "remove GET"},
		{oneSource + "    mode: other\n", ":5: sources.pay.mode", "no modes"},
		{urlDestination + "    concurrency: 10001\n", ":9: destinations.app.concurrency", "got 10001"},
		{urlDestination + "    order_by: body.id\n    debounce: 2s\n    debounce_limit: 1s\n", ":11: destinations.app.debounce_limit", "1s < 2s"},
		{urlDestination + "    retry: {initial: 2s, max: 1s}\n", ":9: destinations.app.retry", "shorter"},
		{oneSource + "    Tolerance: 5m\n", ":5:", `"tolerance"`},
		{urlDestination + "    retry:\n      atempts: 3\n", ":10: destinations.app.retry.atempts", `"attempts"`},
		{urlDestination + "    order-by: body.x\n", ":9:", `"order_by"`},
		{oneSource + "    scheme: github\n", ":5:", "already defined"},
		{oneSource + "\tpath: /x\n", "h.yaml:", "spaces, not tabs"},
		{oneSource + "listen: \"x\n\nlog: {}\n", "h.yaml:8:", "starts on line 5"},
		{oneSource + "---\nlisten: :1\n", ":5:", "second document"},
		{"# nothing\n", "h.yaml:", "empty"},
		{"sources:\n" + strings.Repeat("  a:\n", 10_001), ":1: sources", "more than 10000 keys"},
		{strings.Repeat("#", 4<<20+1), "h.yaml", "larger than 4 MiB"},
		{"- a\n", "h.yaml:", "keys with values"},
		{"listen: :1\n", "sources", "no source is configured"},
		{oneSource + "listen: 8080\n", ":5: listen", "host and a port"},
		{oneSource + "    tolerance: 300\n", ":5:", "with its unit"},
		{oneSource + "    max_body: 1,5MiB\n", ":5:", "such as"},
		{oneSource + "    max_body: 1.000 kB\n", ":5:", "such as"},
		{oneSource + "    dedupe_body: maybe\n", ":5:", "true or false"},
		{oneSource + "    path: pay\n", ":5:", "start with a slash"},
		{oneSource + "    path: /pay/*/x\n", ":5: sources.pay.path", "a final /*"},
		{oneSource + "    path: /pay*\n", ":5: sources.pay.path", "a final /*"},
		{oneSource + "    path: /pay/{id}\n", ":5: sources.pay.path", "no parameters"},
		{oneSource + "    path: /pay/:id\n", ":5: sources.pay.path", "no parameters"},
		{strings.Replace(oneSource, "stripe", "twilio", 1) + "    path: /sms/*\npublic_url: https://example.com\n", ":5: sources.pay.path", "signs the URL"},
		{oneSource + "    path: /healthz/\n", ":5:", "is reserved"},
		{oneSource + "  two: {scheme: stripe, secrets: env:SECRET, path: /webhooks/pay/}\n", ":5:", "already served"},
		{oneSource + "    schema: absent.json\n", ":5:", "cannot be read"},
		{oneSource + "public_url: hooks.example.com\n", ":5:", "https://"},
		{oneSource + "retention: {done: 0s}\n", ":5:", "forever"},
		{oneSource + "log: {format: xml}\n", ":5:", "text or json"},
		{oneSource + "tls: {cert: a.pem}\n", ":5:", "cert and key"},
		{oneSource + "    expect_every: 1h\n", ":5:", "add alerts"},
		{oneSource + "alerts: {unrouted: 5}\n", ":5:", "URL must start with http"},
		{oneSource + "alerts: {url: hooks.example.com/" + secretMarker + "}\n", ":5: alerts", "http"},
		{oneSource + "alerts:\n  url: http://127.0.0.1:1/\n  secret: env:SHORT\n", ":7: alerts.secret", "Standard Webhooks"},
		{oneSource + "admin:\n", ":5:", "requires a token"},
		{oneSource + "admin: {token: env:SHORT}\n", ":5:", "16 characters"},
		{oneSource + "admin: {token: " + secretMarker + "}\n", ":5:", "env:NAME"},
		{oneSource + "admin: {token: env:SECRET, listen: 127.0.0.1:8080}\n", ":5:", "another port"},
		{oneSource + "database: mysql://u:" + secretMarker + "@h/d\n", ":5:", "postgres://"},
		{oneSource + "database: host=h password=" + secretMarker + "\n", ":5:", "postgres://"},
		{oneSource + "database: ${DATABASE_URL}\n", ":5:", "env:NAME"},
		{oneSource + "database: postgres://u:" + secretMarker + "@h:port/d\n", ":5:", "not valid"},
		{oneSource + "database_schema: hooks\n", ":5:", "only PostgreSQL"},
		{strings.Replace(oneSource, "stripe", "strype", 1), ":3:", "did you mean stripe"},
		{strings.Replace(oneSource, "env:SECRET", secretMarker, 1), ":4: sources.pay.secrets[0]", "env:NAME"},
		{strings.Replace(oneSource, "env:SECRET", "env: SECRET", 1), ":4:", "no space"},
		{strings.Replace(oneSource, "SECRET", "whsec_"+strings.Repeat(secretMarker, 5), 1), ":4:", "not the secret itself"},
		{strings.Replace(oneSource, "SECRET", "SHORT", 1), ":4: sources.pay.secrets[0]", "16"},
		{"sources:\n  x:\n    custom: {signature: header.X, content: '{url}{body}'}\n    secrets: env:SECRET\n", ":2:", "public URL"},
		{oneDestination, ":6:", "either a url or a command"},
		{urlDestination + "    command: [ls]\n", ":6:", "either a url or a command"},
		{strings.Replace(urlDestination, "source: pay", "source: pey", 1), ":7:", "there are: pay"},
		{oneDestination + "    url: ftp://u:" + secretMarker + "@h/" + secretMarker + "\n", ":8:", "http://"},
		{oneDestination + "    url: localhost:3000\n", ":8:", "http://"},
		{oneDestination + "    command: [./absent.sh]\n", ":8:", "absent.sh"},
		{oneDestination + "    command: ./deploy.sh production\n", ":8:", "write a list"},
		{oneDestination + "    command: [./deploy.sh]\n    headers: {A: b}\n", ":9:", "with a url"},
		{urlDestination + "    env: {A: b}\n", ":9:", "with a command"},
		{urlDestination + "    when: body.x >\n", ":9: destinations.app.when", "column"},
		{urlDestination + "    when: !has(body.x)\n", ":9:", "in quotes"},
		{urlDestination + "    when: ! has(body.x)\n", ":9:", "in quotes"},
		{urlDestination + "    when:\n", ":9:", "no value"},
		{urlDestination + "    when: ''\n", ":9:", "no value"},
		{urlDestination + "    types: []\n", ":9:", "list is empty"},
		{urlDestination + "    types: invoice.paid, invoice.voided\n", ":9:", "write a list"},
		{urlDestination + "    types: [“invoice.*”]\n", ":9:", "curly quote"},
		{urlDestination + "    when: body.n\u00a0> 1\n", ":9:", "no-break"},
		{strings.ReplaceAll(oneSource, "  ", "\u00a0\u00a0"), ":2:", "no-break"},
		{"listen:\u00a0:1\n" + oneSource, "h.yaml:", "no-break"},
		{"```yaml\n" + oneSource + "```\n", "h.yaml:", "remove the ```"},
		{urlDestination + "    order_by: customer\n", ":9:", "can use body"},
		{urlDestination + "    concurrency: 0\n", ":9:", ">= 1"},
		{urlDestination + "    success: [99]\n", ":9: destinations.app.success", "200 to 599"},
		{urlDestination + "    signed_url: nowhere\n", ":9: destinations.app.signed_url", "http://"},
		{urlDestination + "    secret: env:SHORT\n", ":9: destinations.app.secret", "Standard Webhooks"},
		{urlDestination + "    headers: {Connection: close}\n", ":9: destinations.app.headers", "cannot be set"},
		{oneDestination + "    command: go\n    dir: absent\n", ":9: destinations.app.dir", "does not exist"},
		{oneDestination + "    command: go\n    env: {HOOKWELL_TYPE: a}\n", ":9: destinations.app.env.HOOKWELL_TYPE", "is reserved"},
		{urlDestination + "    rate: 50\n", ":9:", "50/s"},
		{urlDestination + "    ca: h.yaml\n", ":9:", "no PEM certificate"},
	} {
		t.Run(c.expectedMessage, func(t *testing.T) {
			_, err := buildFromYAML(t, c.text)
			assertErrorContains(t, err, c.expectedLocation, c.expectedMessage)
		})
	}
}

func TestReportsAllErrors(t *testing.T) {
	_, err := buildFromYAML(t, "listen: x\n"+urlDestination+"    when: nope\n")
	assertErrorContains(t, err, ":1: listen", ":5: sources.pay.secrets[0]", ":10: destinations.app.when")
}

func TestRejectsEmptySecrets(t *testing.T) {
	t.Setenv("GOOD", hookwelltest.Secret(t, "standard"))
	text := "sources:\n  orders:\n    scheme: standard\n    secrets: [env:GOOD, env:PREVIOUS]\n"
	_, err := buildFromYAML(t, text)
	assertErrorContains(t, err, "sources.orders", "PREVIOUS is not set")
	for _, secret := range []string{"", "  \n", "whsec_", "whsec_!!!!"} {
		t.Setenv("PREVIOUS", secret)
		_, err := buildFromYAML(t, text)
		assertErrorContains(t, err, "sources.orders")
		_, err = buildFromYAML(t, strings.Replace(text, "env:PREVIOUS", "file:previous", 1), "previous", secret)
		assertErrorContains(t, err, "sources.orders")
	}
}

// encodeVariants returns text in the encodings and layouts that editors and shells produce.
func encodeVariants(t *testing.T, text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	if err != nil {
		t.Fatal(err)
	}
	return map[string]string{
		"plain": text, "CRLF": crlf, "BOM": "\ufeff" + crlf, "UTF-16": utf16, "no last newline": strings.TrimSpace(text),
		"blank lines": "\n\n" + text + "\n\n", "trailing spaces": strings.ReplaceAll(text, "\n", "  \n"),
	}
}

func TestAcceptsFileEncodings(t *testing.T) {
	secret := "a$HOME ${b} é" + hookwelltest.Secret(t, "github")
	expected := hookwelltest.NewSource(t, hookwell.SourceConfig{Name: "pay", Scheme: "stripe", Secrets: []string{secret}}).SecretIDs()
	secrets := encodeVariants(t, secret+"\n")
	for form, text := range encodeVariants(t, strings.Replace(urlDestination, "env:SECRET", "file:secret", 1)+"    types: [café.*]\n") {
		built := mustBuild(t, text, "secret", secrets[form])
		if got := built.Sources[0].SecretIDs(); !reflect.DeepEqual(got, expected) || built.Destinations[0].Types[0] != "café.*" {
			t.Errorf("%s: secret %v, expected %v; types %q", form, got, expected, built.Destinations[0].Types)
		}
	}
}

func TestRejectsMalformedSecretFiles(t *testing.T) {
	secret := strings.Repeat(secretMarker, 4)
	for text, expectedMessage := range map[string]string{
		"M\x00A\x00" + secret:            "UTF-8",
		"caf\xe9" + secret:               "UTF-8",
		secret + "\n" + secret + "\n":    "more than one line",
		"# the live one\n" + secret:      "more than one line",
		"STRIPE_SECRET=" + secret + "\n": "value alone",
		`"` + secret + `"`:               "quotes",
	} {
		_, err := buildFromYAML(t, strings.Replace(oneSource, "env:SECRET", "file:secret", 1), "secret", text)
		assertErrorContains(t, err, ":4:", expectedMessage)
	}
}

func TestBuildConvertsSettings(t *testing.T) {
	t.Setenv("SECRET", hookwelltest.Secret(t, "stripe"))
	built := mustBuild(t, `
public_url: https://hooks.example.com/
retention: {done: 7d, dead: forever, unrouted: 1.5d, keys: 8760h}
sources:
  pay: {scheme: stripe, secrets: env:SECRET, max_body: 1.5 MiB, path: /in/pay/}
destinations:
  first: &base
    source: pay
    url: http://127.0.0.1:1/
    types: invoice.*
    order_by: body.customer
    debounce: 10s
    debounce_limit: 1m
    concurrency: 4
    rate: 100/m
    timeout: 1m 30s
    retry: {attempts: 5, initial: 2s, max: 1h}
  second:
    <<: *base
    rate: 5/10s
`)
	expected := inbox.Destination{
		Name: "first", Source: "pay", Types: []string{"invoice.*"}, Debounce: 10 * time.Second, DebounceLimit: time.Minute,
		Concurrency: 4, Rate: inbox.Rate{N: 100, Per: time.Minute}, Timeout: 90 * time.Second,
		Retry: inbox.Retry{Attempts: 5, Initial: 2 * time.Second, Max: time.Hour},
	}
	for _, got := range built.Destinations {
		if got.Handler, got.OrderBy = nil, nil; !reflect.DeepEqual(got, expected) {
			t.Errorf("got  %+v\nwant %+v", got, expected)
		}
		expected.Name, expected.Rate = "second", inbox.Rate{N: 5, Per: 10 * time.Second}
	}
	if expected := (inbox.Retention{Done: 168 * time.Hour, Dead: inbox.Forever, Unrouted: 36 * time.Hour, Keys: 8760 * time.Hour}); built.Retention != expected {
		t.Errorf("retention = %+v", built.Retention)
	}
	if source := built.Paths[urlpath.Pattern{Prefix: "/in/pay"}]; source == nil || source.MaxBody() != 3<<19 || len(built.Destinations) != 2 {
		t.Errorf("paths = %v, with %d destinations", built.Paths, len(built.Destinations))
	}
	if got := built.Config.SourceURL("pay"); got != "https://hooks.example.com/in/pay/" {
		t.Errorf("public URL = %s", got)
	}
	if expected := filepath.Join(filepath.Dir(built.Config.File()), "hookwell.db"); built.Database.Path != expected {
		t.Errorf("database = %s, expected it in the file's directory", built.Database.Path)
	}
}

func TestCommandsAreOrderedByDefault(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs a shell script")
	}
	t.Setenv("SECRET", hookwelltest.Secret(t, "stripe"))
	for extra, ordered := range map[string]bool{"": true, "    debounce: 5s\n": true, "    concurrency: 4\n": false} {
		d := mustBuild(t, oneDestination+"    command: ./run.sh\n"+extra, "run.sh", "#!/bin/sh\n").Destinations[0]
		if (d.OrderBy != nil) != ordered || d.Timeout != 15*time.Minute || d.Retry.Attempts != 3 {
			t.Errorf("with %q: %+v", extra, d)
		}
	}
	_, err := buildFromYAML(t, oneDestination+"    command: ./run\n", "run", "#!/bin/sh\n")
	assertErrorContains(t, err, ":8: destinations.app.command", "execut")
}

func TestLimitsAliasExpansion(t *testing.T) {
	var text strings.Builder
	text.WriteString("destinations:\n  d: &d {types: [" + strings.Repeat("a,", 2000) + "a]}\n")
	for i := range 2000 {
		text.WriteString("  " + strings.Repeat("k", i/50+1) + string(rune('\u0100'+i%50)) + ": *d\n")
	}
	_, err := buildFromYAML(t, text.String())
	assertErrorContains(t, err, "aliases")
	_, err = buildFromYAML(t, "sources: &a {x: {<<: *a, options: *a}}\n")
	assertErrorContains(t, err, "h.yaml")
}
