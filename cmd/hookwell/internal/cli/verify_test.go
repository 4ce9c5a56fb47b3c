package cli_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

type verifyResult struct {
	Valid                  bool
	ID, Type, Reason, Hint string
}

func runVerify(t *testing.T, request string, args ...string) (v verifyResult) {
	t.Helper()
	o := runCLI(t, request, append([]string{"verify", "--json"}, args...)...)
	if err := json.Unmarshal([]byte(o.stdout), &v); err != nil || v.Valid != (o.status == 0) || o.status == 2 {
		t.Fatalf("exit status %d: %s%s", o.status, o.stdout, o.stderr)
	}
	return v
}

func TestVerifyConformanceVectors(t *testing.T) {
	data, err := os.ReadFile("../../../../../shared/vectors/open.jsonl")
	if errors.Is(err, fs.ErrNotExist) {
		t.Skip("the conformance vectors are not beside this clone")
	} else if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		var c struct {
			Name, Scheme, Method, URL string
			Secrets                   []string
			Now                       int64
			Headers                   [][2]string
			Body                      []byte `json:"body_base64"`
			Valid                     bool
			ID                        *string `json:"event_id"`
			Type                      *string `json:"event_type"`
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		t.Run(c.Name, func(t *testing.T) {
			args := []string{"--scheme", c.Scheme, "--at", strconv.FormatInt(c.Now, 10), "--url", c.URL}
			for i, secret := range c.Secrets {
				t.Setenv("SECRET"+strconv.Itoa(i), secret)
				args = append(args, "--secret", "env:SECRET"+strconv.Itoa(i))
			}
			u, err := url.Parse(c.URL)
			if err != nil {
				t.Fatal(err)
			}
			request := fmt.Sprintf("%s %s HTTP/1.1\r\nHost: %s\r\nContent-Length: %d\r\n", c.Method, u.RequestURI(), u.Host, len(c.Body))
			for _, h := range c.Headers {
				request += h[0] + ": " + h[1] + "\r\n"
			}
			v := runVerify(t, request+"\r\n"+string(c.Body), args...)
			if v.Valid != c.Valid || c.ID != nil && v.ID != *c.ID || c.Type != nil && v.Type != *c.Type || !v.Valid && (v.Reason == "" || v.Hint == "") {
				t.Errorf("got %+v for %s", v, line)
			}
		})
	}
}

func TestSignVerifyRoundTripForEveryScheme(t *testing.T) {
	listedCount := runCLI(t, "", "schemes", "--json").expectOutput(t, 0).stdout
	if got, expected := strings.Count(listedCount, "\n"), len(hookwell.Schemes()); got != expected {
		t.Fatalf("%d schemes are listed, of %d", got, expected)
	}
	for line := range strings.Lines(listedCount) {
		var s hookwell.SchemeInfo
		if err := json.Unmarshal([]byte(line), &s); err != nil {
			t.Fatal(err)
		}
		t.Run(s.Name, func(t *testing.T) {
			t.Setenv("SECRET", runCLI(t, "", "secret", "--scheme", s.Name).expectOutput(t, 0).stdout)
			args := []string{"--scheme", s.Name, "--secret", "env:SECRET", "--url", "https://hooks.example.com/in?a=%20"}
			for _, o := range s.Options {
				if o.Required {
					t.Setenv("OPTION_"+o.Name, o.Example)
					args = append(args, "--option", o.Name+"=env:OPTION_"+o.Name)
				}
			}
			sample := hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: s.Name}).Sample("", "")
			signed := runCLI(t, string(sample.Body), append([]string{"sign"}, args...)...).expectOutput(t, 0)
			if v := runVerify(t, signed.stdout, args...); !v.Valid {
				t.Errorf("%+v\n%s", v, signed.stdout)
			}
		})
	}
}

func TestPublicKeyVerifiesButCannotSign(t *testing.T) {
	var pair struct{ Signing, Verifying string }
	if err := json.Unmarshal([]byte(runCLI(t, "", "secret", "--scheme", "discord", "--json").stdout), &pair); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PRIVATE", pair.Signing)
	t.Setenv("PUBLIC", pair.Verifying)
	request := runCLI(t, "{}", "sign", "--scheme", "discord", "--secret", "env:PRIVATE").expectOutput(t, 0).stdout
	runCLI(t, request, "verify", "--scheme", "discord", "--secret", "env:PUBLIC").expectOutput(t, 0, "valid")
	runCLI(t, "{}", "sign", "--scheme", "discord", "--secret", "env:PUBLIC").expectOutput(t, 2, "hookwell secret --scheme discord")
}

