package server

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/setup"
)

// memoryReleaseDelay lets the worker and requests in flight drop the previous configuration.
const memoryReleaseDelay = 1500 * time.Millisecond

func (s *Server) reloadConfig(load func() (*config.Config, error)) {
	if err := s.applyConfig(load); err != nil {
		s.log.Error("the reload failed, and nothing has changed", "error", err)
	}
	time.AfterFunc(memoryReleaseDelay, debug.FreeOSMemory) // An idle process would keep two configurations for minutes.
}

func (s *Server) applyConfig(load func() (*config.Config, error)) error {
	cfg, err := load()
	if err != nil {
		return err
	}
	runtime.GC() // The setup then reuses the memory of the YAML nodes, which limits fragmentation.
	next, err := setup.Build(cfg, s.runtime)
	if err != nil {
		return err
	}
	defer func() {
		if s.activeRoutes.Load().setup != next {
			s.closeSetup(next)
		}
	}()
	restartOnlyKeys := s.listRestartOnlyChanges(next)
	// A listener that has TLS keeps it until a restart.
	previous := s.activeRoutes.Load().setup
	if next.Certificate == nil {
		next.Certificate = previous.Certificate
	}
	if next.AdminCertificate == nil {
		next.AdminCertificate = previous.AdminCertificate
	}
	active, err := s.newRoutes(next)
	if err != nil {
		return err
	}
	if err := s.applyEncryptionKeys(previous.EncryptionKeys, next.EncryptionKeys); err != nil {
		return err
	}
	if err := s.inbox.Reconfigure(next.Sources, next.Destinations, next.Retention); err != nil {
		return err
	}
	s.activateRoutes(active)
	s.currentSetup.Store(next)
	s.closeSetup(previous)
	s.level.Set(slog.Level(cfg.Log.Level))

	for _, destination := range previous.Destinations {
		if _, kept := cfg.Destinations[destination.Name]; !kept {
			s.log.Warn("a destination was removed: its deliveries stay pending until it is restored or until an operator discards them", "destination", destination.Name)
		}
	}
	if restartOnlyKeys != nil {
		s.log.Warn("these settings keep their old values until a restart", "settings", strings.Join(restartOnlyKeys, ", "))
	}
	s.log.Info("reloaded", "sources", len(next.Sources), "destinations", len(next.Destinations))
	return nil
}

func (s *Server) applyEncryptionKeys(previous, next []string) error {
	if slices.Equal(previous, next) {
		return nil
	}
	if next == nil {
		return errors.New("encryption cannot be turned off, since stored data needs its keys: restore encryption.keys")
	}
	const timeout = 30 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return s.store.SetEncryptionKeys(ctx, next...)
}

// closeSetup closes the handlers of a setup that is no longer in use.
func (s *Server) closeSetup(unused *setup.Setup) {
	if err := unused.Close(); err != nil {
		s.log.Warn("a destination's handler could not be closed", "error", err)
	}
}

// getRestartOnlySettings returns comparable values, by key, of the settings that a reload cannot change.
func getRestartOnlySettings(built *setup.Setup) map[string]any {
	c := built.Config
	return map[string]any{
		"listen":       c.Address(),
		"tls":          c.TLS != nil,
		"idle_timeout": c.IdleTimeout,
		"stop_timeout": c.StopTimeout,
		"database":     built.Database,
		"admin.listen": c.AdminAddress(),
		"admin.tls":    built.AdminCertificate != nil,
		"log.format":   c.Log.Format == "json",
	}
}

// listRestartOnlyChanges returns the keys of next that differ from startup and that a reload cannot change.
func (s *Server) listRestartOnlyChanges(next *setup.Setup) (names []string) {
	for name, value := range getRestartOnlySettings(next) {
		if value != s.startupSettings[name] {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
