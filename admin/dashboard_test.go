package admin_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/ops"
)

func TestDashboard(t *testing.T) {
	chromium := newBrowser(t)
	for name, scenario := range map[string]func(browser, *fixture){
		"sign in, find a dead event, read why, replay it": testReplayOneEvent,
		"markup is escaped":                  testMarkupIsEscaped,
		"filter, page and replay in bulk":    testBulkActions,
		"a viewer sees no content or action": testViewer,
		"an erased event has no action":      testErasedEvent,
		"search by keyboard":                 testKeyboardSearch,
		"pause from a phone":                 testPauseOnPhone,
		"a link from another site signs in":  testCrossSiteSignInLink,
	} {
		t.Run(name, func(t *testing.T) {
			b := browser{t, chromium.ctx}
			b.runActions(chromedp.EmulateViewport(1280, 900))
			scenario(b, newFixture(t))
			b.runActions(chromedp.Navigate("about:blank"))
		})
	}
}

func testReplayOneEvent(b browser, f *fixture) {
	f.receiveAndDrain(hookwell.Event{Body: []byte(`{"id":"evt_1","type":"invoice.paid","n":9007199254740993}`)})
	b.runActions(chromedp.Navigate(f.url))
	b.clickElement("label", "Token")
	b.typeKeys("wrong\r")
	b.waitForText("[role=alert]", "not a valid token")
	b.clickElement("label", "Token")
	b.typeKeys(f.token + "\r")

	b.waitForText(".notice", "billing has dead events (1)")
	b.waitUntil(`document.cookie === ""`)
	b.clickElement(".notice a", "Review")
	b.clickElement("a.row", "invoice.paid")
	b.waitForText("pre.error", "the ledger is locked")
	b.waitForText(".body pre", `"n": 9007199254740993`)
	b.clickElement("button", "Raw")
	b.waitForText(".body pre", `"n":9007199254740993}`)

	f.handlerSucceeds.Store(true)
	b.clickElement("#replay", "Replay")
	b.waitForText("h1 .badge", "pending")
	f.receiveAndDrain()
	b.waitForText("h1 .badge", "done")
	b.waitForText("summary", "Attempt 2succeeded")

	b.clickElement("button", "Sign out")
	b.waitForText("h1", "Sign in")
	b.runActions(chromedp.Reload())
	b.waitForText("h1", "Sign in")
}

func testMarkupIsEscaped(b browser, f *fixture) {
	const markup = `'></option><img class=injected src=x onerror=window.ran=1><script class=injected>window.ran=1</script>`
	f.receiveAndDrain(hookwell.Event{
		Body:  fmt.Appendf(nil, `{"id":%q,"type":%[1]q,%[1]q:"%s"}`, markup, "\u202e"),
		Query: "q=<img/class=injected>", Header: http.Header{"X-Note": {markup}},
	})
	const inert = `!window.ran && !document.querySelector(".injected")`
	b.openDashboard(f, "#/events")
	b.waitForText("td.id", markup)
	b.waitUntil(`document.querySelector("#types option")?.value === %q && %s`, markup, inert)
	b.clickElement("td.type", markup)
	for _, selector := range []string{"h1", ".facts", ".headers", "pre.error", "pre.error + pre", ".body pre"} {
		b.waitForText(selector, markup)
	}
	b.waitForText(".body pre", `\u202e`)
	b.clickElement("button", "Raw")
	b.waitUntil(inert)
}

