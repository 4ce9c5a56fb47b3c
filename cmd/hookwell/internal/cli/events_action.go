package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/ops"
)

// eventsAction implements the replay, discard and erase commands.
type eventsAction struct {
	filterFlags
	ops.Action
	limit       uint
	yes, asJSON bool

	verb, pastTense string
	isErasure       bool
	apply           func(*ops.Ops, context.Context, ops.Filter, ops.Action) (ops.Result, error)
	// explainUnchanged returns the reason why some matching events did not change.
	explainUnchanged func(ops.Result) string
}

func newEventsReplayCommand(store *storeFlags) *cobra.Command {
	a := &eventsAction{verb: "Replay", pastTense: "Replayed", apply: (*ops.Ops).Replay}
	a.explainUnchanged = func(r ops.Result) (text string) {
		if r.Rerouted > 0 && !a.IncludeDone && a.Destination == "" {
			text += fmt.Sprintf(" %s had no delivery to replay: --include-done also replays successful ones.", formatCount(r.Rerouted, "event"))
		}
		if unchangedCount := r.Matched - r.Changed - r.Rerouted; unchangedCount > 0 {
			text += fmt.Sprintf(" Skipped %s: already pending, erased, done without --include-done, or discarded and not selected by ID or state.",
				formatCount(unchangedCount, "event"))
		}
		return text
	}
	cmd := &cobra.Command{
		Use:   "replay [ID...]",
		Short: "Run deliveries again",
		Long: `Run the selected deliveries again, with their attempt limit reset. A running server delivers them,
and first applies each destination's current types, when and order_by.
Destinations that were added later receive the events that match their filters.`,
		Example: `  hookwell events replay evt_123
  hookwell events replay --state dead --destination billing --since 6h --yes
  hookwell events replay --destination added --since 7d`,
	}
	cmd.Flags().BoolVar(&a.IncludeDone, "include-done", false, "also replay successful deliveries, with a new idempotency key")
	return a.register(cmd, store)
}

func newEventsDiscardCommand(store *storeFlags) *cobra.Command {
	a := &eventsAction{verb: "Discard", pastTense: "Discarded", apply: (*ops.Ops).Discard}
	a.explainUnchanged = func(r ops.Result) string {
		if r.Matched == r.Changed {
			return ""
		}
		return fmt.Sprintf(" %s had no delivery to discard.", formatCount(r.Matched-r.Changed, "event"))
	}
	return a.register(&cobra.Command{
		Use:   "discard [ID...]",
		Short: "Discard pending and dead deliveries, and unrouted events",
		Long: `Discard the selected deliveries that are pending or dead, and unrouted events.
Until retention deletes them, a replay restores them.`,
		Example: `  hookwell events discard --state dead --destination analytics
  hookwell events discard --state unrouted --type ping`,
	}, store)
}

func (a *eventsAction) register(cmd *cobra.Command, store *storeFlags) *cobra.Command {
	a.registerAll(cmd)
	cmd.Flags().UintVar(&a.limit, "limit", 0, "select only the newest `N` matching events")
	cmd.Flags().BoolVar(&a.All, "all", false, "select every event, with no filter")
	cmd.Flags().BoolVarP(&a.yes, "yes", "y", false, "skip the confirmation prompt")
	cmd.Flags().BoolVar(&a.DryRun, "dry-run", false, "print what would change, and change nothing")
	cmd.Flags().BoolVar(&a.asJSON, "json", false, "print the counts as JSON")
	cmd.ValidArgsFunction, cmd.RunE = cobra.NoFileCompletions, store.withOps(a.run)
	return cmd
}

