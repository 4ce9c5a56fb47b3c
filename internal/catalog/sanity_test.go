package catalog_test

import (
	"net/http"
	"testing"
)

func TestSanityAcceptsGETAndDELETE(t *testing.T) {
	assertMethodsAccepted(t, "sanity", http.MethodGet, http.MethodDelete)
}
