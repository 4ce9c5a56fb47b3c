package postgres

import (
	"context"
	"embed"
	"fmt"
	"strings"

	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

//go:embed migrations/*.sql
var migrations embed.FS

// MigrationSQL returns a script that migrates the store's tables from any
// version, in one transaction. It is safe to run again, and beside running instances.
func MigrationSQL(options ...Option) (string, error) {
	s, err := newSchema(applyOptions(options).schema, "")
	if err != nil {
		return "", fmt.Errorf("postgres: %w", err)
	}
	all, err := sqlstore.LoadMigrations(migrations)
	return s.buildMigrationScript(all), err
}

// migrate prepares the schema as mode allows, and returns its version. It only reads
// if the schema is up to date, so it then needs no privilege to change it.
func migrate(ctx context.Context, c *conn, mode sqlstore.OpenMode) (int, error) {
	version, err := sqlstore.Migrator{
		Files:               migrations,
		VersionColumnsQuery: c.schema.buildVersionColumnsQuery(),
		Apply: func(pending []sqlstore.Migration) error {
			// One message, so that a paused client cannot keep the locks, and a pooler cannot split it.
			err := c.pg.Exec(ctx, c.schema.buildMigrationScript(pending)).Close()
			if hasCode(err, codeInsufficientPrivilege) {
				return fmt.Errorf("migrate (hookwell migrate can do it as another user): %w", err)
			} else if err != nil {
				return fmt.Errorf("migrate: %w", err)
			}
			return nil
		},
	}.Run(ctx, c, mode)
	if err != nil {
		return 0, fmt.Errorf("schema %s: %w", c.schema, err)
	}
	return version, nil
}

// buildVersionColumnsQuery reads the catalog, which needs no privilege on the schema.
func (s schema) buildVersionColumnsQuery() string {
	return `SELECT a.attname::text FROM pg_attribute a
    JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname = '` + string(s) + `' AND c.relname = 'hookwell_version'`
}

// migrationScript takes the advisory lock's key, the schema, the query for the version
// table's columns, the latest version, and the migrations. It retries on the server, so
// that the printed script behaves as Open does. Its comments are for those who review it.
const migrationScript = `BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL statement_timeout = 0;
SET LOCAL lock_timeout = 0;
DO $hookwell$
DECLARE
    hookwell_current bigint;
    hookwell_table name;
    hookwell_attempts integer := 0;
    hookwell_deadline timestamptz := clock_timestamp() + interval '10 minutes';
BEGIN
PERFORM pg_advisory_xact_lock(%[1]d);
-- IF NOT EXISTS would require privileges that an existing schema does not.
IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '%[2]s') THEN
    CREATE SCHEMA "%[2]s";
END IF;
IF NOT EXISTS (%[3]s) THEN
    CREATE TABLE @version (version bigint PRIMARY KEY);
    INSERT INTO @version VALUES (0);
END IF;
SELECT greatest(version, (to_jsonb(v) ->> 'schema_version')::bigint) INTO hookwell_current FROM @version v;

WHILE hookwell_current < %[4]d LOOP BEGIN
-- This lock mode blocks no query, and waiting for it longer than deadlock_timeout cancels autovacuum.
SET LOCAL lock_timeout = '5s';
FOR hookwell_table IN SELECT tablename FROM pg_tables
    WHERE schemaname = '%[2]s' AND starts_with(tablename, 'hookwell_') AND pg_has_role(tableowner, 'USAGE')
LOOP
    EXECUTE format('LOCK TABLE %%I.%%I IN SHARE UPDATE EXCLUSIVE MODE', '%[2]s', hookwell_table);
END LOOP;
-- Queries queue behind an ALTER TABLE that waits for its lock, so it must time out quickly.
SET LOCAL lock_timeout = '200ms';
%[5]s
EXIT;
EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
    -- The attempt is rolled back, and its locks are released.
    hookwell_attempts := hookwell_attempts + 1;
    IF clock_timestamp() > hookwell_deadline THEN
        RAISE lock_not_available USING MESSAGE =
            'tables in schema %[2]s stayed locked for 10 minutes: end the transaction that pg_locks shows, and migrate again';
    ELSIF hookwell_attempts = 3 THEN
        RAISE WARNING lock_not_available USING
            MESSAGE = 'the migration of schema %[2]s is blocked by a table lock, and retries for up to 10 minutes',
            HINT = 'pg_locks and pg_stat_activity show the blocking transaction, such as a pg_dump';
    END IF;
    PERFORM pg_sleep(least(hookwell_attempts * 0.2, 2));
END; END LOOP;
END $hookwell$;
COMMIT;
`

func (s schema) buildMigrationScript(pending []sqlstore.Migration) string {
	var steps strings.Builder
	latest := 0
	for _, m := range pending {
		fmt.Fprintf(&steps, "\nIF hookwell_current < %d THEN\n\n%s\nEND IF;\n", m.Version, m.SQL)
		latest = m.Version
	}
	return s.expand(fmt.Sprintf(migrationScript, s.getLockKey(lockMigration, 0), s, s.buildVersionColumnsQuery(), latest, steps.String()))
}
