// Package suggest builds the part of an error message that offers alternatives to an unknown name.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	maxNameLength = 128
	maxDistance   = 3
	maxListLength = 300
)

// FindSimilar returns the known name that name most likely stands for: one that
// differs by a typo or by whole words. It returns "" if there is none.
func FindSimilar(name string, known []string) string {
	name = strings.ToLower(name[:min(len(name), maxNameLength)])
	similar, limit := "", min(maxDistance, len(name)/2)
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(name, strings.ToLower(candidate)); distance <= limit {
			similar, limit = candidate, distance-1
		}
	}
	if similar != "" {
		return similar
	}
	if i := slices.IndexFunc(known, func(candidate string) bool {
		return containsWords(candidate, name) || containsWords(name, candidate)
	}); i >= 0 {
		return known[i]
	}
	return ""
}

func containsWords(text, words string) bool { return strings.Contains("_"+text+"_", "_"+words+"_") }

// FormatNames joins names with commas. Past a few lines, it gives the count of the rest.
func FormatNames(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	length := 0
	for i, name := range names {
		if length += len(name) + len(", "); length > maxListLength && i > 0 {
			return fmt.Sprintf("%s and %d more", strings.Join(names[:i], ", "), len(names)-i)
		}
	}
	return strings.Join(names, ", ")
}
