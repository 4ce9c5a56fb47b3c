package server

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/internal/testutil/logtest"
)

func TestOpenTelemetryVariablesDoNotFailStartup(t *testing.T) {
	const protobuf = "application/x-protobuf"
	for _, c := range []struct {
		setting string
		// export is text in the export request, or empty if none is expected.
		export string
		warns  bool
	}{
		{"OTEL_TRACES_EXPORTER=None", "", false},
		{"OTEL_TRACES_EXPORTER=OTLP,", protobuf, false},
		{"OTEL_TRACES_EXPORTER=console, otlp", protobuf, true},
		{"OTEL_TRACES_EXPORTER=zipkin", protobuf, true},
		{"OTEL_SDK_DISABLED=TRUE", "", false},
		{"OTEL_SDK_DISABLED=1", protobuf, true},
		{"OTEL_EXPORTER_OTLP_PROTOCOL=grpc", protobuf, true},
		{"OTEL_EXPORTER_OTLP_PROTOCOL=HTTP/protobuf", protobuf, false},
		{"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=HTTP/JSON", "application/json", false},
		{"OTEL_EXPORTER_OTLP_COMPRESSION=GZIP", protobuf + " gzip", false},
		{"OTEL_EXPORTER_OTLP_HEADERS=a=b,", protobuf, true},
		{"OTEL_EXPORTER_OTLP_TIMEOUT=soon", protobuf, true},
		{"OTEL_RESOURCE_ATTRIBUTES=service.name=front-door,", "front-door", true},
		{"OTEL_TRACES_SAMPLER=unknown", protobuf, true},
		{"OTEL_TRACES_SAMPLER=Always_Off", "", false},
	} {
		t.Run(c.setting, func(t *testing.T) {
			var exports, logs logtest.Buffer
			collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				_, _ = io.WriteString(&exports, r.Header.Get("Content-Type")+" "+r.Header.Get("Content-Encoding"))
				_, _ = io.Copy(&exports, r.Body)
			}))
			defer collector.Close()
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", collector.URL)
			variable, value, _ := strings.Cut(c.setting, "=")
			t.Setenv(variable, value)

			s := openServer(t, "  pay: {scheme: standard, secrets: env:SECRET}\n", Options{Role: RoleAll, Log: &logs})
			s.servePublic(httptest.NewRecorder(), hookwelltest.Request(t, s.Setup().Sources[0], "/webhooks/pay", hookwell.Event{}))
			if s.tracerProvider != nil {
				s.shutDownTracing()
			}
			if exported := exports.String(); !strings.Contains(exported, c.export) || (exported == "") != (c.export == "") {
				t.Errorf("exported %q, expected %q", exported, c.export)
			}
			if (logs.Count("level=WARN")+logs.Count("level=ERROR") > 0) != c.warns || logs.Count("could not be exported") > 0 {
				t.Errorf("logged %q; expected a warning: %t", logs.String(), c.warns)
			}
		})
	}
}
