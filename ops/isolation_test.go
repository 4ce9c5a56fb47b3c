package ops_test

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

type actionFunc func(context.Context, ops.Filter, ops.Action) (ops.Result, error)

var destinationNames = []string{"debounced", "ordered", "plain"}

// isolationStep is some traffic, and then one operation on one destination.
type isolationStep struct {
	eventTypes []string
	// outcomes, and typePatterns, have an entry for each of destinationNames.
	outcomes     []error
	typePatterns []string
	elapsed      time.Duration

	operation   string
	filter      ops.Filter
	eventIndex  int // of the event to name by ID, if it is below the event count
	includeDone bool
}

var isolationSteps = rapid.Custom(func(t *rapid.T) isolationStep {
	return isolationStep{
		eventTypes:   rapid.SliceOfN(rapid.SampledFrom([]string{"x", "y"}), 0, 2).Draw(t, "eventTypes"),
		outcomes:     rapid.SliceOfN(rapid.SampledFrom([]error{errPermanent, errRetryAfter, nil}), 3, 3).Draw(t, "outcomes"),
		typePatterns: rapid.SliceOfN(rapid.SampledFrom([]string{"*", "x"}), 3, 3).Draw(t, "typePatterns"),
		elapsed:      rapid.SampledFrom([]time.Duration{time.Minute, 0, 2 * time.Hour}).Draw(t, "elapsed"),
		operation:    rapid.SampledFrom([]string{"replay", "discard", "replay", "pause", "resume"}).Draw(t, "operation"),
		filter: ops.Filter{
			Destination: rapid.SampledFrom(destinationNames).Draw(t, "destination"),
			State:       rapid.SampledFrom(append([]ops.State{"", ""}, ops.States()...)).Draw(t, "state"),
		},
		eventIndex:  rapid.SampledFrom([]int{1000, 1000, 0, 3, 10}).Draw(t, "eventIndex"),
		includeDone: rapid.Bool().Draw(t, "includeDone"),
	}
})

// loadDeliveries returns every stored delivery, by destination and event.
func (f *workerFixture) loadDeliveries() map[string]map[driver.EventID]driver.Delivery {
	var ids []driver.EventID
	for _, e := range f.Events() {
		ids = append(ids, inboxtest.Must(driver.ParseEventID(e.ID)))
	}
	all := map[string]map[driver.EventID]driver.Delivery{}
	for _, e := range inboxtest.Must(f.Store.Load(f.T.Context(), ids)) {
		for _, d := range e.Deliveries {
			if all[d.Destination] == nil {
				all[d.Destination] = map[driver.EventID]driver.Delivery{}
			}
			all[d.Destination][e.ID] = d
		}
	}
	return all
}

func TestOperationOnOneDestinationChangesNoOther(t *testing.T) {
	if testing.Short() {
		t.Skip("this is slow under the race detector")
	}
	runOnBothStores(t, func(t *testing.T, f *workerFixture) {
		eventCount, changeCount := 0, 0
		for seed := range 80 {
			step := isolationSteps.Example(seed)
			label := fmt.Sprintf("seed %d, %+v: ", seed, step)
			f.configureDestinations(
				inbox.Destination{Name: "debounced", Types: step.typePatterns[:1], OrderBy: orderByType, Debounce: time.Second},
				inbox.Destination{Name: "ordered", Types: step.typePatterns[1:2], OrderBy: orderByType},
				inbox.Destination{Name: "plain", Types: step.typePatterns[2:]},
			)
			for i, name := range destinationNames {
				f.outcomes[name] = step.outcomes[i]
			}
			for _, eventType := range step.eventTypes {
				f.receiveEvents(eventType, fmt.Sprint(eventCount))
				eventCount++
			}
			f.Clock.Advance(step.elapsed)
			f.Drain()

			before, selected := f.loadDeliveries(), step.filter.Destination
			if step.eventIndex < eventCount {
				step.filter.IDs = []string{fmt.Sprint(step.eventIndex)}
			}
			switch apply := map[string]actionFunc{"replay": f.Ops.Replay, "discard": f.Ops.Discard}[step.operation]; step.operation {
			case "pause":
				inboxtest.RequireNoError(t, f.Ops.Pause(t.Context(), selected))
			case "resume":
				inboxtest.RequireNoError(t, f.Ops.Resume(t.Context(), selected))
			default:
				planned := inboxtest.Must(apply(t.Context(), step.filter, ops.Action{IncludeDone: step.includeDone, DryRun: true}))
				inboxtest.RequireEqual(t, label+"deliveries after the dry run", f.loadDeliveries(), before)
				planned.Newest = ""
				inboxtest.RequireEqual(t, label+"result", inboxtest.Must(apply(t.Context(), step.filter, ops.Action{IncludeDone: step.includeDone})), planned)

				changed, after := 0, f.loadDeliveries()[selected]
				for id, d := range before[selected] {
					// A delivery that only became the head of its ordering key's queue is not counted.
					if promoted := d.State == driver.Blocked && after[id].State.Pending(); !promoted && !reflect.DeepEqual(d, after[id]) {
						changed++
					}
				}
				inboxtest.RequireEqual(t, label+"changed deliveries", changed, planned.Deliveries[selected])
				inboxtest.RequireEqual(t, label+"offered events", len(after)-len(before[selected]), planned.Offered)
				changeCount += changed
			}
			f.Drain()

			after := f.loadDeliveries()
			for _, name := range destinationNames {
				if name != selected {
					inboxtest.RequireEqual(t, label+"deliveries to "+name, after[name], before[name])
				}
			}
			for name, deliveries := range after {
				for id, d := range deliveries {
					if d.AwaitsRouting() || strings.HasPrefix(name, driver.RouterPrefix) && d.State != driver.Unrouted {
						t.Fatalf("%sevent %s was left with %+v", label, id, d)
					}
				}
			}
			inboxtest.RequireEqual(t, label+"event count", len(f.Events()), eventCount)
		}
		if changeCount < 50 {
			t.Errorf("the operations changed only %d deliveries, expected at least 50", changeCount)
		}
	})
}
