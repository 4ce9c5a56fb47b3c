package setup

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/pgurl"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
	"github.com/go-hookwell/hookwell/postgres"
	"github.com/go-hookwell/hookwell/sqlite"
)

// Store is an open database of either kind.
type Store interface {
	inbox.Store
	driver.Encrypter
	io.Closer
}

// Database is the location of the store. Exactly one of Path and URL is set.
type Database struct {
	// Path is a SQLite file.
	Path string
	// URL is a PostgreSQL server. It may contain a password, so print the Database instead.
	URL    string
	Schema string
	// Migrate is false if only `hookwell migrate` may change the tables.
	Migrate bool
}

// ResolveDatabase returns the location of the store, without opening it.
func ResolveDatabase(c *config.Config) (Database, error) {
	location, err := c.ReadValue(cmp.Or(c.Database, config.DefaultDatabase))
	if err != nil {
		return Database{}, c.Errorf("database", "%w", err)
	}
	db := Database{Schema: c.DatabaseSchema, Migrate: c.AutoMigrate == nil || *c.AutoMigrate}
	switch {
	case strings.HasPrefix(location, "postgres://"), strings.HasPrefix(location, "postgresql://"):
		db.URL = location
		if _, err := db.MigrationSQL(); err != nil {
			return db, c.Errorf("database", "%w", err)
		}
	case !IsDatabaseFile(location):
		return db, c.Errorf("database", "must be the path of a SQLite file, a postgres:// URL, env:NAME or file:PATH")
	case db.Schema != "":
		return db, c.Errorf("database_schema", "only PostgreSQL has schemas, and the database is a SQLite file")
	case !db.Migrate:
		return db, c.Errorf("auto_migrate", "only PostgreSQL can be migrated separately, and the database is a SQLite file")
	default:
		db.Path = c.ResolvePath(location)
	}
	return db, nil
}

// IsDatabaseFile reports whether location is a path, and not a URL, a mistyped URL or
// shell syntax. Used as a file name, those would silently create a new, empty database.
func IsDatabaseFile(location string) bool {
	return filepath.IsAbs(location) || !strings.ContainsAny(location, ":=@$") && !strings.HasPrefix(location, "~")
}

// String describes the database without its credentials.
func (db Database) String() string {
	if db.URL != "" {
		return "PostgreSQL"
	}
	return "SQLite file " + db.Path
}

// Open opens the store, and creates or upgrades its schema unless db.Migrate is false.
func (db Database) Open(ctx context.Context, encryption sqlstore.EncryptionOptions) (Store, error) {
	return db.OpenWithMode(ctx, sqlstore.ModeMigrate, encryption)
}

// OpenWithMode opens the store. If db.Migrate is false, no mode changes the schema.
func (db Database) OpenWithMode(ctx context.Context, mode sqlstore.OpenMode, encryption sqlstore.EncryptionOptions) (Store, error) {
	if db.URL == "" {
		options := listEncryptionOptions(encryption, sqlite.EncryptionKeys, sqlite.SkipKeyCheck)
		return wrapOpenResult(sqlite.Open(ctx, db.Path, append(options, sqlite.Mode(mode))...))
	}
	if !db.Migrate && !mode.ReadOnly() {
		mode = sqlstore.ModeWrite
	}
	options := listEncryptionOptions(encryption, postgres.EncryptionKeys, postgres.SkipKeyCheck)
	return wrapOpenResult(postgres.Open(ctx, db.URL, append(options, postgres.Schema(db.Schema), postgres.Mode(mode))...))
}

func listEncryptionOptions[Option any](o sqlstore.EncryptionOptions, withKeys func(...string) Option, skipKeyCheck func() Option) (options []Option) {
	if o.Keys != nil {
		options = append(options, withKeys(o.Keys...))
	}
	if o.SkipKeyCheck {
		options = append(options, skipKeyCheck())
	}
	return options
}

// wrapOpenResult prevents a nil pointer from becoming a non-nil Store.
func wrapOpenResult(store Store, err error) (Store, error) {
	if err != nil {
		return nil, err
	}
	return store, nil
}

// MigrationSQL returns the script for PostgreSQL, in the schema that Open would use.
func (db Database) MigrationSQL() (string, error) {
	schema := db.Schema
	if db.URL != "" {
		parsed, err := pgurl.Parse(db.URL)
		if err != nil {
			return "", fmt.Errorf("the PostgreSQL URL is not valid: %w", err)
		}
		if schema, err = pgurl.ResolveSchema(schema, parsed.ConnConfig.RuntimeParams["search_path"]); err != nil {
			return "", err
		}
	}
	return postgres.MigrationSQL(postgres.Schema(schema))
}
