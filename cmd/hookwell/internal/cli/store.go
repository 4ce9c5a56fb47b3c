package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/setup"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

// configFlag is --config.
type configFlag struct {
	file string
	cmd  *cobra.Command
	// loaded caches the configuration, because a pipe can be read only once.
	loaded *config.Config
}

func (f *configFlag) register(cmd *cobra.Command) {
	f.cmd = cmd
	cmd.PersistentFlags().StringVarP(&f.file, "config", "c", config.DefaultFile, "configuration `file`")
	_ = cmd.MarkPersistentFlagFilename("config", "yaml", "yml") // The flag exists.
}

func (f *configFlag) isSet() bool { return f.cmd.PersistentFlags().Changed("config") }

// loadConfig reads the file but none of its secrets. If --config is unset and the
// default file is absent, the configuration is empty and has no File.
func (f *configFlag) loadConfig() (*config.Config, error) {
	if !f.isSet() && !pathExists(f.file) {
		if pathExists("hookwell.yml") {
			return nil, usagef("hookwell.yml is not read by default: rename it to %s, or pass --config hookwell.yml", config.DefaultFile)
		}
		return &config.Config{}, nil
	}
	if f.loaded == nil {
		var err error
		if f.loaded, err = config.Load(f.file); err != nil {
			return nil, usageError{err}
		}
	}
	return f.loaded, nil
}

// storeFlags are --config and the database's flags, which a command's subcommands inherit.
type storeFlags struct {
	configFlag
	database, schema string
	encryptionKeys   []string
}

func (f *storeFlags) register(cmd *cobra.Command) {
	f.configFlag.register(cmd)
	flags := cmd.PersistentFlags()
	flags.StringVar(&f.database, "database", "", "SQLite `file`, postgres:// URL or env:NAME; overrides database")
	flags.StringVar(&f.schema, "database-schema", "", "PostgreSQL `schema`; overrides database_schema")
	flags.StringArrayVar(&f.encryptionKeys, "encryption-key", nil, "encryption `key` as env:NAME or file:PATH, repeatable; overrides encryption.keys")
}

// loadConfig calls [configFlag.loadConfig] and applies the other flags.
func (f *storeFlags) loadConfig() (*config.Config, error) {
	cfg, err := f.configFlag.loadConfig()
	if err != nil {
		return nil, err
	}
	return cfg, f.applyDatabaseOverrides(cfg)
}

func (f *storeFlags) applyDatabaseOverrides(cfg *config.Config) error {
	if f.database != "" {
		location, err := new(config.Config).ReadValue(config.Value(f.database))
		if err == nil && setup.IsDatabaseFile(location) {
			// A flag's path is relative to the working directory, not to the configuration file.
			location, err = filepath.Abs(location)
			cfg.DatabaseSchema, cfg.AutoMigrate = "", nil
		}
		if err != nil {
			return usagef("--database: %w", err)
		}
		cfg.Database = config.Value(location)
		cfg.MarkOverridden("database", "--database")
	}
	if f.schema != "" {
		cfg.DatabaseSchema = f.schema
		cfg.MarkOverridden("database_schema", "--database-schema")
	}
	if f.encryptionKeys != nil {
		cfg.Encryption = new(config.Encryption)
		cfg.MarkOverridden("encryption.keys", "--encryption-key")
		for i, ref := range f.encryptionKeys {
			cfg.Encryption.Keys = append(cfg.Encryption.Keys, config.Secret(ref).MakeAbsolute())
			cfg.MarkOverridden(fmt.Sprintf("encryption.keys[%d]", i), "--encryption-key")
		}
	}
	return nil
}

// resolveDatabase returns the database's location without opening it.
func (f *storeFlags) resolveDatabase() (setup.Database, error) {
	cfg, err := f.loadConfig()
	if err != nil {
		return setup.Database{}, err
	}
	db, err := setup.ResolveDatabase(cfg)
	if err != nil {
		return db, usageError{err}
	}
	return db, nil
}

// resolveExistingDatabase is like resolveDatabase, but a SQLite file must exist,
// so that a mistyped path is not treated as an empty database.
func (f *storeFlags) resolveExistingDatabase() (setup.Database, error) {
	db, err := f.resolveDatabase()
	if err != nil {
		return db, err
	}
	if _, err := os.Stat(db.Path); db.Path != "" && errors.Is(err, fs.ErrNotExist) {
		return db, usagef("there is no database at %s: pass --config or --database, or run `hookwell serve` to create it", db.Path)
	}
	return db, nil
}

// openReadOnly opens an existing store for reading content.
func (f *storeFlags) openReadOnly(ctx context.Context) (setup.Store, error) {
	return f.openStore(ctx, sqlstore.ModeRead, true)
}

func (f *storeFlags) openStore(ctx context.Context, mode sqlstore.OpenMode, requireKeys bool) (setup.Store, error) {
	db, err := f.resolveExistingDatabase()
	if err != nil {
		return nil, err
	}
	encryption, err := f.readEncryptionOptions(requireKeys)
	if err != nil {
		return nil, err
	}
	return db.OpenWithMode(ctx, mode, encryption)
}

// readEncryptionOptions reads the keys. Unless requireKeys is set, unreadable keys are left
// out, and the command fails only if it then meets content that needs one.
func (f *storeFlags) readEncryptionOptions(requireKeys bool) (sqlstore.EncryptionOptions, error) {
	cfg, err := f.loadConfig()
	if err != nil {
		return sqlstore.EncryptionOptions{}, err
	}
	keys, err := setup.ReadEncryptionKeys(cfg)
	if err != nil && requireKeys {
		return sqlstore.EncryptionOptions{}, usageError{err}
	}
	return sqlstore.EncryptionOptions{Keys: keys, SkipKeyCheck: !requireKeys}, nil
}

// readsContent reports whether cmd needs every encryption key before it starts.
func readsContent(cmd *cobra.Command) bool {
	return cmd.Flags().Changed("search") || slices.Contains([]string{"show", "export", "reencrypt"}, cmd.Name())
}
