package catalog_test

import "testing"

func TestClickUpStoresEachCommentEdit(t *testing.T) {
	const body = `{"event":"taskCommentUpdated","task_id":"t1","webhook_id":"w1","history_items":[{"id":"7","comment":{"text_content":%q}}]}`
	assertStoredCount(t, "clickup", 3, formatBodies(body, "first", "second", "third")...)
}

func TestClickUpLooksUpVersion010Key(t *testing.T) {
	const body = `{"event":"taskCommentUpdated","task_id":"t1","webhook_id":"w1","history_items":[{"id":"7","comment":{"text_content":"first"}}]}`
	assertVersion010Key(t, "clickup", body, "id", "7", "taskCommentUpdated", "w1", "t1")
}
