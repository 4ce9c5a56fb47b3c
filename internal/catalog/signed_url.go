package catalog

import (
	"strings"

	"github.com/go-hookwell/hookwell/internal/scheme"
)

var errQueryBoundary = newMalformedError("the boundary between the query and the body differs from the signed request")

// checkQueryBoundary is the Check hook of a provider that signs the URL and a JSON body without a
// delimiter. The client controls the query, so it could split the signed text at another offset.
func checkQueryBoundary(r *scheme.Request) error {
	if r.Query == "" || scheme.ValidJSON(r.Body) || len(r.Body) == 0 && !strings.Contains(r.Query, "{") {
		return nil
	}
	return errQueryBoundary
}
