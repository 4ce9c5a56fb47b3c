package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/go-hookwell/hookwell/ops"
)

const jsonLinesType = "application/x-ndjson"

func (h handlers) registerActionRoutes(api huma.API) {
	schema := api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[progress](), true, "")
	newActionOperation := func(path, id, summary string) huma.Operation {
		op := newPostOperation(path, id, summary)
		op.Description = "It runs until it completes or the client disconnects. Committed changes are not rolled back."
		op.Responses = map[string]*huma.Response{"200": {
			Description: "The totals or, with Accept: " + jsonLinesType + ", a line of them after each commit.",
			Content:     map[string]*huma.MediaType{"application/json": {Schema: schema}, jsonLinesType: {Schema: schema}},
		}}
		return op
	}
	huma.Register(api, newActionOperation("/api/replay", "replayEvents", "Run the selected deliveries again"),
		func(_ context.Context, in *replayInput) (*huma.StreamResponse, error) {
			return h.runAction("replayed", h.ops.Replay, in.toOps(), ops.Action{All: in.All, DryRun: in.DryRun, IncludeDone: in.IncludeDone}), nil
		})
	huma.Register(api, newActionOperation("/api/discard", "discardEvents", "Discard the selected deliveries"),
		func(_ context.Context, in *actionInput) (*huma.StreamResponse, error) {
			return h.runAction("discarded", h.ops.Discard, in.toOps(), ops.Action{All: in.All, DryRun: in.DryRun}), nil
		})
	huma.Register(api, newActionOperation("/api/erase", "eraseEvents", "Irreversibly remove the content of the selected events"),
		func(_ context.Context, in *actionInput) (*huma.StreamResponse, error) {
			return h.runAction("erased", h.ops.Erase, in.toOps(), ops.Action{All: in.All, DryRun: in.DryRun}), nil
		})
}

type actionInput struct {
	Filter
	All    bool `query:"all" doc:"Allows an empty filter, which selects every event."`
	DryRun bool `query:"dry_run" doc:"Returns the counts and changes nothing."`
}

type replayInput struct {
	Filter
	All         bool `query:"all" doc:"Allows an empty filter, which selects every event."`
	DryRun      bool `query:"dry_run" doc:"Returns the counts and changes nothing."`
	IncludeDone bool `query:"include_done" doc:"Redo successes too, under new idempotency keys."`
}

// progress contains an action's totals so far.
type progress struct {
	ops.Result
	Finished bool   `json:"finished"`
	Error    string `json:"error,omitempty" doc:"Why it stopped early. The counts are of the committed changes."`
}

type actionFunc func(context.Context, ops.Filter, ops.Action) (ops.Result, error)

// runAction runs within the request, so that no job is stored and any instance can serve it.
func (h handlers) runAction(verb string, handle actionFunc, f ops.Filter, a ops.Action) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		r, w := humago.Unwrap(ctx)
		if err := validateActionRequest(r, f, a); err != nil {
			WriteProblem(w, http.StatusUnprocessableEntity, err.Error())
			return
		}
		control := http.NewResponseController(w)
		_, _ = control.SetReadDeadline(time.Time{}), control.SetWriteDeadline(time.Time{}) // The server's timeouts may be too short.
		w.Header().Set("Content-Type", "application/json")
		streamed := false
		writeProgress := func(p progress) { _, _ = json.NewEncoder(w).Encode(p), control.Flush() } // A disconnect cancels the context.
		if strings.Contains(r.Header.Get("Accept"), jsonLinesType) {
			w.Header().Set("Content-Type", jsonLinesType)
			w.Header().Set("X-Accel-Buffering", "no")
			a.Progress = func(totals ops.Result) { streamed = true; writeProgress(progress{Result: totals}) }
		}

		result, err := handle(r.Context(), f, a)
		if result.Matched > 0 && !a.DryRun {
			h.log.InfoContext(r.Context(), "an operator "+verb+" events", "matched", result.Matched, "changed", result.Changed,
				"deliveries", result.Deliveries, "finished", err == nil)
		}
		switch {
		case err == nil:
			writeProgress(progress{Result: result, Finished: true})
		case streamed:
			writeProgress(progress{Result: result, Error: err.Error()})
		default:
			statusErr := toStatusError(err)
			WriteProblem(w, statusErr.GetStatus(), statusErr.Error())
		}
	}}
}

// validateActionRequest rejects a request that would select more events than the client intended.
func validateActionRequest(r *http.Request, f ops.Filter, a ops.Action) error {
	// A chunked body has no Content-Length, and may be empty.
	if r.Body != nil {
		if _, err := io.ReadFull(r.Body, make([]byte, 1)); !errors.Is(err, io.EOF) {
			return errors.New("the filter goes in the query, and the request takes no body")
		}
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return errors.New("the query is malformed: percent-encode its values")
	}
	for name, values := range query {
		if slices.Contains(values, "") {
			return errors.New(name + " is empty: set a value, or omit it")
		}
	}
	if f.Empty() && !a.All {
		return errors.New("select the events by ID or with a filter such as state=dead, or pass all=true")
	}
	return nil
}
