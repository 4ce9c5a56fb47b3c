package suggest_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/go-hookwell/hookwell/internal/suggest"
)

func TestFindSimilar(t *testing.T) {
	known := []string{"attempts", "ca", "idle_timeout", "order_by", "retry", "types", "url"}
	for name, expected := range map[string]string{
		"atempts": "attempts", "max_attempts": "attempts", "timeout": "idle_timeout", "Order-By": "order_by",
		"retries": "retry", "type": "types", "method": "", "id": "", "location": "", "": "",
	} {
		if similar := suggest.FindSimilar(name, known); similar != expected {
			t.Errorf("FindSimilar(%q) = %q, expected %q", name, similar, expected)
		}
	}
}

func TestFormatNamesIsBounded(t *testing.T) {
	if list := suggest.FormatNames(slices.Repeat([]string{"shop"}, 5000)); !strings.HasSuffix(list, "shop and 4950 more") || len(list) > 400 {
		t.Errorf("FormatNames = %s", list)
	}
}