func (a *eventsAction) run(cmd *cobra.Command, o *ops.Ops, ids []string) error {
	// Resolve every ID first, so that an unknown or ambiguous one changes nothing.
	for _, id := range ids {
		e, err := o.Resolve(cmd.Context(), a.Source, id)
		if err != nil {
			return err
		}
		if e.Erased && cmd.Name() == "replay" {
			return fmt.Errorf("event %s cannot be replayed: %w", e.ID, errErased)
		}
		a.IDs = append(a.IDs, e.ID)
	}
	if a.Limit = int(min(a.limit, math.MaxInt)); a.Empty() && !a.All && a.Limit == 0 {
		return usagef("no events selected to %s: pass IDs, a filter such as --state dead, or --all", cmd.Name())
	}
	if !a.DryRun {
		a.Plan = new(ops.Plan)
	}
	dryRun := a.Action
	dryRun.DryRun = true
	result, err := a.apply(o, cmd.Context(), a.Filter, dryRun)
	if err != nil {
		return err
	}
	verb := "Would " + strings.ToLower(a.verb)
	if !a.DryRun {
		verb, result.Newest = a.pastTense, ""
	}
	// An erasure runs even with nothing to change, to complete one that was interrupted.
	if planned := result; !a.DryRun && (planned.Changed+planned.Rerouted > 0 || a.isErasure) {
		if err := a.confirmPlan(cmd, planned); err != nil {
			return err
		}
		if result, err = a.applyWithProgress(cmd, o, planned.Matched); err != nil {
			return fmt.Errorf("stopped after %s of %s: %w", humanize.Comma(int64(result.Matched)), formatCount(planned.Matched, "event"), err)
		}
	}
	switch {
	case a.asJSON:
		err = printJSONLine(cmd.OutOrStdout(), result)
	case result.Matched == 0:
		_, err = fmt.Fprintln(cmd.OutOrStdout(), "No events match.")
	default:
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s %s.%s\n", verb, a.describeResult(result), a.explainUnchanged(result))
	}
	return err
}

// describeResult returns text such as "3 deliveries (analytics: 2, app: 1) of 2 events".
func (a *eventsAction) describeResult(r ops.Result) string {
	var (
		counts []string
		total  int64
	)
	for _, name := range slices.Sorted(maps.Keys(r.Deliveries)) {
		counts = append(counts, escapeText(name)+": "+humanize.Comma(int64(r.Deliveries[name])))
		total += int64(r.Deliveries[name])
	}
	text := formatCount(r.Changed, "event")
	if total > 0 {
		deliveries := fmt.Sprintf("%s %s (%s)", humanize.Comma(total), english.PluralWord(int(total), "delivery", ""), joinFirst(counts, 20))
		if a.isErasure {
			return text + ", discarding " + deliveries
		}
		text = deliveries + " of " + text
	}
	if r.Offered == 0 {
		return text
	}
	target := "any destination added later"
	if a.Destination != "" {
		target = a.Destination + ", which receives those that match its filters"
	}
	if r.Changed == 0 {
		return formatCount(r.Offered, "event") + " only to " + target
	}
	return text + ", with " + formatCount(r.Offered, "event") + " offered to " + target
}

func (a *eventsAction) confirmPlan(cmd *cobra.Command, planned ops.Result) error {
	if a.yes || planned.Changed+planned.Rerouted == 0 {
		return nil
	}
	warning := ""
	if a.IncludeDone {
		warning = ", including successful deliveries"
	} else if a.isErasure {
		warning = ", irreversibly"
	}
	cmd.PrintErrf("%s %s%s? [y/N] ", a.verb, a.describeResult(planned), warning)
	scanner := bufio.NewScanner(cmd.InOrStdin())
	hasResponse := scanner.Scan()
	if !hasResponse || !isTerminal(cmd.InOrStdin()) {
		cmd.PrintErrln()
	}
	switch response := strings.ToLower(strings.TrimSpace(scanner.Text())); {
	case !hasResponse:
		return usagef("no confirmation on stdin, so nothing was changed: pass --yes to skip the prompt")
	case response != "y" && response != "yes":
		return errors.New("nothing was changed")
	}
	return nil
}

func (a *eventsAction) applyWithProgress(cmd *cobra.Command, o *ops.Ops, total int) (ops.Result, error) {
	ctx, stop := newSignalContext(cmd)
	defer stop()
	progress := newProgress(cmd)
	defer progress.clearLine()
	a.Progress = func(r ops.Result) {
		progress.printLine(func() string { return humanize.Comma(int64(r.Matched)) + " of " + formatCount(total, "event") })
	}
	return a.apply(o, ctx, a.Filter, a.Action)
}
