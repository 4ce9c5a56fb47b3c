package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/ops"
)

func newEventsExportCommand(store *storeFlags) *cobra.Command {
	var filter filterFlags
	cmd := &cobra.Command{
		Use:   "export [FILE]",
		Short: "Write events as JSON Lines, for import",
		Long: `Write events as JSON Lines, with their deliveries and attempts, to a new file or to stdout.
Without a filter it also writes pause states and every dedupe key, to move a whole database.`,
		Example: `  hookwell events export events.jsonl
  hookwell events export --state dead | gzip > dead.jsonl.gz`,
		Args: cobra.MaximumNArgs(1),
	}
	filter.registerAll(cmd)
	cmd.RunE = store.withOps(func(cmd *cobra.Command, o *ops.Ops, args []string) error {
		ctx, stop := newSignalContext(cmd)
		defer stop()
		var counts ops.TransferCounts
		export := func(w io.Writer) (err error) {
			progress := newProgress(cmd)
			defer progress.clearLine()
			counts, err = o.Export(ctx, w, filter.Filter, newProgressCallback(progress))
			return err
		}
		var err error
		switch {
		case len(args) > 0 && args[0] != "-":
			err = writeNewFile(args[0], export)
		case isTerminal(cmd.OutOrStdout()):
			err = usagef("an export contains unescaped request data and cannot be written to a terminal: pass a file name, or redirect stdout")
		default:
			err = export(cmd.OutOrStdout())
		}
		if err == nil {
			cmd.PrintErrf("Exported %s.\n", formatCounts(counts))
		}
		return err
	})
	return cmd
}

// writeNewFile creates name with mode 0600 and syncs it. On failure it removes the file.
func writeNewFile(name string, write func(io.Writer) error) error {
	f, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s already exists, and export never overwrites a file: choose another name", name)
	}
	if err != nil {
		return err
	}
	if err = write(f); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return nil
}

func formatCounts(m ops.TransferCounts) string {
	if m.Keys == 0 {
		return formatCount(m.Events, "event")
	}
	return formatCount(m.Events, "event") + " and " + formatCount(m.Keys, "key")
}

func newProgressCallback(p *progressPrinter) func(ops.TransferCounts) {
	return func(m ops.TransferCounts) { p.printLine(func() string { return formatCounts(m) }) }
}
