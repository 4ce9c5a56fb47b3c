package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"weak"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/hookwelltest"
)

// openRenamableServer opens a server whose one source is at /pay, and returns a function that reloads it under a name.
func openRenamableServer(t *testing.T) (s *Server, rename func(name string)) {
	t.Setenv("SECRET", hookwelltest.Secret(t, "stripe"))
	file := filepath.Join(t.TempDir(), "hookwell.yaml")
	load := func(name string) (*config.Config, error) {
		text := "listen: 127.0.0.1:0\nsources:\n  " + name + ": {scheme: stripe, secrets: env:SECRET, path: /pay}\n"
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			return nil, err
		}
		return config.Load(file)
	}
	cfg, err := load("old")
	if err == nil {
		s, err = New(cfg, Options{Role: RoleAll, Log: io.Discard})
	}
	if err == nil {
		t.Cleanup(func() { _ = s.Close() })
		err = s.Open(t.Context())
	}
	if err != nil {
		t.Fatal(err)
	}
	return s, func(name string) {
		if err := s.applyConfig(func() (*config.Config, error) { return load(name) }); err != nil {
			t.Error(err)
		}
	}
}

func TestPathStaysRoutedDuringSourceRename(t *testing.T) {
	s, rename := openRenamableServer(t)
	source := s.Setup().Sources[0]
	// The reload runs after the path is looked up, and before its handler is called.
	oldHandler, _, _ := s.activeRoutes.Load().public.Lookup(&url.URL{Path: "/pay"})
	rename("new")
	for _, serve := range []http.HandlerFunc{oldHandler.ServeHTTP, s.servePublic} {
		w := httptest.NewRecorder()
		if serve(w, hookwelltest.Request(t, source, "/pay", hookwell.Event{})); w.Code != http.StatusNoContent {
			t.Fatalf("response: %d %s", w.Code, w.Body)
		}
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(p []byte) (int, error) { return f(p) }

func TestUploadInFlightDoesNotBlockReload(t *testing.T) {
	s, rename := openRenamableServer(t)
	r := hookwelltest.Request(t, s.Setup().Sources[0], "/pay", hookwell.Event{})
	r.Body = io.NopCloser(io.MultiReader(readerFunc(func([]byte) (int, error) {
		rename("new")
		return 0, io.EOF
	}), r.Body))
	w := httptest.NewRecorder()
	if s.servePublic(w, r); w.Code != http.StatusNoContent || s.activeRoutes.Load().setup.Sources[0].Name() != "new" {
		t.Errorf("response: %d %s, with the sources %v", w.Code, w.Body, s.activeRoutes.Load().names.Sources)
	}
}

func TestReloadReleasesPreviousSetup(t *testing.T) {
	s, rename := openRenamableServer(t)
	previous := weak.Make(s.Setup())
	rename("new")
	if runtime.GC(); previous.Value() != nil {
		t.Error("the previous setup is still reachable")
	}
}
