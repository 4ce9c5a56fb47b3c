package alert

import (
	"context"
	"time"

	"github.com/go-hookwell/hookwell/ops"
)

// incidentKeyPrefix starts the metadata key of each incident.
const incidentKeyPrefix = "alert/"

// minBacklogDuration keeps a replay of old events from opening a backlog incident immediately.
const minBacklogDuration = time.Minute

// minStallDuration gives workers time to claim old deliveries after a resume or an import.
const minStallDuration = 10 * time.Second

// condition is an [ops.Problem] that can open an incident. It contains no sender's
// text, so it needs no escaping for a chat service.
type condition struct {
	Kind        string `json:"kind"`
	Source      string `json:"source,omitempty"`
	Destination string `json:"destination,omitempty"`
	// Problem and Recovery are the texts of the opening and the resolving message.
	Problem  string `json:"problem"`
	Recovery string `json:"recovery"`
	// minDuration is how long the condition must last to open an incident.
	minDuration time.Duration
}

// findConditions returns the current conditions, by metadata key.
func (m *Monitor) findConditions(ctx context.Context) (map[string]*condition, error) {
	conditions := map[string]*condition{}
	thresholds := ops.Thresholds{BacklogAge: m.cfg.BacklogAge, UnroutedCount: m.cfg.Unrouted, MaxSilence: m.cfg.ExpectEvery}
	problems, err := m.cfg.Ops.FindProblems(ctx, thresholds)
	for _, problem := range problems {
		if c := m.newCondition(problem); c != nil {
			conditions[incidentKeyPrefix+c.Kind+"/"+c.Source+"/"+c.Destination] = c
		}
	}
	return conditions, err
}

// newCondition returns nil for a kind of problem that opens no incident.
func (m *Monitor) newCondition(p ops.Problem) *condition {
	c := &condition{Source: p.Source, Destination: p.Destination, Problem: p.Message}
	source, destination := "Source "+p.Source, "Destination "+p.Destination
	switch p.Kind {
	case ops.ProblemDead:
		c.Kind, c.Recovery = "dead", destination+" has no dead events left."
		c.Problem += " See `hookwell events list --state dead`, then replay or discard them."
	case ops.ProblemUnroutable:
		c.Kind, c.Recovery = "dead", source+" has no events left that could not be routed."
		c.Problem += " See `hookwell events list --state dead`."
	case ops.ProblemUnrouted:
		c.Kind, c.Recovery = "unrouted", source+" has fewer unrouted events than the threshold."
		c.Problem += " See `hookwell events list --state unrouted`."
	case ops.ProblemBacklog:
		c.Kind, c.Recovery = "backlog", destination+" has caught up."
		c.minDuration = min(minBacklogDuration, m.cfg.BacklogAge)
	case ops.ProblemStalled:
		c.Kind, c.Recovery = "stalled", destination+" is no longer stalled."
		c.Problem += " " + p.Hint
		c.minDuration = minStallDuration
	case ops.ProblemRefusals:
		c.Kind, c.Recovery = "refusals", source+" verifies requests again. Ask the provider to resend the rejected events."
		c.minDuration = m.cfg.RefusalsFor
	case ops.ProblemNoEvents:
		c.Kind, c.Recovery = "silent", source+" is getting events."
		c.minDuration = m.cfg.ExpectEvery[p.Source]
	case ops.ProblemSilent:
		c.Kind, c.Recovery = "silent", source+" is getting events again."
	default:
		return nil
	}
	return c
}
