package admin_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
	"github.com/go-hookwell/hookwell/ops"
)

func TestEraseRoute(t *testing.T) {
	runOnBothStores(t, func(f *fixture) {
		t, id := f.T, f.appendMarkedEvent()
		adminToken := f.createToken("privacy", ops.RoleAdmin)
		for _, line := range []string{"POST /api/erase", "POST /api/erase?text=", "POST /api/erase?txet=x&source=payments"} {
			f.assertStatus(http.StatusUnprocessableEntity, f.sendWithToken(adminToken, line))
		}
		inboxtest.RequireEqual(t, "dry run", fetchJSON[ops.Result](f, "POST /api/erase?dry_run=true&text="+contentMarker).Changed, 1)
		inboxtest.RequireEqual(t, "erased events", fetchJSON[ops.Result](f, "POST /api/erase?text="+contentMarker).Changed, 1)

		token := f.createToken("on-call", ops.RoleOperator)
		for _, line := range []string{"GET /api/events", "GET /api/events/" + id} {
			if text := f.sendWithToken(token, line).text; containsMarker(text) || !strings.Contains(text, `"erased":true`) {
				t.Errorf("%s returns %s", line, text)
			}
		}
		f.assertStatus(http.StatusGone, f.sendWithToken(token, "GET /api/events/"+id+"/body"))
		f.assertStatus(http.StatusGone, f.sendWithToken(token, "GET /api/events/"+id+"/request"))
		if log := strings.Join(f.listAudit(), "\n"); containsMarker(log) || strings.Count(log, " erase text=omitted") != 1 {
			t.Errorf("the audit log is:\n%s", log)
		}
	})
}

func testErasedEvent(b browser, f *fixture) {
	f.appendMarkedEvent()
	inboxtest.Must(f.Ops.Erase(f.T.Context(), ops.Filter{}, ops.Action{All: true}))
	b.runActions(chromedp.Navigate(f.url))
	b.clickElement("label", "Token")
	b.typeKeys(f.token + "\r")
	b.clickElement("nav a", "Events")
	b.waitForText("td .badge", "erased")
	b.clickElement("a.row", "no type")
	b.waitForText(".body", "content was erased")
	b.waitForText("h1 .badge", "erased")
	b.waitUntil(`!document.querySelector("#replay") && !document.body.textContent.includes(%q)`, contentMarker)
}
