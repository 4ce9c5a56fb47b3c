package cli

import (
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/server"
)

type serveFlags struct {
	storeFlags
	quickStart                           quickStart
	role, listen, adminListen, logFormat string
	explain                              bool
}

var roleNames = []string{string(server.RoleAll), string(server.RoleReceive), string(server.RoleWork)}

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Receive webhooks and deliver them to destinations",
		Long: `Receive webhooks and deliver them to destinations.

Without a configuration file it serves one source, "default", stores its events in
hookwell.db and prints a line for each.

SIGHUP reloads the configuration, secrets and certificates. SIGTERM or Ctrl-C starts
a graceful shutdown, and a second signal exits immediately.`,
		Example: `  hookwell serve
  hookwell serve --scheme stripe --secret env:STRIPE_SECRET --forward http://127.0.0.1:3000/stripe
  hookwell serve --scheme github --secret file:github.secret --exec './deploy.sh production'
  hookwell serve --config /etc/hookwell/hookwell.yaml --role receive`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.runServer(cmd) },
	}
	f.register(cmd)
	f.quickStart.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.role, "role", string(server.RoleAll), "the `role` of this instance: all, receive or work")
	flags.StringVar(&f.listen, "listen", "", "`address` for webhooks; overrides listen (default "+config.DefaultListen+")")
	flags.StringVar(&f.adminListen, "admin-listen", "", "`address` for the dashboard, API and metrics; overrides admin.listen")
	flags.StringVar(&f.logFormat, "log-format", "", "text or json; overrides log.format")
	flags.BoolVar(&f.explain, "explain", false, "log the likely cause and fix for rejected requests")
	registerCompletion(cmd, "role", func() []string { return roleNames })
	return cmd
}

// applyOverrides overrides values of cfg with the flags that are set.
func (f *serveFlags) applyOverrides(cfg *config.Config) error {
	if f.listen != "" {
		cfg.Listen = f.listen
		cfg.MarkOverridden("listen", "--listen")
	}
	if f.adminListen != "" {
		if cfg.Admin == nil {
			return usagef("--admin-listen requires a token: add admin: {token: \"env:NAME\"} to %s", cfg.File())
		}
		cfg.Admin.Listen = f.adminListen
		cfg.MarkOverridden("admin.listen", "--admin-listen")
	}
	if f.logFormat != "" {
		if err := cfg.Log.Format.UnmarshalText([]byte(f.logFormat)); err != nil {
			return usagef("--log-format %w", err)
		}
	}
	return nil
}

func (f *serveFlags) runServer(cmd *cobra.Command) (err error) {
	if !slices.Contains(roleNames, f.role) {
		return usagef("--role must be all, receive or work, got %q", f.role)
	}
	ctx, stop := newSignalContext(cmd)
	defer stop()
	reloadSignals := make(chan os.Signal, 1)
	signal.Notify(reloadSignals, syscall.SIGHUP)
	defer signal.Stop(reloadSignals)
	// Keep running if the process that reads the logs closes its pipe.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	cfg, err := f.loadConfig()
	if err != nil {
		return err
	}
	options := server.Options{Role: server.Role(f.role), Explain: f.explain, Log: cmd.ErrOrStderr()}
	isQuickStart := cfg.File() == ""
	reload := func() (*config.Config, error) { return cfg, nil }
	if isQuickStart {
		err = f.quickStart.buildConfig(ctx, cfg, f, &options)
	} else {
		reload = f.reloadConfig
		err = errors.Join(f.quickStart.rejectFlags(cfg.File()), f.applyOverrides(cfg))
	}
	if err != nil {
		return err
	}

	srv, err := server.New(cfg, options)
	if err != nil && isQuickStart {
		err = f.quickStart.handleStartError(err)
	}
	if err != nil {
		return usageError{err}
	}
	slog.SetDefault(srv.Logger()) // Libraries must log in the same format.
	tuneProcess()
	defer func() { err = errors.Join(err, srv.Close()) }()
	if err := srv.Open(ctx); err != nil {
		return err
	}
	if isQuickStart {
		f.quickStart.printBanner(srv, options.Role)
	} else {
		srv.Logger().Info("listening", "address", srv.Address(), "role", f.role, "config", cfg.File(),
			"database", srv.Setup().Database.String(), "sources", len(cfg.Sources), "destinations", len(cfg.Destinations))
		if address := srv.AdminAddress(); address != "" {
			srv.Logger().Info("serving the dashboard, API and metrics", "admin_address", address)
		}
	}
	return srv.Run(ctx, reloadSignals, reload)
}

// reloadConfig reads the file again. A missing file is an error, never a quick start.
func (f *serveFlags) reloadConfig() (*config.Config, error) {
	cfg, err := config.Load(f.file)
	if err != nil {
		return nil, err
	}
	return cfg, errors.Join(f.applyDatabaseOverrides(cfg), f.applyOverrides(cfg))
}
