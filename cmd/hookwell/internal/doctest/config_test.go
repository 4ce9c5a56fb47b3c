package doctest

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/mattn/go-shellwords"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/cli"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

func runHookwell(t *testing.T, stdin string, args ...string) (status int, output string) {
	var out strings.Builder
	return cli.Run(t.Context(), args, strings.NewReader(stdin), &out, &out), out.String()
}

func TestConfigurationsAndTranscripts(t *testing.T) {
	for _, p := range readAllPages() {
		var yaml string // A transcript runs with the configuration above it.
		for _, b := range p.blocks {
			if b.language == "yaml" {
				yaml = b.text
			} else if b.language != "console" || !slices.Contains([]string{"docs/routing.md", "docs/command-line.md"}, p.name) {
				continue
			}
			t.Run(fmt.Sprintf("%s:%d", p.name, b.line), func(t *testing.T) {
				t.Chdir(t.TempDir())
				if yaml != "" {
					installConfig(t, yaml)
				}
				if b.language == "console" {
					replayTranscript(t, b.text)
				} else if status, output := runHookwell(t, "", "check"); status != 0 {
					t.Error(output)
				}
			})
		}
	}
}

var (
	redirection = regexp.MustCompile(` (<<<|<|>) ('[^']*'|\S+)`)
	envSecret   = regexp.MustCompile(`env:(\w+)`)
)

// replayTranscript runs each "$ hookwell" line, and compares what it prints with the lines below it.
func replayTranscript(t *testing.T, transcript string) {
	for _, match := range envSecret.FindAllStringSubmatch(transcript, -1) {
		t.Setenv(match[1], hookwelltest.Secret(t, "standard"))
	}
	for _, step := range strings.Split(transcript, "$ hookwell ")[1:] {
		command, expected, _ := strings.Cut(step, "\n")
		streams := map[string]string{}
		for _, match := range redirection.FindAllStringSubmatch(command, -1) {
			streams[match[1]] = strings.Trim(match[2], "'")
		}
		stdin := streams["<<<"] + "\n"
		if file := streams["<"]; file != "" {
			stdin = string(must(os.ReadFile(file)))
		}
		_, got := runHookwell(t, stdin, must(shellwords.Parse(redirection.ReplaceAllString(command, "")))...)
		if file := streams[">"]; file != "" {
			createFile(t, file, got)
		} else if got != expected {
			t.Errorf("hookwell %s printed:\n%s\nExpected, from the page:\n%s", command, got, expected)
		}
	}
}

func createFile(t *testing.T, name, text string) {
	if name = strings.TrimPrefix(name, "file:"); !filepath.IsLocal(name) {
		t.Fatalf("%s would be outside the test's directory", name)
	}
	if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(text), 0o700)); err != nil {
		t.Fatal(err)
	}
}

func provideReference[Reference ~string](t *testing.T, ref Reference, value string) {
	if name, ok := strings.CutPrefix(string(ref), "env:"); ok {
		t.Setenv(name, value)
	} else if strings.HasPrefix(string(ref), "file:") {
		createFile(t, string(ref), value)
	}
}

var systemPath = regexp.MustCompile(`([\s:\["'])/(etc|run|var|srv|usr|opt|home)/`)

// installConfig writes a configuration into the working directory, with each secret and file that it names.
func installConfig(t *testing.T, yaml string) {
	createFile(t, config.DefaultFile, systemPath.ReplaceAllString(yaml, "$1./$2/"))
	cfg, err := config.Load(config.DefaultFile)
	if err != nil {
		t.Fatal(err)
	}
	secret := hookwelltest.Secret(t, "standard")
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{}
	cert := string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, public, private))}))
	key := string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}))

	provideReference(t, cfg.Database, "postgres://127.0.0.1:1/none")
	for _, ref := range cmp.Or(cfg.Encryption, &config.Encryption{}).Keys {
		provideReference(t, ref, hookwelltest.Secret(t, "standard"))
	}
	admin, alerts := cmp.Or(cfg.Admin, &config.Admin{}), cmp.Or(cfg.Alerts, &config.Alerts{})
	provideReference(t, admin.Token, secret)
	provideReference(t, alerts.Secret, secret)
	provideReference(t, alerts.URL, "http://127.0.0.1:1/")
	for _, files := range []*config.TLS{cfg.TLS, admin.TLS} {
		if files != nil {
			createFile(t, files.Cert, cert)
			createFile(t, files.Key, key)
		}
	}
	for _, s := range cfg.Sources {
		installSource(t, s)
	}
	for _, d := range cfg.Destinations {
		provideReference(t, d.URL, "http://127.0.0.1:1/")
		provideReference(t, d.Secret, secret)
		for _, values := range []map[string]config.Value{d.Headers, d.Env} {
			for _, ref := range values {
				provideReference(t, ref, secret)
			}
		}
		if d.CA != "" {
			createFile(t, d.CA, cert)
		}
		if d.Dir != "" {
			createFile(t, d.Dir+"/file", "")
		}
		if d.Command != nil && runtime.GOOS == "windows" {
			t.Skip("its command is a shell script")
		} else if d.Command != nil {
			createFile(t, d.Command[0], "#!/bin/sh\n")
			t.Setenv("PATH", must(os.Getwd()))
		}
	}
}

func installSource(t *testing.T, s config.Source) {
	for _, ref := range s.Secrets {
		_, secret, _ := hookwell.GenerateSecret(hookwell.SourceConfig{Scheme: s.Scheme, Mode: s.Mode, Custom: s.Custom}) // check reports a bad scheme.
		provideReference(t, ref, secret)
	}
	info, _ := hookwell.LookupScheme(s.Scheme, s.Mode) // A custom scheme has no options.
	for _, o := range info.Options {
		provideReference(t, s.Options[o.Name], cmp.Or(o.Example, rand.Text()))
	}
	if s.Schema != "" {
		createFile(t, s.Schema, "{}")
	}
}

func TestReferenceListsEveryKey(t *testing.T) {
	reference := readPage("docs/configuration.md").prose
	var walk func(prefix string, structType reflect.Type)
	walk = func(prefix string, structType reflect.Type) {
		for field := range structType.Fields() {
			key, target := field.Tag.Get("yaml"), field.Type
			if target.Kind() == reflect.Pointer || target.Kind() == reflect.Map {
				target = target.Elem()
			}
			switch nested := target.Kind() == reflect.Struct && target.Field(0).Tag != "" && key != "custom"; {
			case key == "":
			case nested && field.Type.Kind() == reflect.Map:
				walk("", target)
			case nested:
				walk(prefix+key+".", target)
			case !strings.Contains(reference, "`"+prefix+key+"`"):
				t.Errorf("docs/configuration.md does not mention %s", prefix+key)
			}
		}
	}
	walk("", reflect.TypeFor[config.Config]())
}

func TestDeployGuideMatchesExample(t *testing.T) {
	example := normalizeCodeLines(string(must(os.ReadFile(repositoryRoot + "/examples/deploy/hookwell.yaml"))))
	if !slices.ContainsFunc(readPage("docs/routing.md").blocks, func(b block) bool { return slices.Equal(normalizeCodeLines(b.text), example) }) {
		t.Error("docs/routing.md and examples/deploy/hookwell.yaml differ")
	}
}
