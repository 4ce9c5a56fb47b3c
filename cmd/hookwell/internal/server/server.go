// Package server runs a configuration: its store, listeners and workers.
package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/setup"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
	"github.com/go-hookwell/hookwell/metrics"
	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/tracing"
)

// Role selects whether an instance receives events, delivers them, or both.
type Role string

// The roles.
const (
	RoleAll     Role = "all"
	RoleReceive Role = "receive"
	RoleWork    Role = "work"
)

// Options are the settings that come from the command line.
type Options struct {
	Role    Role
	Explain bool
	// AdminToken, if set, overrides admin.token.
	AdminToken string
	// Log receives the log output.
	Log       io.Writer
	Observers []inbox.Observer
}

// Server is one instance. Call Open, Run and Close, in that order.
type Server struct {
	options Options
	runtime setup.Runtime
	log     *slog.Logger
	level   slog.LevelVar
	// startupSettings is the result of getRestartOnlySettings at startup.
	startupSettings map[string]any
	currentSetup    atomic.Pointer[setup.Setup]
	activeRoutes    atomic.Pointer[routes]

	store setup.Store
	ops   *ops.Ops
	// metrics is nil without an admin listener, as nothing could read them.
	metrics        http.Handler
	inbox          *inbox.Inbox
	tracerProvider *trace.TracerProvider
	public, admin  *listener
	connections    *connectionLimiter
}

// New checks the configuration and reads its secrets. It opens nothing.
func New(cfg *config.Config, options Options) (*Server, error) {
	s := &Server{options: options}
	s.level.Set(slog.Level(cfg.Log.Level))
	s.log = newLogger(options.Log, cfg.Log.Format, &s.level)
	s.runtime = setup.Runtime{Logger: s.log, Explain: options.Explain, AdminToken: options.AdminToken}
	if isTracingEnabled(s.log) {
		s.runtime.Propagate = tracing.Propagate
	}
	built, err := setup.Build(cfg, s.runtime)
	if err != nil {
		return s, err
	}
	s.currentSetup.Store(built)
	s.startupSettings = getRestartOnlySettings(built)
	return s, nil
}

// Setup returns the current configuration.
func (s *Server) Setup() *setup.Setup { return s.currentSetup.Load() }

// Logger returns the server's log.
func (s *Server) Logger() *slog.Logger { return s.log }

// Address returns where the public listener listens, once it is open.
func (s *Server) Address() string { return s.public.address() }

// AdminAddress returns where the admin listener listens, if there is one.
func (s *Server) AdminAddress() string { return s.admin.address() }

// SignInLink returns a link that opens the dashboard, which is served at base.
func (s *Server) SignInLink(base string) string { return s.activeRoutes.Load().admin.SignInLink(base) }

// Open opens the store and the ports. Requests wait until Run.
func (s *Server) Open(ctx context.Context) (err error) {
	built := s.Setup()
	if s.store, err = built.Database.Open(ctx, sqlstore.EncryptionOptions{Keys: built.EncryptionKeys}); err != nil {
		return err
	}
	observers := slices.Clone(s.options.Observers)
	s.ops = ops.New(s.store, ops.WithRoutes(func() ops.Routes { return s.activeRoutes.Load().names }))
	if built.Config.Admin != nil {
		m := metrics.New(s.ops)
		s.metrics, observers = m.Handler(), append(observers, m.Observer())
	}
	if s.runtime.Propagate != nil {
		if s.tracerProvider = newTracerProvider(ctx, s.log); s.tracerProvider != nil {
			observers = append(observers, tracing.Observer(s.tracerProvider))
		}
	}
	s.inbox, err = inbox.New(inbox.Config{
		Store: s.store, ReceiveOnly: s.options.Role == RoleReceive, StopGrace: time.Duration(built.Config.StopTimeout),
		Sources: built.Sources, Destinations: built.Destinations, Retention: built.Retention, Logger: s.log, Observers: observers,
	})
	if err != nil {
		return err
	}
	active, err := s.newRoutes(built)
	if err != nil {
		return err
	}
	s.activateRoutes(active)
	return s.openListeners()
}

// Close closes the listeners, the destinations' handlers and the store.
func (s *Server) Close() error {
	for _, l := range s.listListeners() {
		_ = l.socket.Close() // Run has closed it, if it was called.
	}
	s.closeSetup(s.Setup())
	if s.tracerProvider != nil {
		s.shutDownTracing()
	}
	if s.store == nil {
		return nil
	}
	return s.store.Close()
}

// Run serves requests and delivers events until ctx is canceled, and then shuts down
// gracefully. On each value from reloadSignals it applies the configuration that load returns.
func (s *Server) Run(ctx context.Context, reloadSignals <-chan os.Signal, load func() (*config.Config, error)) error {
	stopTimeout := cmp.Or(time.Duration(s.Setup().Config.StopTimeout), inbox.DefaultStopGrace)
	workerCtx, stopWorker := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWorker()
	workerResult := make(chan error, 1)
	go func() { workerResult <- s.inbox.Run(workerCtx) }()
	listenerErrors := make(chan error, 2)
	for _, l := range s.listListeners() {
		go func() { listenerErrors <- l.serve() }()
	}

	debug.FreeOSMemory() // Decoding a large configuration leaves much garbage.

	var err error
	for err == nil && ctx.Err() == nil {
		stopBackgroundTasks := s.startBackgroundTasks(ctx)
		select {
		case <-ctx.Done():
		case err = <-listenerErrors:
		case <-reloadSignals:
			s.reloadConfig(load)
		}
		stopBackgroundTasks()
	}

	s.log.Info("stopping: requests and attempts in flight may finish", "stop_timeout", stopTimeout.String())
	// Intake stops first, so that its last counts are saved, but one slow upload does not delay the worker's shutdown.
	defer time.AfterFunc(time.Second, stopWorker).Stop()
	var stopping sync.WaitGroup
	for _, l := range s.listListeners() {
		stopping.Go(l.shutDown)
	}
	stopping.Wait()
	stopWorker()
	return errors.Join(err, <-workerResult)
}

// startBackgroundTasks runs the stall log, and the current configuration's audit retention and monitor.
// Incidents are in the store, so the next monitor resumes them.
func (s *Server) startBackgroundTasks(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { s.ops.LogStalls(ctx, s.log) })
	auditRetention := time.Duration(s.Setup().Config.Audit.Retention)
	running.Go(func() { s.ops.RunAuditRetention(ctx, auditRetention, s.log) })
	if monitor := s.activeRoutes.Load().alerts; monitor != nil {
		running.Go(func() { monitor.Run(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}
