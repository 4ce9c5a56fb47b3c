package cli

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/ops"
)

func newStatusCommand() *cobra.Command {
	var (
		store  storeFlags
		query  ops.StatusQuery
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the status of each source and destination",
		Args:  cobra.NoArgs,
	}
	store.register(cmd)
	cmd.Flags().StringVar(&query.Name, "name", "", "only names that match this `pattern`, in which * matches any text")
	cmd.Flags().StringVar(&query.Source, "source", "", "only this `source` and its destinations")
	cmd.Flags().StringVar((*string)(&query.Only), "only", "", "only this `subset`: problems, or work (a pending delivery)")
	cmd.Flags().IntVar(&query.Limit, "limit", 0, "show at most `N` sources and N destinations (0 shows all)")
	cmd.Flags().StringVar(&query.Cursor, "cursor", "", "continue from the `cursor` that the previous page printed")
	cmd.Flags().BoolVar(&query.Exact, "exact", false, "count deliveries beyond "+humanize.Comma(ops.CountCap)+", which takes longer")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.RunE = store.withOps(func(cmd *cobra.Command, o *ops.Ops, _ []string) error {
		status, err := o.QueryStatus(cmd.Context(), query)
		if err != nil {
			return err
		}
		if asJSON {
			return printJSONLine(cmd.OutOrStdout(), status)
		}
		return printStatus(cmd.OutOrStdout(), status, query != ops.StatusQuery{Exact: query.Exact, Limit: query.Limit})
	})
	return cmd
}

func printStatus(w io.Writer, status *ops.Status, isFiltered bool) error {
	var sources, destinations, refusals, secrets [][]string
	notes := formatProblems(status.Problems)
	formatTotal := func(t ops.Counter) string { return humanize.Comma(t.Count) }
	formatLast := func(t ops.Counter) string { return formatRelativeTime(t.Last, status.At) }
	for _, s := range status.Sources {
		sources = append(sources, []string{s.Name, formatLast(s.Accepted), formatTotal(s.Accepted), formatTotal(s.Repeated), formatTotal(s.Refused), s.Unrouted.String()})
		for _, r := range s.Refusals {
			refusals = append(refusals, []string{s.Name, r.Reason, formatTotal(r.Counter), formatLast(r.Counter)})
		}
		for _, u := range s.Secrets {
			secrets = append(secrets, []string{s.Name, u.ID, formatTotal(u.Counter), formatLast(u.Counter)})
		}
	}
	for _, d := range status.Destinations {
		destinations = append(destinations, []string{
			d.Name, formatHealth(d.Health), d.Backlog.String(), humanize.Comma(d.Running), formatRelativeTime(d.Oldest, status.At), d.Dead.String(), formatLast(d.Done),
		})
	}
	switch isEmpty := len(sources)+len(destinations) == 0; {
	case isEmpty && isFiltered:
		notes = append(notes, "No source or destination matches.")
	case isEmpty:
		notes = append(notes, "Nothing has been received yet.")
	case status.Next != "":
		notes = append(notes, "For the next page, add: --cursor "+status.Next)
	}

	out := bufio.NewWriter(w)
	separator := ""
	printSection := func(rows [][]string, withHeader ...string) {
		if len(rows) == 0 {
			return
		}
		fmt.Fprint(out, separator)
		table := newTextTable(out)
		for _, row := range append([][]string{withHeader}, rows...) {
			table.addRow(row...)
		}
		_ = table.Flush() // out.Flush returns the error.
		separator = "\n"
	}
	printSection(sources, "SOURCE", "LAST EVENT", "ACCEPTED", "REPEATED", "REFUSED", "UNROUTED")
	printSection(destinations, "DESTINATION", "STATE", "BACKLOG", "RUNNING", "OLDEST", "DEAD", "LAST SUCCESS")
	printSection(refusals, "SOURCE", "REFUSED FOR", "REQUESTS", "LAST")
	printSection(secrets, "SOURCE", "SECRET", "MATCHED", "LAST")
	if len(notes) > 0 {
		fmt.Fprint(out, separator, escapeLines("", strings.Join(notes, "\n")))
	}
	return out.Flush()
}

// formatProblems returns a line for each problem, and one with the command that lists dead events.
func formatProblems(problems []ops.Problem) (lines []string) {
	for _, p := range problems {
		lines = append(lines, strings.TrimSpace(p.Message+" "+p.Hint))
	}
	if slices.ContainsFunc(problems, func(p ops.Problem) bool { return p.State == ops.Dead }) {
		lines = append(lines, "To see the dead events: hookwell events list --state dead")
	}
	return lines
}

// formatHealth returns the value of the STATE column.
func formatHealth(health ops.Health) string {
	switch health {
	case ops.HealthRemoved:
		return "not configured"
	case ops.HealthFailing: // It still gets attempts. LAST SUCCESS shows the failures.
		return string(ops.HealthActive)
	}
	return string(health)
}
