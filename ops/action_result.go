package ops

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-hookwell/hookwell/inbox/driver"
)

// Plan is the changes that a dry run found. The zero value has none. See [Action].
type Plan struct {
	eventRange driver.Range
	// events has the sorted events of each kind of change. Its keys have no Event.
	events map[driver.Change][]driver.EventID
}

func (p *Plan) addBatch(events []driver.Summary, changes []driver.Change) {
	if p.eventRange.Empty() {
		p.eventRange.From, p.events = events[0].ID, map[driver.Change][]driver.EventID{}
	}
	p.eventRange.To = events[len(events)-1].ID + 1
	for _, change := range changes {
		key := driver.Change{Destination: change.Destination, Offer: change.Offer}
		p.events[key] = append(p.events[key], change.Event)
	}
}

func (p *Plan) contains(change driver.Change) bool {
	_, found := slices.BinarySearch(p.events[driver.Change{Destination: change.Destination, Offer: change.Offer}], change.Event)
	return found
}

// Result counts what an action did, or what a dry run would do. After an error, it counts what was committed.
type Result struct {
	// Matched counts the events that the filter selected.
	Matched int `json:"matched"`
	// Changed counts the events of which a delivery changed, and the unrouted ones that were replayed or discarded.
	// For an erasure, it counts the erased events.
	Changed int `json:"changed"`
	// Rerouted counts the events that a replay only offered.
	Rerouted int `json:"rerouted"`
	// Offered counts the events that a replay offered to destinations that lack them, without
	// knowing which will match them. With [Routes.NewMatcher], they count in Deliveries instead.
	Offered int `json:"offered"`
	// Deliveries counts the deliveries that changed, by destination.
	Deliveries map[string]int `json:"deliveries"`
	// Newest, after a dry run, is the inbox ID of the newest event that matched. See [Filter.UpTo].
	Newest string `json:"newest,omitempty"`
}

// addBatch counts changes. See offerPredictor.predictDeliveries for predicted.
func (r *Result) addBatch(matchedCount int, changes []driver.Change, predicted map[driver.EventID][]string) {
	// Progress may have kept the previous map.
	r.Matched, r.Deliveries = r.Matched+matchedCount, maps.Clone(r.Deliveries)
	changed, affected := map[driver.EventID]bool{}, map[driver.EventID]bool{}
	for _, change := range changes {
		added, isPredicted := predicted[change.Event]
		switch affected[change.Event] = true; {
		case change.Offer && !isPredicted:
			r.Offered++
			continue
		case change.Offer || strings.HasPrefix(change.Destination, driver.RouterPrefix):
			for _, destination := range added {
				r.Deliveries[destination]++
			}
		default:
			r.Deliveries[change.Destination]++
		}
		changed[change.Event] = true
	}
	r.Changed, r.Rerouted = r.Changed+len(changed), r.Rerouted+len(affected)-len(changed)
}
