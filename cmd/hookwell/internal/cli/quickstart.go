package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"strings"
	"sync"

	"github.com/mattn/go-shellwords"
	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/server"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/setup"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
	"github.com/go-hookwell/hookwell/ops"
)

const (
	quickStartSource     = "default"
	quickStartSecretFile = "hookwell.secret"
)

// quickStart is serve without a configuration file. It builds the configuration
// from flags, and prints events and next steps to stdout.
type quickStart struct {
	source                   sourceFlags
	forward, exec, publicURL string

	cmd        *cobra.Command
	outputMu   sync.Mutex
	firstEvent sync.Once
	// databaseFlag is the --database argument for suggested commands, or "" for the default.
	databaseFlag string
	// createdSecretFile is true if this process created quickStartSecretFile.
	createdSecretFile bool
}

func (q *quickStart) register(cmd *cobra.Command) {
	q.cmd = cmd
	q.source.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&q.forward, "forward", "", "without a file: forward each event to this `URL`")
	flags.StringVar(&q.exec, "exec", "", "without a file: run this `command` for each event, with the body on its stdin and no shell")
	flags.StringVar(&q.publicURL, "public-url", "", "without a file: the full `URL` that the sender calls, for a scheme that signs it")
}

// rejectFlags returns an error if a quick start flag is set although file is in use.
func (q *quickStart) rejectFlags(file string) error {
	if name := findSetFlag(q.cmd, append([]string{"forward", "exec", "public-url"}, sourceFlagNames...)); name != "" {
		return usagef("--%s is for running without a file, but %s is in use: put the setting there, or run from another directory", name, file)
	}
	return nil
}

// buildConfig fills in an empty configuration from the flags.
func (q *quickStart) buildConfig(ctx context.Context, cfg *config.Config, f *serveFlags, options *server.Options) error {
	fmt.Fprintf(q.cmd.ErrOrStderr(), "No configuration file (%s) found, so this is a quick start with one source, %q.\n", config.DefaultFile, quickStartSource)
	// The dashboard can use an ephemeral port, because its URL is printed.
	cfg.Admin, options.AdminToken = &config.Admin{Listen: "127.0.0.1:0"}, rand.Text()
	if err := f.applyOverrides(cfg); err != nil {
		return err
	}
	if f.database != "" {
		q.databaseFlag = " --database " + shellQuote(f.database)
		if strings.Contains(f.database, "://") {
			q.databaseFlag = " --database URL"
		}
	}
	source, err := q.source.buildSourceConfig(q.publicURL)
	if err != nil {
		return err
	}
	if cfg.Destinations, err = q.buildDestinations(); err != nil {
		return err
	}
	if err := checkDatabaseSources(ctx, cfg); err != nil {
		return err
	}
	info, err := hookwell.LookupScheme(source.Scheme, source.Mode)
	if err != nil {
		return usageError{err}
	}
	if source.Secrets == nil && info.NeedsSecret {
		if !isLoopback(cfg.Address()) || !isLoopback(cfg.AdminAddress()) {
			return usagef("without --secret this listens on loopback only, such as %s: pass the sender's secret as --secret env:NAME", config.DefaultListen)
		}
		if err := q.generateSecret(source); err != nil {
			return err
		}
		source.Secrets = []config.Secret{"file:" + quickStartSecretFile}
	}
	cfg.Sources = map[string]config.Source{quickStartSource: source}
	options.Explain, options.Observers = true, []inbox.Observer{q.newObserver()}
	return nil
}

// handleStartError removes a secret file that this process created, because the next run
// may use another scheme. If an existing secret file is invalid, it adds a hint to err.
func (q *quickStart) handleStartError(err error) error {
	if q.createdSecretFile {
		return errors.Join(err, os.Remove(quickStartSecretFile))
	}
	configErr, ok := errors.AsType[*hookwell.ConfigError](err)
	if ok && configErr.Field == "Secrets[0]" && q.source.secrets == nil && pathExists(quickStartSecretFile) {
		return fmt.Errorf("%w\n%s was generated for another scheme: delete it to get a new one, or pass --secret", err, quickStartSecretFile)
	}
	return err
}

func (q *quickStart) buildDestinations() (map[string]config.Destination, error) {
	destinations := map[string]config.Destination{}
	if q.forward != "" {
		destinations["forward"] = config.Destination{Source: quickStartSource, URL: config.Value(q.forward)}
	}
	if q.exec != "" {
		words := []string{q.exec}
		if _, err := os.Stat(q.exec); err != nil {
			parser := &shellwords.Parser{}
			if words, err = parser.Parse(q.exec); err != nil || parser.Position >= 0 || len(words) == 0 {
				return nil, usagef("--exec takes a program and its arguments, with no shell: put pipes and redirections in a script, or use sh -c '...'")
			}
		}
		destinations["exec"] = config.Destination{Source: quickStartSource, Command: words}
	}
	return destinations, nil
}

func isLoopback(address string) bool {
	host, _, err := net.SplitHostPort(address)
	return err != nil || host == "localhost" || net.ParseIP(host).IsLoopback() // A malformed address is rejected later.
}

// generateSecret writes a secret for the scheme, unless the file already exists.
func (q *quickStart) generateSecret(source config.Source) error {
	secret, _, err := hookwell.GenerateSecret(hookwell.SourceConfig{Scheme: source.Scheme, Mode: source.Mode})
	if err != nil {
		return usageError{err}
	}
	file, err := os.OpenFile(quickStartSecretFile, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	q.createdSecretFile = true
	_, err = fmt.Fprintln(file, secret)
	return errors.Join(err, file.Close())
}

// checkDatabaseSources returns an error if the database contains another source. This prevents
// a server whose configuration file is missing from running a quick start on production data.
func checkDatabaseSources(ctx context.Context, cfg *config.Config) error {
	db, err := setup.ResolveDatabase(cfg)
	if err != nil {
		return usageError{err}
	}
	if db.Path != "" && !pathExists(db.Path) {
		return nil
	}
	store, err := db.Open(ctx, sqlstore.EncryptionOptions{SkipKeyCheck: true})
	if err != nil {
		return err
	}
	defer store.Close()
	// Check both: counters remain after retention deletes events, and imported events have no counters.
	status, statusErr := ops.New(store).Status(ctx)
	kinds, err := ops.New(store).Kinds(ctx)
	if err := errors.Join(statusErr, err); err != nil {
		return err
	}
	for _, source := range status.Sources {
		kinds = append(kinds, ops.Kind{Source: source.Name})
	}
	for _, kind := range kinds {
		if kind.Source != quickStartSource {
			return usagef("the database (%s) contains source %q, so it belongs to a configuration file: pass that file as --config, or choose another --database", db, kind.Source)
		}
	}
	return nil
}
