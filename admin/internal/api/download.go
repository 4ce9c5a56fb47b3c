package api

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/danielgtaylor/huma/v2"

	"github.com/go-hookwell/hookwell/ops"
)

const octetStreamType = "application/octet-stream"

func withBinaryResponse(op huma.Operation) huma.Operation {
	op.Responses = map[string]*huma.Response{
		"200": {Content: map[string]*huma.MediaType{octetStreamType: {Schema: &huma.Schema{Type: "string", Format: "binary"}}}},
	}
	return op
}

// fileResponse is always an attachment of no known type, so that no browser runs a sender's bytes.
type fileResponse struct {
	Type        string `header:"Content-Type"`
	Disposition string `header:"Content-Disposition"`
	Body        []byte
}

// buildAttachment loads an event, and returns the result of render as a file.
func (h handlers) buildAttachment(ctx context.Context, id, extension string, render func(*ops.Detail) ([]byte, error)) (*fileResponse, error) {
	d, err := h.ops.Get(ctx, id)
	if err != nil {
		return nil, toStatusError(err)
	}
	if d.Erased {
		return nil, huma.Error410Gone("the event's content was erased")
	}
	if d.Damaged {
		return nil, huma.Error500InternalServerError("the stored event is damaged: restore it from a backup")
	}
	content, err := render(d)
	if err != nil {
		return nil, huma.Error422UnprocessableEntity(err.Error())
	}
	return &fileResponse{octetStreamType, `attachment; filename="` + d.ID + extension + `"`, content}, nil
}

type bodyInput struct {
	ID     string `path:"id"`
	AsJSON bool   `query:"as_json" doc:"The JSON that filters and typed handlers see, such as that within a form."`
}

func (h handlers) getEventBody(ctx context.Context, in *bodyInput) (*fileResponse, error) {
	return h.buildAttachment(ctx, in.ID, ".body", func(d *ops.Detail) ([]byte, error) {
		if in.AsJSON {
			return d.Event().JSON()
		}
		return d.Body, nil
	})
}

type requestInput struct {
	ID string `path:"id"`
}

// getEventRequest writes the event in the form that http.ReadRequest and `hookwell verify` read.
func (h handlers) getEventRequest(ctx context.Context, in *requestInput) (*fileResponse, error) {
	return h.buildAttachment(ctx, in.ID, ".http", func(d *ops.Detail) ([]byte, error) {
		if _, sent := d.Header["User-Agent"]; !sent {
			d.Header.Set("User-Agent", "") // or Write would add Go's
		}
		target := &url.URL{Host: "localhost", Path: "/webhooks/" + d.Source, RawQuery: d.Query}
		if path, err := url.PathUnescape(d.Path); err == nil {
			target.Path, target.RawPath = target.Path+path, target.Path+d.Path
		}
		r := &http.Request{
			Method: cmp.Or(d.Method, http.MethodPost), Header: d.Header, ContentLength: int64(len(d.Body)),
			URL: target,
		}
		if len(d.Body) > 0 {
			r.Body = io.NopCloser(bytes.NewReader(d.Body))
		}
		var raw bytes.Buffer
		err := r.Write(&raw)
		return raw.Bytes(), err
	})
}