func testBulkActions(b browser, f *fixture) {
	f.receiveAndDrain(append(newNumberedEvents(60), hookwell.Event{Type: "ping"})...)
	b.openDashboard(f, "#/events")
	b.waitForRowCount(50)
	b.clickElement("button", "Show older")
	b.waitForRowCount(61)
	b.clickElement("button", "Dead")
	b.clickElement("label", "Type")
	b.typeKeys("invoice.*\r")
	b.clickElement("#replay", "Replay")
	b.waitForText("dialog", "Replay 60 events?")
	b.waitForText("dialog", "billing: 60")
	f.receiveAndDrain(hookwell.Event{Type: "invoice.late"})
	b.clickElement("#confirm", "Replay")
	b.waitForText("#toast", "Queued 60 events")
	if f.countEvents(ops.Pending) != 60 || f.countEvents(ops.Dead) != 2 {
		b.t.Errorf("%d are pending and %d dead", f.countEvents(ops.Pending), f.countEvents(ops.Dead))
	}

	b.clickElement("#discard", "Discard")
	b.waitForText("dialog", "Discard 1 event?")
	b.clickElement("#confirm", "Discard")
	b.waitForText(".empty", "No events match")
}

func testKeyboardSearch(b browser, f *fixture) {
	// chromedp types the slash even though the page prevents that, so a backspace deletes it.
	searchFor := func(text string) { b.typeKeys("/\b" + text + "\r") }
	b.openDashboard(f, "#/events")
	b.waitForText(".empty", "No events yet")
	f.receiveAndDrain(append(newNumberedEvents(2), hookwell.Event{Body: []byte(`{"id":"x","type":"refund","name":"a & b"}`)})...)
	b.waitForRowCount(3)
	searchFor("evt_1")
	b.waitForText(".facts", "evt_1")
	searchFor("a & b")
	b.waitForRowCount(1)
	b.typeKeys("j\r")
	b.waitForText("h1", "refund")
	searchFor("absent")
	b.waitForText(".empty", "No events match")
}

func testPauseOnPhone(b browser, f *fixture) {
	f.receiveAndDrain(hookwell.Event{ID: "e", Type: strings.Repeat("long", 50)})
	b.runActions(chromedp.EmulateViewport(360, 740))
	b.openDashboard(f, "")
	const fits = `document.documentElement.scrollWidth <= innerWidth`
	b.clickElement("button", "Pause")
	b.waitForText(".badge", "paused")
	b.waitUntil(fits)
	if !fetchJSON[ops.Status](f, "GET /api/status").Destinations[0].Paused {
		b.t.Error("the destination is not paused")
	}
	b.clickElement("nav a", "Events")
	b.waitForRowCount(1)
	b.waitUntil(fits)
	b.clickElement("td.type", "long")
	b.waitForText(".body pre", "long")
	b.waitUntil(fits)
}

func testViewer(b browser, f *fixture) {
	f.receiveAndDrain(hookwell.Event{Body: []byte(`{"id":"evt_1","type":"invoice.paid","name":"Marker"}`)})
	b.runActions(chromedp.Navigate(f.url))
	b.clickElement("label", "Token")
	b.typeKeys(f.createToken("support", ops.RoleViewer) + "\r")
	const hasNoVisibleButton = `![...document.querySelectorAll("main :is(.buttons, td.action) > *")].some((e) => e.checkVisibility())`
	b.waitForText(".notice", "billing has dead events (1)")
	b.waitUntil(hasNoVisibleButton)
	b.clickElement(".notice a", "Review")
	b.clickElement("a.row", "invoice.paid")
	b.waitForText(".body", "The body is hidden")
	b.waitForText("pre.error", "hidden")
	b.waitUntil(hasNoVisibleButton + ` && !document.body.textContent.includes("Marker")`)
}

func testCrossSiteSignInLink(b browser, f *fixture) {
	f.receiveAndDrain(hookwell.Event{ID: "evt_1"})
	otherSite := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><a href="%s#/events/evt_1">open</a>`, f.admin.SignInLink(f.url))
	}))
	defer otherSite.Close()
	// To a browser, localhost and 127.0.0.1 are two sites.
	b.runActions(chromedp.Navigate(strings.Replace(otherSite.URL, "127.0.0.1", "localhost", 1)))
	b.clickElement("a", "open")
	b.waitForText(".facts", "evt_1")
}
