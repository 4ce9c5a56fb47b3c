package alert

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

const (
	postTimeout = 10 * time.Second
	// postLeaseDuration is the lease of the instance that started a post.
	postLeaseDuration = time.Minute
)

// stage is the state of an incident. Each transition is a compare-and-swap of its
// metadata entry, which succeeds on only one instance.
type stage string

const (
	stageWatching stage = "watching" // the condition has not lasted for its minDuration
	stageOpening  stage = "opening"  // the first message is due
	stageOpen     stage = "open"
	stageClosing  stage = "closing" // the second message is due
)

// incident is stored as JSON in a metadata entry.
type incident struct {
	condition
	ID    string    `json:"id"`
	Stage stage     `json:"stage"`
	Since time.Time `json:"since"`
	// Changed is when the due message became true.
	Changed      time.Time `json:"changed,omitzero"`
	ClaimedUntil time.Time `json:"claimed_until,omitzero"`
}

// tracker runs the state machine of one incident.
type tracker struct {
	*Monitor
	key, storedValue string
	skipPosts        bool
	incident
}

// errConflict means that another instance has changed the incident, and continues with it.
var errConflict = errors.New("the incident was changed concurrently")

// advanceIncident makes every transition that is due. current is nil if the condition is absent.
func (t *tracker) advanceIncident(ctx context.Context, current *condition) (err error) {
	if t.storedValue != "" {
		if err := json.Unmarshal([]byte(t.storedValue), &t.incident); err != nil {
			return fmt.Errorf("read incident %s: %w", t.key, err)
		}
	}
	for now := t.cfg.Ops.Now().UTC(); err == nil; {
		switch {
		case t.Stage == "" && current != nil:
			t.incident = incident{ID: rand.Text(), Since: now}
			err = t.saveStage(ctx, stageWatching)
		case t.Stage == stageWatching && current == nil:
			err = t.saveStage(ctx, "")
		case t.Stage == stageWatching && now.Sub(t.Since) >= current.minDuration:
			t.condition, t.Changed = *current, now
			err = t.saveStage(ctx, stageOpening)
		case t.Stage == stageOpen && current == nil:
			t.Changed = now
			err = t.saveStage(ctx, stageClosing)
		case t.skipPosts:
			return nil
		case t.Stage == stageOpening && !now.Before(t.ClaimedUntil):
			err = t.postMessage(ctx, "opened", t.Problem, stageOpen)
		case t.Stage == stageClosing && !now.Before(t.ClaimedUntil):
			err = t.postMessage(ctx, "resolved", "Resolved: "+t.Recovery, "")
		default:
			return nil
		}
	}
	if errors.Is(err, errConflict) {
		return nil
	}
	return err
}

// saveStage stores the incident at a stage, or deletes it if that is empty.
func (t *tracker) saveStage(ctx context.Context, next stage) error {
	var value []byte
	if t.Stage = next; next != "" {
		value, _ = json.Marshal(t.incident) // Its fields always encode.
	}
	ctx, cancel := context.WithTimeout(ctx, postTimeout)
	defer cancel()
	swapped, err := t.cfg.Ops.CompareAndSwapMetadata(ctx, t.key, t.storedValue, string(value))
	if t.storedValue = string(value); err == nil && !swapped {
		return errConflict
	}
	return err
}

// message has Slack's one required field, and those that Standard Webhooks suggests.
type message struct {
	Text      string    `json:"text"`
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Data      struct {
		Incident    string    `json:"incident"`
		Kind        string    `json:"kind"`
		Source      string    `json:"source,omitempty"`
		Destination string    `json:"destination,omitempty"`
		Since       time.Time `json:"since"`
	} `json:"data"`
}

// postMessage claims the due message, sends it, and enters the stage next only on success.
func (t *tracker) postMessage(ctx context.Context, change, text string, next stage) error {
	t.ClaimedUntil = t.cfg.Ops.Now().UTC().Add(postLeaseDuration)
	if err := t.saveStage(ctx, t.Stage); err != nil {
		return err
	}
	m := message{Text: "Hookwell: " + text, Type: "alert." + change, Timestamp: t.Changed}
	m.Data.Incident, m.Data.Kind, m.Data.Source, m.Data.Destination, m.Data.Since = t.ID, t.Kind, t.Source, t.Destination, t.Since
	body, _ := json.Marshal(m) // Its fields always encode.

	err := t.sendRateLimited(ctx, t.ID+"_"+change, body)
	if err != nil {
		next, err = t.Stage, fmt.Errorf("post %q: %w", text, err)
	} else {
		t.cfg.Logger.Info("an alert was posted", "text", text)
	}
	// The outcome is saved even during shutdown, so that a restart neither resends the message nor waits for the lease.
	t.ClaimedUntil = time.Time{}
	if saveErr := t.saveStage(context.WithoutCancel(ctx), next); err == nil {
		return saveErr
	}
	return err
}
