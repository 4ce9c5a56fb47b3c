package alert_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/inbox/driver"
	"github.com/go-hookwell/hookwell/internal/testutil/inboxtest"
)

func TestInstancesPostAtMostOncePerSecond(t *testing.T) {
	const incidentCount = 8
	f := newFixture(t)
	f.sleep = func(delay time.Duration) { f.Clock.Advance(delay) }
	for i := range incidentCount {
		f.appendDelivery(fmt.Sprint("app", i), driver.Dead)
	}
	var instances sync.WaitGroup
	for range 4 {
		instances.Go(func() {
			if err := f.runOnce(); err != nil {
				t.Error(err)
			}
		})
	}
	instances.Wait()
	inboxtest.RequireNoError(t, f.runOnce()) // One instance alone posts all that is left.

	posts, ids := f.takePosts(http.StatusOK), map[string]bool{}
	for i, post := range posts {
		if ids[post.ID] = true; i > 0 && post.Time.Sub(posts[i-1].Time) < time.Second {
			t.Errorf("posts were signed at %s and %s", posts[i-1].Time, post.Time)
		}
	}
	if len(posts) != incidentCount || len(ids) != incidentCount {
		t.Errorf("%d posts with %d IDs, expected %d", len(posts), len(ids), incidentCount)
	}
}

func TestRetryAfterDelaysAllPosts(t *testing.T) {
	for name, formatDelay := range map[string]func(now time.Time) string{
		"seconds": func(time.Time) string { return "120" },
		"date":    func(now time.Time) string { return now.Add(2 * time.Minute).UTC().Format(http.TimeFormat) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.appendDelivery("billing", driver.Dead)
			f.appendDelivery("crm", driver.Dead)
			f.retryAfter = formatDelay(f.Clock.Now())
			f.takePosts(http.StatusTooManyRequests)
			if err := f.runOnce(); err == nil || len(f.takePosts(http.StatusOK)) != 1 {
				t.Fatalf("expected one post and an error, got the error %v", err)
			}
			// This incident opens and resolves while posts are blocked.
			f.appendDelivery("mail", driver.Dead)
			f.expectPostsAfter(time.Minute)
			f.discardAll()
			f.expectPostsAfter(58 * time.Second)

			f.Clock.Advance(2 * time.Second)
			inboxtest.RequireNoError(t, f.runOnce())
			var types []string
			for _, post := range f.takePosts(http.StatusOK) {
				types = append(types, post.Type)
			}
			if got := strings.Join(types, " ") + " "; got != strings.Repeat("alert.opened alert.resolved ", 3) {
				t.Errorf("posted %s", got)
			}
		})
	}
}

func TestRetryAfterDoesNotApplyToAnotherURL(t *testing.T) {
	f := newFixture(t)
	f.appendDelivery("billing", driver.Dead)
	f.retryAfter = "3600"
	f.takePosts(http.StatusServiceUnavailable)
	if err := f.runOnce(); err == nil {
		t.Fatal("expected an error")
	}
	f.takePosts(http.StatusOK)
	f.cfg.URL += "/new"
	f.expectPostsAfter(0, "has dead events")
}

func TestTransportErrorOmitsTheURLPath(t *testing.T) {
	f := newFixture(t)
	f.appendDelivery("billing", driver.Dead)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	f.cfg.URL = server.URL + "/private-path"
	if err := f.runOnce(); err == nil || strings.Contains(err.Error(), "private-path") {
		t.Errorf("error: %v", err)
	}
}
