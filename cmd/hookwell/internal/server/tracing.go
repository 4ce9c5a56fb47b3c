package server

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/sdk/trace"

	"github.com/go-hookwell/hookwell/internal/lograte"
)

// The OpenTelemetry specification requires a warning, not a failure, for an invalid setting.
const invalidSettingMessage = "an OpenTelemetry setting is ignored"

// isTracingEnabled reads the standard OTEL_ variables. Unlike the specification, it
// defaults to false without an endpoint or exporter, as spans cost time on every request.
func isTracingEnabled(log *slog.Logger) bool {
	const exporterVariable = "OTEL_TRACES_EXPORTER"
	if parseEnum(log, "OTEL_SDK_DISABLED", os.Getenv("OTEL_SDK_DISABLED"), "true", "false") == "true" {
		return false
	}
	enabled := os.Getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") != "" || os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT") != ""
	for exporter := range strings.SplitSeq(os.Getenv(exporterVariable), ",") {
		switch parseEnum(log, exporterVariable, exporter, "otlp", "none") {
		case "none":
			return false
		case "otlp":
			enabled = true
		}
	}
	return enabled
}

// parseEnum returns value in lowercase if it is supported, and otherwise "". It warns unless value is empty.
func parseEnum(log *slog.Logger, variable, value string, supported ...string) string {
	value = strings.ToLower(strings.TrimSpace(value))
	if value == "" || slices.Contains(supported, value) {
		return value
	}
	log.Warn(invalidSettingMessage, "variable", variable, "value", value, "supported", strings.Join(supported, ", "))
	return ""
}

// readExporterEnum reads an OTLP exporter setting. The variable for traces takes precedence over the general one.
func readExporterEnum(log *slog.Logger, setting string, supported ...string) string {
	for _, variable := range []string{"OTEL_EXPORTER_OTLP_TRACES_" + setting, "OTEL_EXPORTER_OTLP_" + setting} {
		if value := parseEnum(log, variable, os.Getenv(variable), supported...); value != "" {
			return value
		}
	}
	return ""
}

// newTracerProvider returns nil if the environment's settings allow no exporter.
// The SDK reads the endpoint, headers, sampler and batching itself.
func newTracerProvider(ctx context.Context, log *slog.Logger) *trace.TracerProvider {
	otel.SetLogger(logr.FromSlogHandler(log.Handler()))
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) { log.Warn(invalidSettingMessage, "error", err) }))

	// The exporter would read these two as case-sensitive.
	encoding, compression := otlptracehttp.EncodingProtobuf, otlptracehttp.NoCompression
	if readExporterEnum(log, "PROTOCOL", "http/protobuf", "http/json") == "http/json" {
		encoding = otlptracehttp.EncodingJSON
	}
	if readExporterEnum(log, "COMPRESSION", "gzip", "none") == "gzip" {
		compression = otlptracehttp.GzipCompression
	}
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEncoding(encoding), otlptracehttp.WithCompression(compression))
	if err != nil {
		log.Warn("tracing is disabled, because the OTEL_EXPORTER_OTLP_ variables are invalid", "error", err)
		return nil
	}
	// After an error, service has the valid attributes. trace.WithResource reads the
	// environment again and passes the same error to the handler.
	service, _ := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", "hookwell")), resource.WithTelemetrySDK(), resource.WithFromEnv())
	provider := trace.NewTracerProvider(trace.WithBatcher(exporter), trace.WithResource(service))

	limit := lograte.Limiter{Interval: time.Minute}
	otel.SetErrorHandler(otel.ErrorHandlerFunc(func(err error) {
		if limit.Allow() {
			log.Warn("traces could not be exported", "error", err)
		}
	}))
	return provider
}

// shutDownTracing flushes the remaining spans, with a timeout in case the collector is unavailable.
func (s *Server) shutDownTracing() {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if err := s.tracerProvider.Shutdown(ctx); err != nil {
		otel.Handle(err)
	}
}
