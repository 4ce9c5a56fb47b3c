package cli

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/ops"
)

// maxBodyPreviewBytes limits the body that show prints without --body.
const maxBodyPreviewBytes = 2 << 10

var errDamaged = errors.New("the stored event is damaged: restore it from a backup")

func newEventsShowCommand(store *storeFlags) *cobra.Command {
	var (
		source, destination string
		body, asJSON        bool
	)
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show an event's request, deliveries and attempts",
		Long:  "Show an event's request, deliveries and attempts. ID is an inbox ID or the provider's event ID.",
		Example: `  hookwell events show evt_123
  hookwell events show evt_123 --body > event.json`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().StringVar(&source, "source", "", "the `source` to search, if several have an event with this ID")
	cmd.Flags().StringVar(&destination, "destination", "", "show only the delivery to this `destination`")
	cmd.Flags().BoolVar(&body, "body", false, "print the body's exact bytes, and nothing else")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON, with the body in base64")
	cmd.MarkFlagsMutuallyExclusive("body", "json")
	cmd.RunE = store.withOps(func(cmd *cobra.Command, o *ops.Ops, args []string) error {
		summary, err := o.Resolve(cmd.Context(), source, args[0])
		if err != nil {
			return err
		}
		e, err := o.Get(cmd.Context(), summary.ID)
		if err == nil && destination != "" {
			if e.Deliveries = slices.DeleteFunc(e.Deliveries, func(d ops.Delivery) bool { return d.Destination != destination }); len(e.Deliveries) == 0 {
				err = fmt.Errorf("event %s has no delivery to %.100q (%s)", e.ID, destination, cmp.Or(formatDestinationStates(e.Summary), string(e.State)))
			}
		}
		switch {
		case err != nil:
		case body && e.Erased:
			err = errErased
		case body && e.Damaged:
			err = errDamaged
		case body:
			_, err = cmd.OutOrStdout().Write(e.Body)
		case asJSON:
			err = printJSONLine(cmd.OutOrStdout(), e)
		default:
			err = printDetail(cmd.OutOrStdout(), e, o.Now())
		}
		return err
	})
	return cmd
}

func printDetail(w io.Writer, e *ops.Detail, now time.Time) error {
	out := bufio.NewWriter(w)
	table := newTextTable(out)
	table.addRow("ID", e.ID)
	table.addRow("Source", e.Source)
	table.addRow("Event ID", e.EventID)
	table.addRow("Type", e.Type)
	table.addRow("State", formatEventState(e.Summary))
	table.addRow("Received", formatLocalTime(e.ReceivedAt)+e.ReceivedAt.Local().Format(" MST, ")+formatRelativeTime(e.ReceivedAt, now))
	if !e.Erased {
		table.addRow("Secret", e.SecretID)
		table.addRow("Method", e.Method)
	}
	if e.Path != "" {
		table.addRow("Path", e.Path)
	}
	if e.Query != "" {
		table.addRow("Query", e.Query)
	}
	_ = table.Flush() // out.Flush returns any write error.

	for _, d := range e.Deliveries {
		printDelivery(out, d, now)
	}
	if e.Erased {
		fmt.Fprintln(out, "\nIts request and its attempts' output were erased. It cannot be replayed, and a resend is a duplicate.")
		return out.Flush()
	}
	switch e.State {
	case ops.Unrouted:
		fmt.Fprintf(out, "\nNo destination matched this event. Add one, then run: hookwell events replay %s\n", e.ID)
	case ops.Dead:
		fmt.Fprintf(out, "\nA resend by the provider is a duplicate and is not delivered. Fix the cause, then run: hookwell events replay %s --state dead\n", e.ID)
	}
	if e.Damaged {
		fmt.Fprintf(out, "\nIts request cannot be shown, since %v.\n", errDamaged)
		return out.Flush()
	}

	fmt.Fprintln(out, "\nHeaders")
	for _, name := range slices.Sorted(maps.Keys(e.Header)) {
		for _, value := range e.Header[name] {
			fmt.Fprintln(out, "  "+escapeText(name+": "+value))
		}
	}
	fmt.Fprintf(out, "\nBody, %s\n%s", humanize.IBytes(uint64(len(e.Body))), escapeLines("  ", string(e.Body[:min(len(e.Body), maxBodyPreviewBytes)])))
	if len(e.Body) > maxBodyPreviewBytes {
		fmt.Fprintln(out, "The body is truncated; --body prints all of it.")
	}
	return out.Flush()
}

var waitDescriptions = map[ops.WaitReason]string{
	ops.WaitRemoved:     "not configured: it was removed from the configuration",
	ops.WaitPaused:      "the destination is paused",
	ops.WaitRouting:     "replayed, until a server applies the current filters",
	ops.WaitImport:      "blocked until its import finishes",
	ops.WaitOrderingKey: "blocked by an earlier event with the same ordering key",
	ops.WaitDebounce:    "debounced",
	ops.WaitRetry:       "waiting to retry",
	ops.WaitCircuitOpen: "the circuit breaker is open: the destination is failing, and gets one attempt per second",
	ops.WaitRateLimit:   "delayed by the rate limit",
	ops.WaitWorker:      "waiting for a worker",
}

func printDelivery(out io.Writer, d ops.Delivery, now time.Time) {
	title, details := "Delivery to "+escapeText(d.Destination), []string{string(d.State)}
	if d.Rerouting {
		title = "Routing again, after a replay"
	}
	switch {
	case d.Stage == "running":
		details = append(details, "running now")
	case d.WaitReason != "":
		details = append(details, waitDescriptions[d.WaitReason])
	}
	if d.NextAttempt.After(now) {
		details = append(details, "next attempt at "+formatLocalTime(d.NextAttempt), formatRelativeTime(d.NextAttempt, now))
	}
	if d.StateAfterFailure != "" {
		details = append(details, string(d.StateAfterFailure)+" unless this attempt succeeds")
	}
	fmt.Fprintf(out, "\n%s: %s\n%s", title, strings.Join(details, ", "), escapeLines("      ", d.RoutingError))
	for _, a := range d.Attempts {
		outcome := "succeeded"
		if a.Error != "" {
			outcome = "failed"
		}
		if a.Status != 0 {
			outcome += fmt.Sprintf(" with status %d", a.Status)
		}
		fmt.Fprintf(out, "  Attempt %d at %s %s after %s\n%s%s", a.Number, formatLocalTime(a.At), outcome, a.Duration.Round(time.Millisecond),
			escapeLines("      ", a.Error), escapeLines("      | ", a.Output))
	}
}
