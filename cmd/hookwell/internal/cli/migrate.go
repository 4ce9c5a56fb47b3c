package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/setup"
	"github.com/go-hookwell/hookwell/internal/sqlstore"
)

func newMigrateCommand() *cobra.Command {
	var (
		f     storeFlags
		asSQL bool
	)
	cmd := &cobra.Command{
		Use:   "migrate",
		Short: "Create or update the database's tables, or print the SQL that does",
		Long: `Create or update the database's tables, or print the SQL that does so on PostgreSQL.

'serve' does this at startup, unless the configuration sets auto_migrate: false.
Other commands never upgrade the tables.`,
		Example: `  hookwell migrate --database env:OWNER_DATABASE_URL
  hookwell migrate --print --database-schema hooks | psql -v ON_ERROR_STOP=1 "$OWNER_DATABASE_URL"`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if asSQL {
				return printMigration(cmd.OutOrStdout(), &f)
			}
			db, err := f.resolveDatabase()
			if err != nil {
				return err
			}
			db.Migrate = true
			store, err := db.Open(cmd.Context(), sqlstore.EncryptionOptions{SkipKeyCheck: true})
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "The tables are up to date: %s.\n", db)
			return store.Close()
		},
	}
	f.register(cmd)
	cmd.Flags().BoolVar(&asSQL, "print", false, "print the idempotent PostgreSQL script without connecting")
	return cmd
}

func printMigration(w io.Writer, f *storeFlags) error {
	cfg, err := f.loadConfig()
	if err != nil {
		return err
	}
	db := setup.Database{Schema: cfg.DatabaseSchema}
	if cfg.Database != "" {
		if db, err = f.resolveDatabase(); err != nil {
			return err
		}
	}
	if db.Path != "" {
		return usagef("--print is for PostgreSQL, and the database is a SQLite file: run migrate without --print")
	}
	script, err := db.MigrationSQL()
	if err != nil {
		return usageError{err}
	}
	_, err = io.WriteString(w, script)
	return err
}
