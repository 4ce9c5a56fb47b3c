package cli

import "testing"

func TestStatusFiltersAndPages(t *testing.T) {
	d := newFixture(t)
	d.runCommand(0, "", "status --source shop --only problems", "Destination billing has dead events")
	d.runCommand(0, "", "status --name absent*", "No source or destination matches.")
	d.runCommand(0, "", "status --limit 1", "For the next page, add: --cursor ")
	d.runCommand(2, "", "status --only dead", "use problems or work")
	d.runCommand(2, "", "status --cursor x", "is not a cursor")
}
