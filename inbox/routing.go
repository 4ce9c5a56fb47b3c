package inbox

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/payload"
)

// routingTable is one configuration. Reconfigure replaces it atomically.
type routingTable struct {
	sources      map[string]*sourceRoutes
	destinations map[string]*destination // including routers
	retention    Retention
	// erasingSources names the sources that have EraseAfterDelivery.
	erasingSources []string
}

type sourceRoutes struct {
	*hookwell.Source
	destinations []*destination
	router       string
}

type destination struct {
	Destination
	// router is set for a pseudo-destination that routes replayed events.
	router *sourceRoutes
}

// unpackEvent decodes a stored event, whose body may inflate to the limit of its source.
func (b *Inbox) unpackEvent(stored driver.Event) (e hookwell.Event, trace string, err error) {
	e, trace, err = payload.Unpack(stored)
	if source := b.routes.Load().sources[e.Source]; source != nil {
		e.MaxDecodedBody = source.MaxBody()
	}
	return e, trace, err
}

// Check returns the error that [New] would return for these definitions, without a store.
func Check(sources []*hookwell.Source, destinations []Destination) error {
	_, err := newRoutingTable(sources, destinations)
	return err
}

func newRoutingTable(sources []*hookwell.Source, destinations []Destination) (*routingTable, error) {
	r := &routingTable{sources: map[string]*sourceRoutes{}, destinations: map[string]*destination{}}
	for _, s := range sources {
		if s == nil {
			return nil, errors.New("a source is nil: check the error from hookwell.NewSource")
		}
		if r.sources[s.Name()] != nil {
			return nil, fmt.Errorf("source %q: the name is taken by another source", s.Name())
		}
		source := &sourceRoutes{Source: s, router: driver.Router(s.Name())}
		r.sources[s.Name()] = source
		if s.ErasesAfterDelivery() {
			r.erasingSources = append(r.erasingSources, s.Name())
		}
		r.destinations[source.router] = newRouter(source)
	}
	for _, definition := range destinations {
		d, err := definition.withDefaults()
		source := r.sources[d.Source]
		switch {
		case err != nil:
			return nil, fmt.Errorf("destination %q: %w", d.Name, err)
		case source == nil:
			return nil, fmt.Errorf("destination %q: no source is named %q", d.Name, d.Source)
		case r.destinations[d.Name] != nil:
			return nil, fmt.Errorf("destination %q: the name is taken by another destination", d.Name)
		}
		r.destinations[d.Name] = &destination{Destination: d}
		r.destinations[driver.DestinationRouter(d.Name)] = newDestinationRouter(source, r.destinations[d.Name])
		source.destinations = append(source.destinations, r.destinations[d.Name])
	}
	return r, nil
}

// routeEvent returns the deliveries that e should have, which may be none.
func (b *Inbox) routeEvent(s *sourceRoutes, e hookwell.Event) []driver.NewDelivery {
	var deliveries []driver.NewDelivery
	for _, d := range s.destinations {
		m, err := d.Match(Event{Event: e})
		// The top bits stay clear, since replays increment the nonce.
		delivery := driver.NewDelivery{Destination: d.Name, State: driver.Ready, Nonce: rand.Int64N(1 << 62)}
		switch {
		case err != nil:
			delivery.State, delivery.RoutingError = driver.Dead, formatError(err)
			if b.routingErrorLog.Allow() {
				b.log.Error("an event could not be routed, so its delivery is marked dead: `hookwell events show` has the error",
					"destination", d.Name, "event_id", e.ID)
			}
		case !m.Selected:
			continue
		case m.Key != "":
			delivery.OrderingKeyHash, delivery.Debounce, delivery.DebounceLimit = hashOrderingKey(m.Key), d.Debounce, d.DebounceLimit
		}
		deliveries = append(deliveries, delivery)
	}
	return deliveries
}

// hashOrderingKey maps a key, whose length the sender controls, to a nonzero number.
func hashOrderingKey(key string) int64 {
	sum := sha256.Sum256([]byte(key))
	return int64(binary.BigEndian.Uint64(sum[:]) | 1)
}
