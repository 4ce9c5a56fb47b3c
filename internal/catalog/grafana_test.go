package catalog_test

import (
	"net/http"
	"strings"
	"testing"
)

func TestGrafanaAcceptsPUT(t *testing.T) {
	assertMethodsAccepted(t, "grafana", http.MethodPut)
	assertMethodsAccepted(t, "grafana/timestamp", http.MethodPut)
}

func TestGrafanaAcceptsLargeAlertGroup(t *testing.T) {
	p := newProvider(t, "grafana")
	p.newReceiver().assertAccepted(p.signBody(`{"status":"firing","message":"` + strings.Repeat("a", 2<<20) + `"}`))
}
