package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/internal/sqlstore"
	"github.com/go-hookwell/hookwell/ops"
)

func newEventsImportCommand(store *storeFlags) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "import [FILE]",
		Short: "Import the events of an export",
		Long: `Import the events of an export, from a file or stdin. In an empty database, the tables are created.
Existing events are skipped, so an import can be repeated, and can run while a server is running.`,
		Example: "  hookwell events export --database hookwell.db | hookwell events import --database env:DATABASE_URL",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the counts as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		in := cmd.InOrStdin()
		if len(args) > 0 && args[0] != "-" {
			f, err := os.Open(args[0])
			if err != nil {
				return usageError{err}
			}
			defer f.Close()
			in = f
		} else if isTerminal(in) {
			return usagef("no input: pass the file to import, or pipe it to stdin")
		}
		counts, err := importEvents(cmd, store, in)
		switch {
		case err != nil && counts.Events > 0:
			return fmt.Errorf("%w\nimported the first %s, which another import will skip", err, formatCount(counts.Events, "event"))
		case err != nil:
			return err
		case asJSON:
			return printJSONLine(cmd.OutOrStdout(), counts)
		}
		counts.Events -= counts.Skipped
		text := fmt.Sprintf("Imported %s.", formatCounts(counts))
		if counts.Skipped > 0 {
			text += fmt.Sprintf(" Skipped %s already in the database.", formatCount(counts.Skipped, "event"))
		}
		if counts.Renamed > 0 {
			text += fmt.Sprintf(" %s got a new inbox ID, because the exported one was in use.", formatCount(counts.Renamed, "event"))
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), text)
		return err
	}
	return cmd
}

func importEvents(cmd *cobra.Command, flags *storeFlags, in io.Reader) (ops.TransferCounts, error) {
	db, err := flags.resolveDatabase()
	if err != nil {
		return ops.TransferCounts{}, err
	}
	encryption, err := flags.readEncryptionOptions(true)
	if err != nil {
		return ops.TransferCounts{}, err
	}
	if _, err := os.Stat(db.Path); db.Path != "" && errors.Is(err, fs.ErrNotExist) {
		cmd.PrintErrf("Creating a new database at %s.\n", db.Path)
	}
	store, err := db.OpenWithMode(cmd.Context(), sqlstore.ModeCreate, encryption)
	if err != nil {
		return ops.TransferCounts{}, err
	}
	progress := newProgress(cmd)
	defer progress.clearLine()
	counts, err := ops.New(store).Import(cmd.Context(), in, newProgressCallback(progress))
	return counts, errors.Join(err, store.Close())
}
