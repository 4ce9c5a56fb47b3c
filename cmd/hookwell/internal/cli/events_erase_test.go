package cli

import "testing"

func TestEraseCommand(t *testing.T) {
	d := newFixture(t)
	d.runCommand(2, "", "events erase --yes", "no events selected to erase")
	d.runCommand(0, "", "events erase --search evt_d --dry-run", "Would erase 2 events, discarding 1 delivery (billing: 1).")
	d.runCommand(1, "n\n", "events erase --search evt_d", "irreversibly? [y/N]", "nothing was changed")
	d.expectListed("--search evt_d", "evt_dead", "evt_done")

	d.runCommand(0, "", "events erase --search evt_d --yes", "Erased 2 events, discarding 1 delivery (billing: 1).")
	d.runCommand(0, "", "events erase --search evt_d", "No events match.")
	d.runCommand(0, "", "events erase evt_dead", "Erased 0 events. Skipped 1 event: already erased.")
	d.runCommand(0, "", "events list", "discarded, erased", "done, erased")
	d.runCommand(0, "", "events show evt_dead", "discarded, erased", "failed with status 502", "(erased)", "cannot be replayed")
	d.runCommand(1, "", "events show evt_dead --body", "was erased")
	d.runCommand(1, "", "events replay evt_dead --yes", "cannot be replayed")
	d.runCommand(0, "", "events export", `"erased":true`)
}
