package admin_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

func TestStatusPagesFiltersAndCompresses(t *testing.T) {
	f := newFixture(t)
	for i := range 20 {
		inboxtest.RequireNoError(t, f.Store.SetPaused(t.Context(), fmt.Sprintf("shop-%02d", i), true))
	}
	first := fetchJSON[ops.Status](f, "GET /api/status?name=shop-1*&limit=9")
	second := fetchJSON[ops.Status](f, "GET /api/status?name=shop-1*&limit=9&cursor="+first.Next)
	inboxtest.RequireEqual(t, "pages", fmt.Sprint(len(first.Destinations), len(second.Destinations), second.Next == ""), "9 1 true")
	for _, query := range []string{"only=work", "only=problems", "source=absent"} {
		inboxtest.RequireEqual(t, query, fetchJSON[ops.Status](f, "GET /api/status?"+query).Destinations, []ops.DestinationStatus{})
	}
	for _, query := range []string{"only=dead", "limit=-1", "cursor=x"} {
		inboxtest.RequireEqual(t, query, f.sendAuthenticated("GET /api/status?"+query).StatusCode, http.StatusUnprocessableEntity)
	}
	inboxtest.RequireEqual(t, "encoding", f.sendAuthenticated("GET /api/status", "Accept-Encoding", "gzip").Header.Get("Content-Encoding"), "gzip")
}
