package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/expr"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/setup"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/body"
)

// dryRunFlags implement check --event, which routes an event without storing it.
type dryRunFlags struct {
	eventFlags
	file, source string
}

func (f *dryRunFlags) register(cmd *cobra.Command) {
	f.eventFlags.register(cmd)
	cmd.Flags().StringVar(&f.file, "event", "", "route the body or raw HTTP request in this `file`, or on stdin for -")
	cmd.Flags().StringVar(&f.source, "source", "", "the `source` that the event comes from (default all sources)")
}

func (f *dryRunFlags) routeInput(cmd *cobra.Command, w io.Writer, built *setup.Setup) error {
	names := built.Config.SourceNames()
	if f.source != "" {
		if _, err := resolveSourceName(built.Config, f.source); err != nil {
			return err
		}
		names = []string{f.source}
	}
	input, err := readInput(cmd, f.file, "the body")
	if err != nil {
		return err
	}
	if input, err = stripBOM(input); err != nil {
		return usageError{err}
	}
	e := hookwell.Event{Body: input}
	if p, err := parseRequest(input); err == nil {
		e = hookwell.Event{Body: p.candidateBodies[len(p.candidateBodies)-1], Header: p.request.Header, Method: p.request.Method, Query: p.request.URL.RawQuery}
	} else if strings.HasPrefix(string(input[:min(len(input), 6)]), "POST /") {
		return usagef("%s is not an HTTP request: %w", f.file, err)
	}
	e.ID, e.Type = f.id, f.eventType
	if err := f.addHeaders(&e); err != nil {
		return err
	}
	for i, name := range names {
		if i > 0 {
			fmt.Fprintln(w)
		}
		items, err := simulateReceive(built.Config, name, e)
		if err != nil {
			fmt.Fprintf(w, "%s would reject it: %s\n", name, escapeText(err.Error()))
		}
		for _, item := range items {
			f.printMatches(w, built, item.Event)
		}
	}
	return nil
}

// simulateReceive returns the events that a source would store for e, if its sender had signed it.
func simulateReceive(cfg *config.Config, name string, e hookwell.Event) ([]hookwell.Item, error) {
	sc, err := setup.ResolveSource(cfg, name)
	if err != nil {
		return nil, err
	}
	// The real secret may be a public key, which cannot sign.
	secret, _, err := hookwell.GenerateSecret(sc)
	if err != nil {
		return nil, err
	}
	sc.Secrets = []string{secret}
	source, err := hookwell.NewSource(sc)
	if err != nil {
		return nil, err
	}
	r, err := source.Sign(e, "")
	if err == nil {
		e, err = verifySignedRequest(source, r)
	}
	if cause := errors.Unwrap(err); cause != nil {
		return nil, fmt.Errorf("%w: %s", err, strings.Join(strings.Fields(cause.Error()), " "))
	} else if err != nil {
		return nil, err
	}
	return source.Items(e), nil
}

func (f *dryRunFlags) printMatches(w io.Writer, built *setup.Setup, e hookwell.Event) {
	e.ID, e.Type = cmp.Or(f.id, e.ID), cmp.Or(f.eventType, e.Type)
	fmt.Fprintf(w, "From %s, with type %s:\n", e.Source, cmp.Or(escapeText(e.Type), "none (set one with --type)"))
	if _, err := e.JSON(); errors.Is(err, body.ErrNoFields) {
		fmt.Fprintf(w, "  Note that %s, so it has no fields.\n", escapeText(err.Error()))
	} else if err != nil {
		fmt.Fprintf(w, "  Its fields cannot be read: %s.\n", escapeText(err.Error()))
	}
	isRouted := false
	for _, d := range built.ListDestinations(e.Source) {
		decision, reason := explainMatch(d, built.Config.Destinations[d.Name], inbox.Event{Event: e})
		isRouted = isRouted || decision != "no"
		fmt.Fprintf(w, "  %s\t%s\t%s\n", d.Name, decision, escapeText(reason))
	}
	if !isRouted {
		fmt.Fprintln(w, "No destination matches, so it would be stored as unrouted.")
	}
}

// explainMatch returns whether d matches e ("yes", "no", or "dead" if an expression fails) and the reason.
func explainMatch(d inbox.Destination, destinationConfig config.Destination, e inbox.Event) (decision, reason string) {
	m, err := d.Match(e)
	switch {
	case err != nil:
		return "dead", err.Error()
	case !m.Type:
		return "no", "the type does not match " + strings.Join(d.Types, ", ")
	case !m.Selected:
		if when, err := expr.CompileFilter(destinationConfig.When); err == nil && when.DescribeMissingField(e) != "" {
			return "no", "when reads a field that is absent (" + when.DescribeMissingField(e) + ")"
		}
		return "no", "when is false"
	}
	reasons := []string{"no type filter"}
	if d.Types != nil {
		reasons[0] = "the type matches"
	}
	if d.When != nil {
		reasons = append(reasons, "when is true")
	}
	if destinationConfig.OrderBy != "" {
		reasons = append(reasons, "the ordering key is "+cmp.Or(m.Key, "absent, so it is unordered"))
	}
	for _, name := range slices.Sorted(maps.Keys(destinationConfig.Vars)) {
		var value string
		x, err := expr.CompileText(destinationConfig.Vars[name])
		if err == nil {
			value, err = x.EvalText(e)
		}
		if err != nil {
			return "dead", name + ": " + err.Error()
		}
		reasons = append(reasons, name+"="+value)
	}
	return "yes", strings.Join(reasons, "; ")
}
