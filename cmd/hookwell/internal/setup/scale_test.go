package setup_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/setup"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

// generateRoutes returns a file of n sources, each with a destination whose source is written with this prefix.
func generateRoutes(n int, prefix string) string {
	var sources, destinations strings.Builder
	for i := range n {
		fmt.Fprintf(&sources, "  s%d: {scheme: stripe, secrets: [env:SECRET]}\n", i)
		fmt.Fprintf(&destinations, "  d%d: {source: %s%[1]d, url: 'http://127.0.0.1:1/'}\n", i, prefix)
	}
	return "sources:\n" + sources.String() + "destinations:\n" + destinations.String()
}

func TestBuildAllocationsAreLinear(t *testing.T) {
	t.Setenv("SECRET", hookwelltest.Secret(t, "stripe"))
	countAllocations := func(n int) float64 {
		cfg := mustBuild(t, generateRoutes(n, "s")).Config
		return testing.AllocsPerRun(1, func() { _, _ = setup.Build(cfg, setup.Runtime{}) })
	}
	if small, large := countAllocations(50), countAllocations(400); large > 10*small {
		t.Errorf("8 times the routes take %.0f times the allocations", large/small)
	}
}

func TestLimitsErrorOutput(t *testing.T) {
	t.Setenv("SECRET", hookwelltest.Secret(t, "stripe"))
	_, err := buildFromYAML(t, generateRoutes(400, "typo"))
	if assertErrorContains(t, err, `no source is named "typo0"`); err != nil && len(err.Error()) > 16<<10 {
		t.Errorf("the error has %d bytes", len(err.Error()))
	}
	_, err = buildFromYAML(t, "public_url: example.com\n"+generateRoutes(3, "s"))
	if assertErrorContains(t, err, "public_url"); err != nil && strings.Contains(err.Error(), "\n") {
		t.Errorf("one error is reported more than once: %v", err)
	}
}
