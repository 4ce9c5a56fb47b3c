// Package tracing creates OpenTelemetry spans for an inbox: one for each request
// received, and one for each attempt, linked to the request that delivered its event.
//
// An attempt may run days later and on another instance, so it starts a trace of
// its own. A traceparent header is untrusted: it becomes a link once the signature
// is verified, and never a parent, so a sender cannot control sampling.
package tracing

import (
	"context"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/go-hookwell/hookwell/inbox"
)

const traceparent = "traceparent"

// Observer returns the observer for [inbox.Config] that creates spans with provider.
func Observer(provider trace.TracerProvider) inbox.Observer {
	t := tracer{provider.Tracer("github.com/go-hookwell/hookwell/tracing")}
	return inbox.Observer{Request: t.startRequestSpan, Attempt: t.startAttemptSpan}
}

// Propagate writes ctx's span into h as a W3C traceparent. As forward.Config's
// Propagate, it makes the application's spans children of the attempt's.
func Propagate(ctx context.Context, h http.Header) {
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(h))
}

type tracer struct{ trace.Tracer }

func (t tracer) startRequestSpan(r *http.Request, source string) (string, func(inbox.Receipt)) {
	// The application's middleware may have taken its span's parent from the sender, so that is a link too.
	ctx, span := t.Start(r.Context(), "receive "+source, trace.WithNewRoot(), trace.WithSpanKind(trace.SpanKindServer),
		trace.WithAttributes(attribute.String("hookwell.source", source)), withLinkTo(r.Context()))
	if !span.IsRecording() {
		return "", func(inbox.Receipt) { span.End() }
	}
	stored := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, stored)
	return stored[traceparent], func(receipt inbox.Receipt) {
		defer span.End()
		switch {
		case receipt.Refusal != nil:
			span.SetAttributes(attribute.String("hookwell.refusal", string(receipt.Refusal.Reason)))
			// By the semantic conventions, a 4xx is the client's error and leaves a server span's status unset.
			if receipt.Refusal.Status >= http.StatusInternalServerError {
				span.SetStatus(codes.Error, "the request was rejected")
			}
		case receipt.Err != nil:
			span.SetStatus(codes.Error, sanitizeUTF8(receipt.Err.Error()))
		case len(receipt.Events) > 0:
			first := receipt.Events[0]
			span.SetAttributes(buildEventAttributes(first.InboxID, first.ID, first.Type)...)
			span.SetAttributes(attribute.Bool("hookwell.repeat", first.Duplicate), attribute.Int("hookwell.events", len(receipt.Events)))
			if sender := trace.LinkFromContext(extractTraceContext(r.Header.Get(traceparent))); sender.SpanContext.IsValid() {
				span.AddLink(sender)
			}
		}
	}
}

func (t tracer) startAttemptSpan(ctx context.Context, e inbox.Event, stored string) (context.Context, func(inbox.Outcome)) {
	ctx, span := t.Start(ctx, "deliver "+e.Destination, trace.WithNewRoot(), trace.WithSpanKind(trace.SpanKindConsumer),
		trace.WithAttributes(buildEventAttributes(e.InboxID, e.ID, e.Type)...),
		trace.WithAttributes(
			attribute.String("hookwell.source", e.Source),
			attribute.String("hookwell.destination", e.Destination),
			attribute.Int("hookwell.attempt", e.Attempt)),
		withLinkTo(extractTraceContext(stored)))
	return ctx, func(o inbox.Outcome) {
		defer span.End()
		span.SetAttributes(attribute.Int("hookwell.status", o.Status),
			attribute.Bool("hookwell.dead", o.Dead), attribute.Bool("hookwell.interrupted", o.Interrupted))
		if o.Err != nil && !o.Interrupted {
			// A handler's error may quote the body, so only the stored attempt has it.
			span.SetStatus(codes.Error, "the attempt failed")
		}
	}
}

func buildEventAttributes(inboxID, providerID, eventType string) []attribute.KeyValue {
	return []attribute.KeyValue{
		attribute.String("hookwell.event", inboxID),
		attribute.String("hookwell.event_id", sanitizeUTF8(providerID)),
		attribute.String("hookwell.type", sanitizeUTF8(eventType)),
	}
}

func extractTraceContext(parent string) context.Context {
	return propagation.TraceContext{}.Extract(context.Background(), propagation.MapCarrier{traceparent: parent})
}

// withLinkTo links to ctx's span, if it has one.
func withLinkTo(ctx context.Context) trace.SpanStartOption {
	if link := trace.LinkFromContext(ctx); link.SpanContext.IsValid() {
		return trace.WithLinks(link)
	}
	return trace.WithLinks()
}

// sanitizeUTF8 replaces invalid UTF-8, which would fail the OTLP export of a whole batch.
func sanitizeUTF8(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }
