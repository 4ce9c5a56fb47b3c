package admin_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

// browser drives Chromium with mouse and keyboard input.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T) browser {
	if testing.Short() {
		t.Skip("this starts a browser")
	}
	var path string
	for _, name := range []string{"google-chrome", "chromium-browser", "chromium", os.Getenv("HOOKWELL_TEST_CHROMIUM")} {
		if found, err := exec.LookPath(name); err == nil {
			path = found
		}
	}
	if path == "" {
		const message = "this needs Chromium in PATH, or named by HOOKWELL_TEST_CHROMIUM"
		if os.Getenv("CI") != "" {
			t.Fatal(message)
		}
		t.Skip(message)
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WindowSize(1280, 900), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(time.Minute))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(closeTab)
	inboxtest.RequireNoError(t, chromedp.Do(ctx))

	listening, stopListening := context.WithCancel(ctx)
	messages, done := chromedp.Console(listening), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			// Exceptions and CSP violations are logged here, and so are the expected 4xx responses.
			if err == nil && m.Type != "debug" && m.Type != "info" && !strings.Contains(m.Text, "responded with a status of 4") {
				t.Errorf("console message: %v", m)
			}
		}
	}()
	t.Cleanup(func() { stopListening(); <-done })
	return browser{t, ctx}
}

const browserTimeout = 30 * time.Second

func (b browser) runActions(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, browserTimeout)
	defer cancel()
	inboxtest.RequireNoError(b.t, chromedp.Do(ctx, steps...))
}

// waitUntil waits until a JavaScript expression is truthy, across page loads.
func (b browser) waitUntil(format string, args ...any) {
	b.t.Helper()
	expression := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(browserTimeout); ; time.Sleep(25 * time.Millisecond) {
		if ok, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+expression+")")); ok {
			return
		}
		if time.Now().After(deadline) {
			text, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string]("location.href + '\\n' + document.body.innerText"))
			b.t.Fatalf("timed out waiting for %s, at %s", expression, text)
		}
	}
}

func (b browser) waitForText(selector, text string) {
	b.t.Helper()
	b.waitUntil(`[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))`, selector, text)
}

// prepareClickScript sets window.clickPoint to the center of the element with a selector and
// a text, and returns whether the target is on top there. The next click sets window.clickResult,
// and is canceled if it misses. For a table cell, the row's link is the target.
const prepareClickScript = `(() => {
	const element = [...document.querySelectorAll(%q)].find(e => e.textContent.includes(%q));
	const target = element.matches("td") ? element.parentElement.querySelector("a.row") : element;
	element.scrollIntoView({block: "center", behavior: "instant"});
	const box = element.getBoundingClientRect();
	window.clickPoint = [box.x + box.width/2, box.y + box.height/2];
	window.clickResult = "no click event";
	removeEventListener("click", window.checkClick, true);
	window.checkClick = (event) => {
		const isHit = target.contains(event.target);
		window.clickResult = isHit ? "" : "the click hit " + event.target.cloneNode().outerHTML;
		if (!isHit) {
			event.preventDefault();
			event.stopImmediatePropagation();
		}
	};
	addEventListener("click", window.checkClick, {capture: true, once: true});
	return target.contains(document.elementFromPoint(...window.clickPoint));
})()`

// clickElement clicks the element that matches selector and contains text, with real mouse events.
// A response can change the layout between measuring and clicking, so it retries a click that
// missed. A click that reached the element is never repeated.
func (b browser) clickElement(selector, text string) {
	b.t.Helper()
	const maxAttempts = 5
	for range maxAttempts {
		// Start without hover, so that a hover style that moves the element fails every attempt.
		b.runActions(chromedp.MouseEvent("mouseMoved", 0, 0))
		b.waitUntil(prepareClickScript, selector, text)
		point, err := chromedp.Run(b.ctx, chromedp.Evaluate[[2]float64](`window.clickPoint`))
		inboxtest.RequireNoError(b.t, err)
		b.runActions(chromedp.MouseClickXY(point[0], point[1]))
		// A click that loads another document destroys the script's context, or its variables.
		missReason, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`window.clickResult ?? ""`))
		if err != nil || missReason == "" {
			return
		}
		b.t.Logf("missed %s %q at %v: %s", selector, text, point, missReason)
	}
	b.t.Fatalf("%d clicks missed %s %q", maxAttempts, selector, text)
}

func (b browser) typeKeys(keys string) {
	b.t.Helper()
	b.runActions(chromedp.KeyEvent(keys))
}

func (b browser) waitForRowCount(n int) {
	b.t.Helper()
	b.waitUntil(`document.querySelectorAll("a.row").length === %d`, n)
}

func (b browser) openDashboard(f *fixture, fragment string) {
	b.t.Helper()
	b.runActions(chromedp.Navigate(f.admin.SignInLink(f.url) + fragment))
}