func TestVerifyParsesRawRequestVariants(t *testing.T) {
	t.Setenv("SECRET", hookwelltest.Secret(t, "github"))
	args := []string{"--scheme", "github", "--secret", "env:SECRET"}
	const body = "{\n  \"ref\": \"é\"\n}"
	clean := runCLI(t, body, append([]string{"sign", "--id", "d-1", "--type", "push"}, args...)...).expectOutput(t, 0).stdout
	lf := strings.ReplaceAll(clean, "\r\n", "\n")
	length := regexp.MustCompile(`Content-Length: \d+\n`)
	noLength := length.ReplaceAllString(lf, "")
	head, _ := strings.CutSuffix(noLength, "\n"+body)

	for name, request := range map[string]string{
		"clean": clean, "LF": lf, "trailing newline": lf + "\n", "no length": noLength, "no length, trailing newline": noLength + "\n",
		"no length, blank lines": "\n" + noLength + "\r\n\n", "no length, trailing spaces": noLength + "  \n \n", "BOM": "\ufeff" + lf, "HTTP/2": strings.Replace(lf, "HTTP/1.1", "HTTP/2", 1),
		"absolute URL":   strings.Replace(lf, " /", " https://example.com/", 1),
		"stale length":   length.ReplaceAllString(lf, "Content-Length: 3\n"),
		"chunked":        fmt.Sprintf("%sTransfer-Encoding: chunked\n\n%x\r\n%s\r\n0\r\n\r\n", head, len(body), body),
		"decoded chunks": head + "Transfer-Encoding: chunked\n\n" + body,
	} {
		if v := runVerify(t, request, args...); !v.Valid || v.ID != "d-1" || v.Type != "push" {
			t.Errorf("%s: %+v", name, v)
		}
	}
	for request, expected := range map[string]string{
		strings.ReplaceAll(noLength, "\n", "\r\n"): "line end",
		strings.ReplaceAll(lf, "\n", "\r\n"):       "Content-Length is",
		lf[:len(lf)-3]:                             "Content-Length is",
		lf + "more":                                "Content-Length is",
	} {
		if v := runVerify(t, request, args...); v.Valid || !strings.Contains(v.Hint, expected) {
			t.Errorf("%q: %+v, expected a hint about %q", request, v, expected)
		}
	}
	for request, expected := range map[string]string{
		body:                               "request line",
		head + body:                        "an empty line must precede the body",
		strings.ReplaceAll(lf, "\n", "\r"): "CR alone",
		length.ReplaceAllString(lf, "Content-Length: -1\n"): "not a number",
	} {
		runCLI(t, request, append([]string{"verify"}, args...)...).expectOutput(t, 2, expected)
	}
}

func TestVerifyExplainsRejection(t *testing.T) {
	enterTempDir(t, "hookwell.yaml", "sources:\n  live: {scheme: stripe, secrets: env:LIVE}\n  test: {scheme: stripe, secrets: env:TEST}\n"+
		"  elsewhere: {scheme: stripe, secrets: env:UNSET_VARIABLE}\n")
	t.Setenv("LIVE", hookwelltest.Secret(t, "stripe"))
	t.Setenv("TEST", hookwelltest.Secret(t, "stripe"))
	request := runCLI(t, `{"id":"evt_1"}`, "sign", "--source", "test", "--at", "1700000000", "--id", "other").expectOutput(t, 0, "--id has no effect").stdout

	runCLI(t, request, "verify", "--source", "test", "--at", "1700000100").expectOutput(t, 0, "valid id: evt_1")
	runCLI(t, request, "verify", "--source", "test", "--at", "1700003600").expectOutput(t, 1, "timestamp_too_old", "--at")
	runCLI(t, request, "verify", "--source", "live", "--at", "1700000000").expectOutput(t, 1, "signature_mismatch", `"test"`)
	runCLI(t, request, "verify", "--scheme", "github", "--secret", "env:TEST").expectOutput(t, 1, "signature_missing", "stripe")
	runCLI(t, request, "verify").expectOutput(t, 2, "--source: live, test, elsewhere")
}
