package cli

import (
	"fmt"
	"io"
	"math"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/ops"
)

func newEventsTailCommand(store *storeFlags) *cobra.Command {
	var (
		filter filterFlags
		last   uint16
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "tail",
		Short: "Print events as they arrive or reach a state, until interrupted",
		Example: `  hookwell events tail --source payments --since 10m
  hookwell events tail --state dead`,
		Args: cobra.NoArgs,
	}
	filter.registerWithoutUntil(cmd)
	cmd.Flags().Uint16VarP(&last, "last", "n", 10, "number of earlier events to print first; with --since, the default is all")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each event")
	cmd.RunE = store.withOps(func(cmd *cobra.Command, o *ops.Ops, _ []string) error {
		ctx, stop := newSignalContext(cmd)
		defer stop()
		initialCount := int(last)
		if cmd.Flags().Changed("since") && !cmd.Flags().Changed("last") {
			initialCount = math.MaxInt
		}
		if !asJSON {
			cmd.PrintErrln("Waiting for events. Press Ctrl-C to stop.")
		}
		err := o.Tail(ctx, filter.Filter, initialCount, func(events []ops.Summary) error {
			if asJSON {
				return printSummaries(cmd.OutOrStdout(), events, true, false)
			}
			return printTail(cmd.OutOrStdout(), events)
		})
		if ctx.Err() != nil {
			return nil
		}
		return err
	})
	return cmd
}

// printTail uses fixed column widths, because later rows are not known yet.
func printTail(w io.Writer, events []ops.Summary) error {
	for _, e := range events {
		_, err := fmt.Fprintf(w, "%s  %s  %-10s  %-12s  %-32s  %-32s  %s\n",
			e.ID, formatLocalTime(e.ReceivedAt), e.State, escapeText(e.Source), escapeText(truncateText(e.Type, 48)), escapeText(truncateText(e.EventID, 80)),
			escapeText(formatDestinationStates(e)))
		if err != nil {
			return err
		}
	}
	return nil
}
