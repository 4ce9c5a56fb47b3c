package sqlite

import (
	"context"
	"embed"
	"fmt"

	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate prepares the schema as s.mode allows, and returns its version.
func (s *Store) migrate(ctx context.Context) (version int, err error) {
	migrator := sqlstore.Migrator{
		Files:               migrations,
		VersionColumnsQuery: `SELECT name FROM pragma_table_info('@version')`,
		Apply: func(pending []sqlstore.Migration) error {
			for _, m := range pending {
				if _, err := s.writer.Exec(ctx, m.SQL); err != nil {
					return fmt.Errorf("migrate to schema version %d: %w", m.Version, err)
				}
			}
			return nil
		},
	}
	// Connecting the writer changes the journal mode, so an unusable schema is rejected first.
	if version, _, err = migrator.Plan(ctx, conn{s.readers}, s.mode); err != nil || s.mode.ReadOnly() {
		return version, err
	}
	if err := s.writer.connect(ctx); err != nil {
		return 0, err
	}
	err = s.writer.write(ctx, func(c sqlstore.Conn) (err error) {
		if version, err = migrator.Run(ctx, c, s.mode); err != nil {
			return err
		}
		// This write syncs any commit that a killed process left unsynced in the WAL,
		// before a resend of it is acknowledged as a duplicate.
		_, err = c.Exec(ctx, `INSERT OR REPLACE INTO @marks VALUES ('opened', hex(randomblob(8)))`)
		return err
	})
	return version, err
}
