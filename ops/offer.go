package ops

import (
	"context"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/payload"
)

// offerPredictor finds the deliveries that a replay's offers will create, with [Routes.NewMatcher].
type offerPredictor struct {
	store  driver.Archive
	routes Routes
	// destination is the filter's, and may be empty.
	destination string
	// bySource has the candidate destinations of each source.
	bySource map[string][]string
	matchers map[string]Matcher
}

// newOfferPredictor returns nil if the current filters of destination are unknown.
func (o *Ops) newOfferPredictor(destination string) *offerPredictor {
	if o.routes == nil {
		return nil
	}
	p := &offerPredictor{store: o.store, routes: o.routes(), destination: destination, bySource: map[string][]string{}, matchers: map[string]Matcher{}}
	for name, source := range p.routes.Destinations {
		if destination == "" || destination == name {
			p.bySource[source] = append(p.bySource[source], name)
		}
	}
	if p.routes.NewMatcher == nil || destination != "" && len(p.bySource) == 0 {
		return nil
	}
	return p
}

// predictDeliveries returns the destinations that each event lacks and matches. An event
// has no entry if that is unknown, as for a source that is not configured.
func (p *offerPredictor) predictDeliveries(ctx context.Context, events []driver.Summary) (map[driver.EventID][]string, error) {
	if p == nil {
		return nil, nil
	}
	var (
		predicted           = map[driver.EventID][]string{}
		missingDestinations = map[driver.EventID][]string{}
		toLoad              []driver.EventID
	)
	for _, e := range events {
		if _, configured := p.routes.Sources[e.Source]; configured || p.destination != "" {
			predicted[e.ID] = nil
		}
		for _, name := range p.bySource[e.Source] {
			if _, exists := e.States[name]; !exists {
				missingDestinations[e.ID] = append(missingDestinations[e.ID], name)
			}
		}
		if missingDestinations[e.ID] != nil {
			toLoad = append(toLoad, e.ID)
		}
	}
	if len(toLoad) == 0 {
		return predicted, nil
	}
	loaded, err := p.store.Load(ctx, toLoad)
	if err != nil {
		return nil, err
	}
	for _, stored := range loaded {
		e, _, err := payload.Unpack(stored.Event)
		if err != nil {
			delete(predicted, stored.ID)
			continue
		}
		for _, name := range missingDestinations[stored.ID] {
			if p.matchers[name] == nil {
				if p.matchers[name], err = p.routes.NewMatcher(name); err != nil {
					return nil, newErrorf(ErrInvalid, "%v", err)
				}
			}
			// After an error, the destination gets a dead delivery.
			if matches, err := p.matchers[name](e); matches || err != nil {
				predicted[stored.ID] = append(predicted[stored.ID], name)
			}
		}
	}
	return predicted, nil
}

// isPredictedEmpty reports whether offering the event is known to create no delivery.
func isPredictedEmpty(predicted map[driver.EventID][]string, event driver.EventID) bool {
	added, isPredicted := predicted[event]
	return isPredicted && len(added) == 0
}
