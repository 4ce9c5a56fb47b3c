package catalog_test

import "testing"

func TestXStoresActivityEventOfEachSubscription(t *testing.T) {
	const body = `{"data":{"event_uuid":"1","event_type":"post.create","filter":{"user_id":%q}}}`
	assertStoredCount(t, "x", 2, formatBodies(body, "7", "8")...)
}

func TestXStoresEachTypeOfActivityEvent(t *testing.T) {
	const body = `{"data":{"event_uuid":"1","event_type":%q}}`
	assertStoredCount(t, "x", 2, formatBodies(body, "post.create", "post.mention.create")...)
}

func TestXDeduplicatesActivityEventWithChangedMetrics(t *testing.T) {
	const body = `{"data":{"event_uuid":"1","event_type":"post.create","payload":{"public_metrics":{"like_count":%d}}}}`
	assertStoredCount(t, "x", 1, formatBodies(body, 0, 1)...)
}

func TestXStoresDirectMessageOfEachUser(t *testing.T) {
	const body = `{"for_user_id":%q,"direct_message_events":[{"id":"1"}]}`
	assertStoredCount(t, "x", 2, formatBodies(body, "7", "8")...)
}

func TestXLooksUpVersion010Key(t *testing.T) {
	const body = `{"for_user_id":"7","tweet_create_events":[{"id_str":"1"}]}`
	assertVersion010Key(t, "x", body, "body", computeBodyDigest(body), "tweet_create_events")
}

func TestXReadsActivityEventIDAndType(t *testing.T) {
	p := newProvider(t, "x")
	event := must(p.signBody(`{"data":{"event_uuid":"-27","event_type":"post.delete"}}`).verifyWith(p.source))
	if event.ID != "-27" || event.Type != "post.delete" {
		t.Errorf("ID = %q and Type = %q, expected -27 and post.delete", event.ID, event.Type)
	}
}

// Version 0.1.0 read no type from an Activity API event.
func TestXActivityEventLooksUpVersion010Key(t *testing.T) {
	const body = `{"data":{"event_uuid":"1","event_type":"post.create"}}`
	assertVersion010Key(t, "x", body, "body", computeBodyDigest(body), "")
}
