package catalog_test

import (
	"net/http"
	"testing"

	"github.com/go-hookwell/hookwell"
)

func TestContentfulStoresEachCustomPayload(t *testing.T) {
	const body = `{"title":%q}`
	assertStoredCount(t, "contentful", 2, formatBodies(body, "first", "second")...)
}

func TestContentfulAcceptsGetAndDelete(t *testing.T) {
	p := newProvider(t, "contentful")
	receiver := p.newReceiver()
	receiver.assertAccepted(p.signEvent(hookwell.Event{Method: http.MethodGet}), p.signEvent(hookwell.Event{Method: http.MethodDelete}))
	receiver.assertHandled(2)
}
