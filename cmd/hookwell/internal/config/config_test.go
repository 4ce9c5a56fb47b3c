package config_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
)

func TestLoadReportsMissingFile(t *testing.T) {
	if _, err := config.Load(filepath.Join(t.TempDir(), "absent.yaml")); !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("destinations:\n  app:\n    url: http://127.0.0.1:1/\n    retry: {attempts: 3}\n    rate: 5/s\n")
	f.Add("sources: {a: &x {custom: {resends: 1h, methods: [GET]}}, b: {<<: *x}}\n? [k]\n: v\n---\n")
	file := filepath.Join(f.TempDir(), "h.yaml")
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if cfg, err := config.Load(file); (cfg == nil) == (err == nil) || err != nil && !strings.Contains(err.Error(), file) {
			t.Fatalf("config %v, error %v", cfg, err)
		}
	})
}
