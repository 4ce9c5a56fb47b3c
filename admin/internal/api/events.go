package api

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/go-hookwell/hookwell/ops"
)

func (h handlers) registerEventRoutes(api huma.API) {
	registerJSON(api, newGetOperation("/api/events", "listEvents", "One page of events, newest first"), h.listEvents)
	registerJSON(api, newGetOperation("/api/count", "countEvents", "The number of matching events"), h.countEvents)
	registerJSON(api, newGetOperation("/api/events/{id}", "getEvent", "One event, with its deliveries and attempts"), h.getEvent)
	huma.Register(api, withBinaryResponse(newGetOperation("/api/events/{id}/body", "getEventBody", "The exact bytes of the body")), h.getEventBody)
	huma.Register(api, withBinaryResponse(newGetOperation("/api/events/{id}/request", "getEventRequest", "The event as a raw HTTP request")), h.getEventRequest)
}

// Filter is the query that lists, counts and actions share. It is exported only
// because huma ignores unexported embedded fields.
type Filter struct {
	IDs         []string  `query:"id,explode" maxItems:"1000" doc:"The inbox ID or the provider's ID. It may be repeated."`
	Source      string    `query:"source"`
	Type        string    `query:"type" doc:"A pattern in which * matches anything."`
	Destination string    `query:"destination" doc:"Selects deliveries to this destination. An action changes no other's."`
	State       string    `query:"state" enum:"pending,done,dead,unrouted,superseded,discarded" doc:"Selects deliveries in this state, and the events that have one."`
	Since       time.Time `query:"since" doc:"The earliest time of arrival."`
	Until       time.Time `query:"until" doc:"Arrival is before this time."`
	Text        string    `query:"text" doc:"Text in the body, as received or as decoded."`
	UpTo        string    `query:"up_to" doc:"The inbox ID of the newest event to select. Pass the newest of a count or a dry run, to exclude later arrivals."`
}

func (f Filter) toOps() ops.Filter {
	return ops.Filter{
		IDs: f.IDs, Source: f.Source, Type: f.Type, Destination: f.Destination, State: ops.State(f.State),
		Since: f.Since, Until: f.Until, Text: f.Text, UpTo: f.UpTo,
	}
}

type listInput struct {
	Filter
	Cursor      string `query:"cursor" doc:"The previous page's next."`
	Limit       int    `query:"limit" default:"50" minimum:"1" maximum:"1000"`
	OldestFirst bool   `query:"oldest_first"`
}

func (h handlers) listEvents(ctx context.Context, in *listInput) (ops.Page, error) {
	return h.ops.List(ctx, in.toOps(), ops.Paging{Cursor: in.Cursor, Limit: in.Limit, OldestFirst: in.OldestFirst})
}

type countInput struct {
	Filter
	Limit int `query:"limit" minimum:"0" doc:"The maximum count. By default, all events are counted."`
}

func (h handlers) countEvents(ctx context.Context, in *countInput) (ops.Count, error) {
	return h.ops.Count(ctx, in.toOps(), in.Limit)
}

type eventInput struct {
	ID       string `path:"id" doc:"The inbox ID or the provider's ID."`
	OmitBody bool   `query:"omit_body"`
}

func (h handlers) getEvent(ctx context.Context, in *eventInput) (*ops.Detail, error) {
	d, err := h.ops.Get(ctx, in.ID)
	if err == nil && in.OmitBody {
		d.Body = []byte{}
	}
	return d, err
}
