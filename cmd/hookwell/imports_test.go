package main

import (
	"go/build"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The test machine has zone files, so only the import shows that a minimal image needs none.
func TestEmbedsTimeZoneDatabase(t *testing.T) {
	if pkg, err := build.ImportDir(".", 0); err != nil || !slices.Contains(pkg.Imports, "time/tzdata") {
		t.Errorf("time/tzdata is not imported (%v)", err)
	}
}

// allowedInternalImports gives the reason for each internal package of the library that the binary imports.
var allowedInternalImports = map[string]string{
	"descriptor":  "divides file descriptors between the listeners and package forward",
	"weakcache":   "a generic container",
	"clientip":    "resolves client addresses as sources do",
	"encryption":  "validates keys as the stores do",
	"body":        "ErrNoFields tells a body without fields from a malformed one, and has no public name",
	"lograte":     "it only throttles log messages",
	"pgurl":       "check and migrate --print validate a PostgreSQL URL and find its schema without connecting",
	"placeholder": "it only detects unexpanded variables, with the patterns that forward uses",
	"scheme":      "a wildcard path is invalid if the scheme signs the URL, and LookupScheme does not cover custom schemes",
	"sqlstore":    "subcommands differ in the writes and schema changes that their OpenMode allows",
	"suggest":     "it only formats error messages",
	"urlpath":     "it routes to the wildcard paths that inbox.Endpoint parses, and check validates them without an inbox",
}

// An application must be able to do what the binary does, so the binary uses the public API.
func TestImportsOnlyAllowedInternalPackages(t *testing.T) {
	directories, err := filepath.Glob("internal/*")
	if err != nil {
		t.Fatal(err)
	}
	unused := maps.Clone(allowedInternalImports)
	for _, directory := range append(directories, ".") {
		pkg, err := build.ImportDir(directory, 0)
		if err != nil {
			t.Fatal(err)
		}
		for _, path := range pkg.Imports {
			name, isInternal := strings.CutPrefix(path, "github.com/go-hookwell/hookwell/internal/")
			if !isInternal {
				continue
			}
			if allowedInternalImports[name] == "" {
				t.Errorf("%s imports internal/%s: use the public API, or add a reason to allowedInternalImports", directory, name)
			}
			delete(unused, name)
		}
	}
	for name := range unused {
		t.Errorf("internal/%s is no longer imported: remove it from allowedInternalImports", name)
	}
}
