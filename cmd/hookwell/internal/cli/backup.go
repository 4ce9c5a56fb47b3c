package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/setup"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
	"github.com/go-hookwell/hookwell/ops"
	"github.com/go-hookwell/hookwell/sqlite"
)

func newBackupCommand() *cobra.Command {
	var store storeFlags
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Back up a SQLite database, even while it is in use",
		Long: `Write a consistent snapshot of a SQLite database to a new file. A running server is not blocked.
To restore, stop the server, move the database file and its -wal and -shm files away,
and copy the backup to the database's path.`,
		Example: "  hookwell backup /backups/hookwell-$(date +%F).db",
		Args:    cobra.ExactArgs(1),
	}
	store.register(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		db, err := store.resolveExistingDatabase()
		if err != nil {
			return err
		}
		if db.Path == "" {
			return usagef("backup supports only SQLite: for PostgreSQL, use pg_dump or `hookwell events export`")
		}
		ctx, stop := newSignalContext(cmd)
		defer stop()
		auditBackup(ctx, db, args[0], newUnauditedReadReporter(cmd))
		if err := sqlite.Backup(ctx, db.Path, args[0]); err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Copied %s to %s.\n", db.Path, args[0])
		return err
	}
	return cmd
}

// auditBackup passes any failure to report, since even a database that Hookwell cannot open may need a backup.
func auditBackup(ctx context.Context, db setup.Database, targetPath string, report func(error)) {
	store, err := db.OpenWithMode(ctx, sqlstore.ModeExport, sqlstore.EncryptionOptions{SkipKeyCheck: true})
	if err == nil {
		err = errors.Join(ops.New(store, ops.WithUnauditedReads(report)).RecordBackup(ctx, targetPath), store.Close())
	}
	if err != nil {
		report(err)
	}
}
