package cli

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/ops"
)

// filterFlags select events.
type filterFlags struct{ ops.Filter }

func (f *filterFlags) registerAll(cmd *cobra.Command) {
	f.registerWithoutUntil(cmd)
	addFilterFlag(cmd, "until", "only events received before this `time`", func(s string) (err error) {
		f.Until, err = parseTime(s, time.Now())
		return err
	})
}

// registerWithoutUntil registers every filter except --until, which would hide new events from tail.
func (f *filterFlags) registerWithoutUntil(cmd *cobra.Command) {
	addFilterFlag(cmd, "source", "only events of this `source`", func(s string) error { f.Source = s; return nil })
	addFilterFlag(cmd, "destination", "only deliveries to this `destination`", func(s string) error { f.Destination = s; return nil })
	addFilterFlag(cmd, "type", "only types that match this `pattern`, in which * matches anything", func(s string) error { f.Type = s; return nil })
	addFilterFlag(cmd, "search", "only bodies that contain this `text`, as received or decoded (reads every body)", func(s string) error { f.Text = s; return nil })
	var states []string
	for _, s := range ops.States() {
		states = append(states, string(s))
	}
	stateList := "one of " + strings.Join(states, ", ")
	addFilterFlag(cmd, "state", "only deliveries in this `state`: "+stateList, func(s string) error {
		if f.State = ops.State(s); !slices.Contains(states, s) {
			return errors.New("use " + stateList)
		}
		return nil
	})
	registerCompletion(cmd, "state", func() []string { return states })
	addFilterFlag(cmd, "since", "only events received at this `time` or later: 2h, 7d, 2030-01-31 or \"2030-01-31 14:00\"", func(s string) (err error) {
		f.Since, err = parseTime(s, time.Now())
		return err
	})
}

// addFilterFlag registers a flag that rejects an empty or repeated value.
// Either would silently select the wrong events.
func addFilterFlag(cmd *cobra.Command, name, usage string, set func(string) error) {
	isSet := false
	cmd.Flags().Func(name, usage, func(s string) error {
		switch {
		case s == "":
			return errors.New("the value is empty: omit the flag to select all events")
		case isSet:
			return errors.New("the flag may be passed only once")
		}
		isSet = true
		return set(s)
	})
}

// parseTime parses a duration before now, or a date and time in now's zone unless it has an offset.
func parseTime(s string, now time.Time) (time.Time, error) {
	var age config.Duration
	if age.UnmarshalText([]byte(s)) == nil {
		return now.Add(-time.Duration(age)), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02 15:04", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if t, err := time.ParseInLocation(layout, s, now.Location()); err == nil && !t.IsZero() {
			return t, nil
		}
	}
	return time.Time{}, errors.New(`expected a duration such as 90m, 2h or 7d, or a time such as "2030-01-31 14:00" or 2030-01-31T14:00:00Z`)
}
