package tracing_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
	"github.com/go-hookwell/hookwell/internal/testutil/handlertest"
	"github.com/go-hookwell/hookwell/tracing"
)

const senderTraceID = "0123456789abcdef0123456789abcdef"

// senderHeader has the sampled flag unset.
var senderHeader = http.Header{"Traceparent": {"00-" + senderTraceID + "-0123456789abcdef-00"}}

func newFixture(t *testing.T, clock hookwell.Clock, h inbox.Handler) (*handlertest.Fixture, *tracetest.SpanRecorder) {
	spans := tracetest.NewSpanRecorder()
	return handlertest.New(t, hookwelltest.NewSource(t, hookwell.SourceConfig{Scheme: "github"}), inbox.Config{
		Clock: clock, Destinations: []inbox.Destination{{Name: "app", Handler: h}},
		Observers: []inbox.Observer{tracing.Observer(sdk.NewTracerProvider(sdk.WithSpanProcessor(spans)))},
	}), spans
}

func getAttribute(span sdk.ReadOnlySpan, key attribute.Key) string {
	set := attribute.NewSet(span.Attributes()...)
	v, _ := set.Value(key)
	return fmt.Sprint(v.AsInterface())
}

func TestAttemptSpansLinkToRequestSpan(t *testing.T) {
	clock, sent := hookwelltest.NewClock(), http.Header{}
	fixture, spans := newFixture(t, clock, func(ctx context.Context, e inbox.Event) error {
		tracing.Propagate(ctx, sent)
		if e.Attempt == 1 {
			return errors.New("marker from the body")
		}
		return nil
	})
	fixture.Send(hookwell.Event{ID: "a\xffb", Header: senderHeader})
	id := fixture.Result().Event.String()
	clock.Advance(time.Minute)
	fixture.Result()

	ended := spans.Ended()
	if len(ended) != 3 {
		t.Fatalf("%d spans, expected a receipt and two attempts", len(ended))
	}
	receipt := ended[0]
	if receipt.Name() != "receive test" || receipt.Parent().IsValid() || getAttribute(receipt, "hookwell.event_id") != "a\uFFFDb" ||
		len(receipt.Links()) != 1 || receipt.Links()[0].SpanContext.TraceID().String() != senderTraceID {
		t.Errorf("receipt %s: parent %v, links %v, %v", receipt.Name(), receipt.Parent(), receipt.Links(), receipt.Attributes())
	}
	for i, expected := range []codes.Code{codes.Error, codes.Unset} {
		span := ended[i+1]
		if len(span.Links()) != 1 || span.Links()[0].SpanContext.SpanID() != receipt.SpanContext().SpanID() {
			t.Errorf("attempt %d links to %v", i+1, span.Links())
		}
		if span.Name() != "deliver app" || span.Status().Code != expected || strings.Contains(span.Status().Description, "marker") ||
			getAttribute(span, "hookwell.event") != id || getAttribute(span, "hookwell.attempt") != fmt.Sprint(i+1) {
			t.Errorf("attempt %d: %s, %v, %v", i+1, span.Name(), span.Status(), span.Attributes())
		}
	}
	if !strings.Contains(sent.Get("Traceparent"), ended[2].SpanContext().SpanID().String()) {
		t.Errorf("the handler propagated %v", sent)
	}
}

func TestRejectedRequestSpanHasOnlyReason(t *testing.T) {
	fixture, spans := newFixture(t, nil, func(context.Context, inbox.Event) error { return nil })
	forged := httptest.NewRequest(http.MethodPost, "/test", strings.NewReader("{}"))
	forged.Header = senderHeader
	fixture.ServeHTTP(httptest.NewRecorder(), forged)

	span := spans.Ended()[0]
	if getAttribute(span, "hookwell.refusal") != "signature_missing" || len(span.Links()) != 0 || span.Parent().IsValid() {
		t.Errorf("links %v, parent %v, %v", span.Links(), span.Parent(), span.Attributes())
	}
}

func TestOnlyA5xxMarksAServerSpanAsAnError(t *testing.T) {
	for status, expected := range map[int]codes.Code{401: codes.Unset, 405: codes.Unset, 413: codes.Unset, 503: codes.Error} {
		spans := tracetest.NewSpanRecorder()
		observer := tracing.Observer(sdk.NewTracerProvider(sdk.WithSpanProcessor(spans)))
		_, end := observer.Request(httptest.NewRequest(http.MethodPost, "/", nil), "pay")
		end(inbox.Receipt{Refusal: &hookwell.Refusal{Status: status}})
		if code := spans.Ended()[0].Status().Code; code != expected {
			t.Errorf("HTTP status %d: span status %s, expected %s", status, code, expected)
		}
	}
}
