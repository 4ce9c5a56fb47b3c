package setup

import (
	"io"
	"slices"
	"strings"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/suggest"
)

// A destinationKind is one way to deliver events. A destination has exactly one.
type destinationKind struct {
	// selectorKey is the key that selects this kind.
	selectorKey string
	// isSelected reports whether selectorKey is set, by the file or by a flag.
	isSelected func(config.Destination) bool
	// optionKeys are the other keys that this kind takes, besides those that all kinds take.
	optionKeys []string
	// build validates the kind's keys, and returns base with its Handler and the kind's defaults.
	//
	// It must open no connection, because `hookwell check` calls it. The closer, which may be
	// nil, must not block, and must let attempts complete that are in flight or start later.
	build func(s *Setup, base inbox.Destination) (inbox.Destination, io.Closer, error)
}

var destinationKinds = []destinationKind{
	{
		selectorKey: "url",
		isSelected:  func(d config.Destination) bool { return d.URL != "" },
		optionKeys:  []string{"headers", "secret", "signed_url", "success", "ca"},
		build:       (*Setup).buildForward,
	},
	{
		selectorKey: "command",
		isSelected:  func(d config.Destination) bool { return d.Command != nil },
		optionKeys:  []string{"dir", "env", "vars"},
		build:       (*Setup).buildCommand,
	},
}

// selectKind returns the kind of the named destination, and rejects the keys of other kinds.
func selectKind(c *config.Config, name string) (destinationKind, error) {
	key := "destinations." + name
	var selected []destinationKind
	var selectorKeys []string
	for _, kind := range destinationKinds {
		selectorKeys = append(selectorKeys, kind.selectorKey)
		if kind.isSelected(c.Destinations[name]) {
			selected = append(selected, kind)
		}
	}
	if len(selected) != 1 {
		return destinationKind{}, c.Errorf(key, "needs either a %s", strings.Join(selectorKeys, " or a "))
	}
	for _, kind := range destinationKinds {
		for _, option := range kind.optionKeys {
			if c.IsInFile(key+"."+option) && !slices.Contains(selected[0].optionKeys, option) {
				return destinationKind{}, c.Errorf(key+"."+option, "is only for a destination with a %s", kind.selectorKey)
			}
		}
	}
	return selected[0], nil
}

func (s *Setup) addDestination(name string) error {
	c, key := s.Config, "destinations."+name
	d := c.Destinations[name]
	if _, ok := c.Sources[d.Source]; !ok {
		if d.Source == "" {
			return c.Errorf(key, "needs a source, one of: %s", suggest.FormatNames(c.SourceNames()))
		}
		return c.Errorf(key+".source", "no source is named %q; there are: %s", d.Source, suggest.FormatNames(c.SourceNames()))
	}
	out, err := buildRouting(c, name)
	if err != nil {
		return err
	}
	kind, err := selectKind(c, name)
	if err != nil {
		return err
	}
	if s.sources[d.Source] == nil {
		return nil // addSource has returned the source's error.
	}
	out, closer, err := kind.build(s, out)
	if err != nil {
		return err
	}
	if closer != nil {
		s.closers = append(s.closers, closer)
	}
	if err := inbox.Check([]*hookwell.Source{s.sources[d.Source]}, []inbox.Destination{out}); err != nil {
		return c.LocateError(key, err)
	}
	s.Destinations, s.destinations[d.Source] = append(s.Destinations, out), append(s.destinations[d.Source], out)
	return nil
}
