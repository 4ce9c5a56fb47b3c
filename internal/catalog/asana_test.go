package catalog_test

import "testing"

func TestAsanaStoresEachChangedField(t *testing.T) {
	const body = `{"events":[{"action":"changed","created_at":"2026-01-01T00:00:00.123Z","resource":{"gid":"1","resource_type":"task"},"change":{"field":%q}}]}`
	assertStoredCount(t, "asana", 2, formatBodies(body, "name", "notes")...)
}

func TestAsanaStoresIdenticalItemsWithoutTime(t *testing.T) {
	assertStoredCount(t, "asana", 2, `{"events":[{"action":"changed","resource":{"gid":"1","resource_type":"task"}}]}`)
}

func TestAsanaBatchLooksUpVersion010Key(t *testing.T) {
	const body = `{"events":[{"action":"changed","created_at":"2026-01-01T00:00:00.123Z","resource":{"gid":"1","resource_type":"task"}},{"action":"changed","created_at":"2026-01-01T00:00:00.123Z","resource":{"gid":"2","resource_type":"task"}}]}`
	assertVersion010Key(t, "asana", body, "body", computeBodyDigest(body), "task.changed")
}
