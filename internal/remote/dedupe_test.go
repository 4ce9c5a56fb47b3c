package remote_test

import (
	"log/slog"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell"
	"github.com/go-hookwell/hookwell/hookwelltest"
	"github.com/go-hookwell/hookwell/inbox"
)

func TestEventsWithOneIDAreSeparateAndRetriesAreDuplicates(t *testing.T) {
	const otherTopic = topic + "-2"
	appStoreBody := func(notificationType, subtype, bundleID, environment string) string {
		return encodeJSON(fields{
			"notificationUUID": "1", "notificationType": notificationType, "subtype": subtype,
			"data": fields{"bundleId": bundleID, "environment": environment},
		})
	}
	snsBody := func(arn string) string {
		return encodeJSON(fields{"Type": "Notification", "MessageId": "1", "TopicArn": arn})
	}
	mondayBody := func(changes fields) string {
		return encodeJSON(fields{"event": mergeFields(fields{"triggerUuid": "1", "type": "create_pulse", "subscriptionId": 1, "pulseId": 1}, changes)})
	}
	runOnBothStores(t, func(t *testing.T, openStore func() inbox.Store) {
		store := openStore()
		for _, c := range []struct {
			scheme  string
			options map[string]string
			bodies  []string
		}{
			{"paypal", nil, []string{`{"id":"1","event_type":"A"}`, `{"id":"1","event_type":"B"}`}},
			{"sns", map[string]string{"topic_arn": topic + "," + otherTopic}, []string{snsBody(topic), snsBody(otherTopic)}},
			{"pubsub", nil, []string{`{"message":{"messageId":"1"},"subscription":"a"}`, `{"message":{"messageId":"1"},"subscription":"b"}`}},
			{"appstore", map[string]string{"bundle_id": "a,b", "environment": "Production,Sandbox"}, []string{
				appStoreBody("EXPIRED", "", "a", "Production"), appStoreBody("REFUND", "", "a", "Production"), appStoreBody("EXPIRED", "VOLUNTARY", "a", "Production"),
				appStoreBody("EXPIRED", "", "b", "Production"), appStoreBody("EXPIRED", "", "a", "Sandbox"),
			}},
			{"monday", nil, []string{
				mondayBody(nil), mondayBody(fields{"type": "update_name"}), mondayBody(fields{"subscriptionId": 2}), mondayBody(fields{"triggerTime": "t"}),
				mondayBody(fields{"boardId": 2}), mondayBody(fields{"pulseId": 2}), mondayBody(fields{"columnId": "c"}), mondayBody(fields{"updateId": 2}),
			}},
		} {
			clock := hookwelltest.NewClock()
			source := hookwelltest.NewSource(t, hookwell.SourceConfig{Name: c.scheme, Scheme: c.scheme, Options: c.options, Clock: clock})
			box := must(inbox.New(inbox.Config{Store: store, Sources: []*hookwell.Source{source}, Logger: slog.New(slog.DiscardHandler)}))
			for _, expectedNew := range []bool{true, false} {
				for _, body := range c.bodies {
					event := assertRead(t, source, hookwelltest.Request(t, source, "/", hookwell.Event{Body: []byte(body)}), "")
					if isNew, err := box.Receive(t.Context(), source, event); err != nil || isNew != expectedNew {
						t.Errorf("%s: isNew is %v (%v) for %s, expected %v", c.scheme, isNew, err, body, expectedNew)
					}
				}
				clock.Advance(24 * time.Hour)
			}
		}
	})
}
