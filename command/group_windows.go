package command

import (
	"errors"
	"fmt"
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

// runInProcessGroup runs cmd in a job object, whose processes Windows terminates when its handle
// is closed or this process exits.
func runInProcessGroup(cmd *exec.Cmd) error {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(job) }()
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits))); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	var assignErr error
	err = cmd.Process.WithHandle(func(process uintptr) { assignErr = windows.AssignProcessToJobObject(job, windows.Handle(process)) })
	// Assigning a process that has already exited fails with ERROR_ACCESS_DENIED.
	if err = errors.Join(err, assignErr); err != nil && !errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return errors.Join(fmt.Errorf("set up termination of the command on parent exit: %w", err), cmd.Process.Kill(), cmd.Wait())
	}
	return cmd.Wait()
}
