package cli

import (
	"bufio"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/ops"
)

func newEventsListCommand(store *storeFlags) *cobra.Command {
	var (
		filter filterFlags
		limit  uint
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "list [ID...]",
		Short: "List events, newest first",
		Long:  "List events, newest first. ID is an inbox ID or the provider's event ID.",
		Example: `  hookwell events list --state dead --since 2h
  hookwell events list --source payments --type 'invoice.*' --search cus_123
  hookwell events list --limit 0 --json`,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	filter.registerAll(cmd)
	cmd.Flags().UintVar(&limit, "limit", ops.DefaultLimit, "maximum number of events; 0 lists all")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a line of JSON for each event")
	cmd.RunE = store.withOps(func(cmd *cobra.Command, o *ops.Ops, ids []string) error {
		filter.IDs = ids
		var (
			listedCount uint
			paging      = ops.Paging{Limit: ops.MaxLimit}
			progress    = newProgress(cmd)
		)
		for {
			if limit > 0 {
				paging.Limit = int(min(limit-listedCount, ops.MaxLimit))
			}
			page, err := o.List(cmd.Context(), filter.Filter, paging)
			if progress.clearLine(); err == nil {
				err = printSummaries(cmd.OutOrStdout(), page.Events, asJSON, listedCount == 0)
			}
			listedCount, paging.Cursor = listedCount+uint(len(page.Events)), page.Next
			switch {
			case err != nil:
				return err
			case page.Next == "":
				if listedCount == 0 && !asJSON {
					cmd.PrintErrln("No events match.")
				}
				return nil
			case limit > 0 && listedCount == limit:
				if !asJSON {
					cmd.PrintErrf("These are the newest %d; --limit 0 lists all.\n", listedCount)
				}
				return nil
			case !page.SearchedTo.IsZero():
				progress.printLine(func() string { return "Searched back to " + formatLocalTime(page.SearchedTo) })
			}
		}
	})
	return cmd
}

func formatEventState(e ops.Summary) string {
	if e.Erased {
		return string(e.State) + ", erased"
	}
	return string(e.State)
}

// formatDestinationStates returns text such as "dead: analytics; pending: app, mailer".
func formatDestinationStates(e ops.Summary) string {
	byState := map[ops.State][]string{}
	for _, name := range slices.Sorted(maps.Keys(e.Destinations)) {
		byState[e.Destinations[name]] = append(byState[e.Destinations[name]], name)
	}
	var groups []string
	for _, state := range []ops.State{ops.Dead, ops.Pending, ops.Discarded, ops.Done, ops.Superseded} {
		if names := byState[state]; names != nil {
			groups = append(groups, string(state)+": "+joinFirst(names, 5))
		}
	}
	return strings.Join(groups, "; ")
}

func printSummaries(w io.Writer, events []ops.Summary, asJSON, withHeader bool) error {
	out := bufio.NewWriter(w)
	table := newTextTable(out)
	if withHeader && !asJSON && len(events) > 0 {
		table.addRow("ID", "RECEIVED ("+time.Now().Format("MST")+")", "SOURCE", "TYPE", "STATE", "ATTEMPTS", "EVENT ID", "DESTINATIONS")
	}
	for _, e := range events {
		if !asJSON {
			table.addRow(e.ID, formatLocalTime(e.ReceivedAt), e.Source, truncateText(e.Type, 48), formatEventState(e), strconv.Itoa(e.Attempts), truncateText(e.EventID, 80),
				formatDestinationStates(e))
		} else if err := printJSONLine(out, e); err != nil {
			return err
		}
	}
	_ = table.Flush() // out.Flush returns any write error.
	return out.Flush()
}
