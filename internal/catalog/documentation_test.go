package catalog_test

import "testing"

func TestEveryDefinitionDocumentsCollisionsAndRetries(t *testing.T) {
	for _, d := range definitions {
		if d.Doc.Collisions == "" {
			t.Errorf("%s: Doc.Collisions must say whether two different events can share a dedupe key", formatLabel(d))
		}
		if d.Doc.Retries == "" {
			t.Errorf("%s: Doc.Retries must say whether a retry can miss the key of its first copy", formatLabel(d))
		}
	}
}
