package api

import (
	"context"
	"time"

	"github.com/go-hookwell/hookwell/ops"
)

type statusInput struct {
	Name   string `query:"name" doc:"A pattern for the names of sources and destinations, in which * matches any text."`
	Source string `query:"source" doc:"Selects this source and its destinations."`
	Only   string `query:"only" enum:"problems,work" doc:"Selects those that have a problem, or a pending delivery."`
	Cursor string `query:"cursor" doc:"The previous page's next."`
	Limit  int    `query:"limit" minimum:"0" doc:"The maximum count of sources, and of destinations. By default, all are listed."`
}

func (h handlers) getStatus(ctx context.Context, in *statusInput) (*ops.Status, error) {
	return h.ops.QueryStatus(ctx, ops.StatusQuery{Name: in.Name, Source: in.Source, Only: ops.StatusSubset(in.Only), Cursor: in.Cursor, Limit: in.Limit})
}

type activityInput struct {
	Minutes int `query:"minutes" default:"60" minimum:"1" maximum:"43200" doc:"The length of the window."`
}

func (h handlers) getActivity(ctx context.Context, in *activityInput) (*ops.Activity, error) {
	return h.ops.Activity(ctx, time.Duration(in.Minutes)*time.Minute)
}

type destinationInput struct {
	Name string `path:"name"`
}

type pauseState struct {
	Paused bool `json:"paused"`
}

func (h handlers) setPaused(paused bool) func(context.Context, *destinationInput) (pauseState, error) {
	set, logMessage := h.ops.Resume, "an operator resumed a destination"
	if paused {
		set, logMessage = h.ops.Pause, "an operator paused a destination"
	}
	return func(ctx context.Context, in *destinationInput) (pauseState, error) {
		err := set(ctx, in.Name)
		if err == nil {
			h.log.InfoContext(ctx, logMessage, "destination", in.Name)
		}
		return pauseState{paused}, err
	}
}
