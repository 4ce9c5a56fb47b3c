package setup

import (
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/expr"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/ops"
)

// ListRoutes returns the configured sources and destinations, without reading any secret.
func ListRoutes(c *config.Config) ops.Routes {
	r := ops.Routes{Sources: map[string][]string{}, Destinations: map[string]string{}}
	for name := range c.Sources {
		r.Sources[name] = nil
	}
	for name, d := range c.Destinations {
		r.Destinations[name] = d.Source
	}
	r.NewMatcher = func(name string) (ops.Matcher, error) {
		d, err := buildRouting(c, name)
		return func(e hookwell.Event) (bool, error) {
			match, err := d.Match(inbox.Event{Event: e})
			return match.Selected, err
		}, err
	}
	return r
}

// buildRouting returns the named destination without its Handler.
func buildRouting(c *config.Config, name string) (inbox.Destination, error) {
	d, key := c.Destinations[name], "destinations."+name
	out := inbox.Destination{
		Name: name, Source: d.Source, Types: d.Types,
		Debounce: time.Duration(d.Debounce), DebounceLimit: time.Duration(d.DebounceLimit),
		Concurrency: int(d.Concurrency), Rate: inbox.Rate(d.Rate), Timeout: time.Duration(d.Timeout),
		Retry: inbox.Retry{Attempts: int(d.Retry.Attempts), Initial: time.Duration(d.Retry.Initial), Max: time.Duration(d.Retry.Max)},
	}
	if d.When != "" {
		when, err := expr.CompileFilter(d.When)
		if err != nil {
			return out, c.Errorf(key+".when", "%w", err)
		}
		out.When = when.Match
	}
	if d.OrderBy != "" {
		orderBy, err := expr.CompileText(d.OrderBy)
		if err != nil {
			return out, c.Errorf(key+".order_by", "%w", err)
		}
		out.OrderBy = orderBy.EvalText
	}
	return out, nil
}
