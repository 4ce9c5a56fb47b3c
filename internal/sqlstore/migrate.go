package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
)

// OpenMode limits the writes and schema changes of a caller that opens a database.
type OpenMode int

const (
	// ModeMigrate creates the schema or upgrades it.
	ModeMigrate OpenMode = iota
	// ModeCreate creates the schema in an empty database, and never upgrades one.
	ModeCreate
	// ModeWrite requires an up-to-date schema.
	ModeWrite
	// ModeRead is ModeWrite for a caller that only reads.
	ModeRead
	// ModeExport is ModeRead that also accepts older schemas, for the queries of an export.
	ModeExport
)

// ReadOnly reports whether the mode forbids all writes.
func (m OpenMode) ReadOnly() bool { return m == ModeRead || m == ModeExport }

// oldestCompatibleVersions maps the version of each additive migration to the oldest
// schema version whose code can still use the result. Older code rejects any other version.
var oldestCompatibleVersions = map[int]int{2: 1}

// Migration upgrades a schema from the preceding version.
type Migration struct {
	Version int
	// SQL is the migration's script, followed by the update of the version table.
	SQL string
}

// LoadMigrations reads migrations/*.sql. The nth file by name has version n.
//
// The column @version.version contains the oldest compatible version, because 0.1.0
// rejects any value above 1 there. The column schema_version, which schema 1 lacks,
// contains the current version.
func LoadMigrations(files fs.FS) ([]Migration, error) {
	names, err := fs.Glob(files, "migrations/*.sql")
	if err != nil {
		return nil, err
	}
	migrations := make([]Migration, len(names))
	for i, name := range names {
		script, err := fs.ReadFile(files, name)
		if err != nil {
			return nil, err
		}
		version := i + 1
		oldest, additive := oldestCompatibleVersions[version]
		if !additive {
			oldest = version
		}
		if version == 2 {
			script = append(script, "\nALTER TABLE @version ADD COLUMN schema_version INTEGER NOT NULL DEFAULT 1;"...)
		}
		script = fmt.Appendf(script, "\nUPDATE @version SET version = %d", oldest)
		if version >= 2 {
			script = fmt.Appendf(script, ", schema_version = %d", version)
		}
		migrations[i] = Migration{version, string(script) + ";"}
	}
	return migrations, nil
}

// Migrator checks and upgrades the schema of either store.
type Migrator struct {
	// Files contains the store's migrations/*.sql.
	Files fs.FS
	// VersionColumnsQuery selects the column names of the version table, or no row if it is missing.
	VersionColumnsQuery string
	// Apply runs the pending migrations atomically. Unless the caller of Run holds the
	// write lock, it must skip those that another process has applied meanwhile.
	Apply func(pending []Migration) error
}

// Run applies the migrations that mode allows, and returns the schema's version. It
// fails if the schema is not then usable in that mode. With none to apply, it only reads.
func (m Migrator) Run(ctx context.Context, c Conn, mode OpenMode) (version int, err error) {
	version, pending, err := m.Plan(ctx, c, mode)
	if err != nil || len(pending) == 0 {
		return version, err
	}
	if err := m.Apply(pending); err != nil {
		return 0, err
	}
	version, _, err = m.Plan(ctx, c, ModeWrite) // A newer release may have had the lock first.
	return version, err
}

// Plan is Run without the changes: it returns the schema's version and the migrations to apply.
func (m Migrator) Plan(ctx context.Context, c Conn, mode OpenMode) (version int, pending []Migration, err error) {
	migrations, err := LoadMigrations(m.Files)
	if err != nil {
		return 0, nil, err
	}
	version, oldest, err := m.readVersions(ctx, c)
	switch latest := len(migrations); {
	case err != nil:
		return 0, nil, err
	case oldest > latest:
		return 0, nil, fmt.Errorf("the database has schema version %d and requires support for version %d, "+
			"but this Hookwell supports only up to %d: upgrade Hookwell", version, oldest, latest)
	case version >= latest, version > 0 && mode == ModeExport:
		return version, nil, nil
	case mode == ModeMigrate, version == 0 && mode == ModeCreate:
		return version, migrations[version:], nil
	case version == 0:
		return 0, nil, errors.New("the database has no Hookwell tables: check its name, or run hookwell migrate to create them")
	default:
		return 0, nil, fmt.Errorf("the database has schema version %d, and this Hookwell requires version %d: run hookwell migrate", version, latest)
	}
}

// readVersions returns zeros for an empty database.
func (m Migrator) readVersions(ctx context.Context, c Conn) (current, oldestCompatible int, err error) {
	columns, err := QueryColumn[string](ctx, c, m.VersionColumnsQuery)
	if err != nil || len(columns) == 0 {
		return 0, 0, err
	}
	query := `SELECT version, version FROM @version`
	if slices.Contains(columns, "schema_version") {
		query = `SELECT schema_version, version FROM @version`
	}
	err = c.Query(ctx, query, nil, []any{&current, &oldestCompatible}, nil)
	return max(current, oldestCompatible, 0), oldestCompatible, err
}
