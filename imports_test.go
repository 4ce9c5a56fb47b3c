package hookwell_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/go-hookwell/hookwell"

// A public package must not add large dependencies that its users do not need.
func TestPublicPackageDependencies(t *testing.T) {
	const (
		sqlite, pgx, huma = "modernc.org/", "github.com/jackc/", "github.com/danielgtaylor/"
		prometheus, otel  = "github.com/prometheus/", "go.opentelemetry.io/"
	)
	largeDependencies := []string{sqlite, pgx, huma, prometheus, otel, "cel.dev/", "github.com/spf13/", "go.yaml.in/"}
	// Each public package lists the other public ones and the large dependencies that it may depend on.
	allowed := map[string][]string{
		"":                 {},
		"/inbox/driver":    {},
		"/inbox":           {"", "/inbox/driver"},
		"/ops":             {"", "/inbox/driver"},
		"/sqlite":          {"", "/inbox/driver", sqlite},
		"/postgres":        {"", "/inbox/driver", pgx},
		"/forward":         {"", "/inbox/driver", "/inbox"},
		"/command":         {"", "/inbox/driver", "/inbox"},
		"/tracing":         {"", "/inbox/driver", "/inbox", otel},
		"/metrics":         {"", "/inbox/driver", "/inbox", "/ops", prometheus, "go.yaml.in/"},
		"/admin":           {"", "/inbox/driver", "/ops", huma},
		"/alert":           {"", "/inbox/driver", "/inbox", "/ops", "/forward"},
		"/hookwelltest":    {"", "/inbox/driver", "/inbox", "/ops", "/sqlite", sqlite},
		"/inbox/storetest": {"", "/inbox/driver", "/inbox", "/ops", "/sqlite", "/hookwelltest", sqlite},
	}
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{if ne .Name "main"}}{{.ImportPath}} {{join .Deps " "}}{{end}}`, "./...").Output()
	if err != nil {
		t.Fatal(err)
	}
	parsePublicName := func(path string) (string, bool) {
		name, isInModule := strings.CutPrefix(path, module)
		return name, isInModule && !strings.Contains(name, "/internal/") && !strings.HasPrefix(name, "/test/")
	}
	checked := 0
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		name, ok := parsePublicName(paths[0])
		if !ok || len(paths) == 1 { // A directory with only tests has no dependencies.
			continue
		}
		checked++
		for _, dep := range paths[1:] {
			edge, isRestricted := parsePublicName(dep)
			if i := slices.IndexFunc(largeDependencies, func(prefix string) bool { return strings.HasPrefix(dep, prefix) }); i >= 0 {
				edge, isRestricted = largeDependencies[i], true
			}
			if isRestricted && !slices.Contains(allowed[name], edge) {
				t.Errorf("%s depends on %s", paths[0], dep)
			}
		}
	}
	if checked != len(allowed) {
		t.Errorf("%d public packages were checked, and %d are listed", checked, len(allowed))
	}
}
