package names

import (
	"strings"
	"testing"
)

func TestNameValidation(t *testing.T) {
	for _, test := range []struct {
		name                    string
		isSource, isDestination bool
	}{
		{"stripe.us-1_a", true, true},
		{strings.Repeat("a", 64), true, true},
		{"_audit", false, true},
		{strings.Repeat("a", 65), false, false},
		{"", false, false},
		{".a", false, false},
		{"-a", false, false},
		{"a/b", false, false},
		{"a\n", false, false},
		{"é", false, false},
	} {
		if source, destination := IsValidSource(test.name), IsValidDestination(test.name); source != test.isSource || destination != test.isDestination {
			t.Errorf("%q: valid as source %t and as destination %t, expected %t and %t", test.name, source, destination, test.isSource, test.isDestination)
		}
	}
}
