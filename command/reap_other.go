//go:build !linux

package command

// reaper does nothing on systems where this process is never PID 1.
type reaper struct{}

func (*reaper) startReaping() {}
