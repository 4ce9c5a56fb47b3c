package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/server"
	"github.com/go-hookwell/hookwell/inbox"
)

func (q *quickStart) printf(format string, args ...any) {
	q.outputMu.Lock()
	defer q.outputMu.Unlock()
	fmt.Fprintf(q.cmd.OutOrStdout(), format, args...)
}

func (q *quickStart) printBanner(srv *server.Server, role server.Role) {
	built := srv.Setup()
	if role == server.RoleWork {
		q.printf("With --role work, this runs the deliveries in the database (%s), and receives nothing.\n", built.Database)
		return
	}
	url := "http://" + toDialAddress(srv.Address()) + built.Config.SourcePath(quickStartSource)
	var secrets []string
	for _, ref := range built.Config.Sources[quickStartSource].Secrets {
		secrets = append(secrets, string(ref))
	}
	destinations := "none: events are stored and printed, and stay unrouted"
	if len(built.Destinations) > 0 {
		destinations = strings.Join(describeDestinations(built), "; ")
	}
	sendCommand := "hookwell send" + q.source.formatArgs()
	if q.publicURL != "" {
		sendCommand += " --public-url " + shellQuote(q.publicURL)
	}
	if srv.Address() != config.DefaultListen {
		sendCommand += " --url " + shellQuote(url)
	}
	next := "Next, from this directory in another terminal, send it an event:\n\n  " + sendCommand
	if !built.Sources[0].CanSign() {
		next = "Only the provider can sign for this source. Next, register a public URL for this server with the provider, and have it send a test event."
	}
	q.printf(`
  Webhooks      %s
  Scheme        %s
  Secret        %s
  Database      %s
  Destinations  %s
  Dashboard     %s

%s

`, url, built.Sources[0].Scheme(), cmp.Or(strings.Join(secrets, ", "), "none"), built.Database, destinations,
		srv.SignInLink("http://"+toDialAddress(srv.AdminAddress())), next)
}

// newObserver returns an observer that prints a line for each event and attempt,
// and the next steps after the first event.
func (q *quickStart) newObserver() inbox.Observer {
	printLine := func(status, inboxID string, e hookwell.Event, detail string) {
		q.printf("%s  %-9s %s  %s  %s  %s\n", time.Now().Format(time.TimeOnly), status, inboxID, escapeText(cmp.Or(e.Type, "-")), escapeText(cmp.Or(e.ID, "-")), detail)
	}
	onReceipt := func(r inbox.Receipt) {
		for _, e := range r.Events {
			if e.Duplicate {
				printLine("duplicate", e.InboxID, e.Event, "acknowledged, and not stored again")
				continue
			}
			printLine("stored", e.InboxID, e.Event, fmt.Sprintf("%d bytes, %s", len(e.Body), cmp.Or(strings.Join(e.Destinations, ", "), "unrouted")))
			q.firstEvent.Do(func() { q.printNextSteps(e) })
		}
	}
	return inbox.Observer{
		Request: func(*http.Request, string) (string, func(inbox.Receipt)) { return "", onReceipt },
		Attempt: func(ctx context.Context, e inbox.Event, _ string) (context.Context, func(inbox.Outcome)) {
			return ctx, func(o inbox.Outcome) {
				status, detail := "delivered", fmt.Sprintf("%s, attempt %d", e.Destination, e.Attempt)
				if o.Err != nil {
					status, detail = "failed", detail+": "+escapeText(o.Err.Error())
				}
				if o.Dead {
					status = "dead"
				}
				printLine(status, e.InboxID, e.Event, detail)
			}
		},
	}
}

func (q *quickStart) printNextSteps(e inbox.Received) {
	next := "\nThat event is on disk. Next, open the dashboard, or inspect the event:\n\n  hookwell events show " + e.InboxID + q.databaseFlag + "\n\n"
	if len(e.Destinations) == 0 {
		next += "To deliver events, restart with --forward URL or --exec COMMAND. Then replay the stored events:\n\n" +
			"  hookwell events replay --state unrouted" + q.databaseFlag + "\n\n"
	}
	q.printf("%s", next)
}
