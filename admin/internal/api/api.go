// Package api is the JSON API of package admin, which authenticates and authorizes its requests. Its OpenAPI
// document is generated from the types here and in package ops.
package api

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/go-hookwell/hookwell/ops"
)

type handlers struct {
	ops *ops.Ops
	log *slog.Logger
}

// RegisterRoutes registers the API on mux, under /api/. With requiresToken, its document declares bearer authentication.
func RegisterRoutes(mux *http.ServeMux, o *ops.Ops, log *slog.Logger, requiresToken bool) {
	h := handlers{o, log}
	config := huma.DefaultConfig("Hookwell admin API", "1")
	// The docs page would load scripts from elsewhere, and schema links would lack the prefix.
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "/api/openapi", "", "", nil
	config.Servers = []*huma.Server{{URL: ".."}}
	// A misspelt filter must not widen a replay.
	config.RejectUnknownQueryParameters = true
	if requiresToken {
		config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
		config.Security = []map[string][]string{{"token": {}}}
	}
	api := humago.New(mux, config)
	api.UseMiddleware(rejectRepeatedParameters)

	registerJSON(api, newGetOperation("/api/status", "getStatus", "The status of sources and destinations, and their problems"), h.getStatus)
	registerJSON(api, newGetOperation("/api/activity", "getActivity", "Time series of the request and attempt counters"), h.getActivity)
	registerJSON(api, newGetOperation("/api/kinds", "listKinds", "The sources and types of stored events"),
		func(ctx context.Context, _ *struct{}) ([]ops.Kind, error) { return h.ops.Kinds(ctx) })
	registerJSON(api, newPostOperation("/api/destinations/{name}/pause", "pauseDestination", "Stop starting attempts, on all instances"), h.setPaused(true))
	registerJSON(api, newPostOperation("/api/destinations/{name}/resume", "resumeDestination", "Undo a pause"), h.setPaused(false))
	h.registerEventRoutes(api)
	h.registerActionRoutes(api)
	h.registerAccessRoutes(api)
}

// rejectRepeatedParameters rejects a query such as state=dead&state=pending, of which huma would read only the first value.
func rejectRepeatedParameters(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	for name, values := range r.URL.Query() {
		if len(values) > 1 && name != "id" {
			WriteProblem(w, http.StatusUnprocessableEntity, name+" is given more than once: make a request for each value")
			return
		}
	}
	next(ctx)
}

func newGetOperation(path, id, summary string) huma.Operation {
	return huma.Operation{Method: http.MethodGet, Path: path, OperationID: id, Summary: summary}
}

func newPostOperation(path, id, summary string) huma.Operation {
	return huma.Operation{Method: http.MethodPost, Path: path, OperationID: id, Summary: summary}
}

type jsonResponse[T any] struct{ Body T }

// registerJSON registers an operation that responds with JSON.
func registerJSON[In, Out any](api huma.API, op huma.Operation, handle func(context.Context, *In) (Out, error)) {
	huma.Register(api, op, func(ctx context.Context, in *In) (*jsonResponse[Out], error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, toStatusError(err)
		}
		return &jsonResponse[Out]{out}, nil
	})
}

// toStatusError maps err to an HTTP status. It keeps the message, since the client is authenticated.
func toStatusError(err error) huma.StatusError {
	_, ambiguous := errors.AsType[*ops.AmbiguousError](err)
	switch {
	case errors.Is(err, ops.ErrForbidden):
		return huma.Error403Forbidden(err.Error())
	case ambiguous, errors.Is(err, ops.ErrExists):
		return huma.Error409Conflict(err.Error())
	case errors.Is(err, ops.ErrNotFound):
		return huma.Error404NotFound(err.Error())
	case errors.Is(err, ops.ErrInvalid):
		return huma.Error422UnprocessableEntity(err.Error())
	default:
		return huma.Error503ServiceUnavailable("the store failed: " + err.Error())
	}
}

// WriteProblem writes an error response in the API's format, from outside an operation.
func WriteProblem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(huma.NewError(status, detail)) // It fails only if the client disconnected.
}
