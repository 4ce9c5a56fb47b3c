//go:build linux

package harness

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// FindFreeAddrs returns two addresses to listen on. Their loopback host is derived from the
// process ID, so that no other program takes a port while a receiver restarts.
func FindFreeAddrs() (first, second string, err error) {
	pid := os.Getpid()
	for _, addr := range []*string{&first, &second} {
		l, err := net.Listen("tcp", fmt.Sprintf("127.%d.%d.%d:0", 1+pid>>16, byte(pid>>8), byte(pid)))
		if err != nil {
			return "", "", err
		}
		defer l.Close()
		*addr = l.Addr().String()
	}
	return first, second, nil
}

// Process is a receiver that runs as a child process. It is killed when its parent exits.
type Process struct {
	*os.Process
	// Exited is closed when the process exits.
	Exited  chan struct{}
	Addr    string
	logPath string
	err     error
}

// StartProcess runs cmd with its output appended to logPath, and waits until /healthz responds at
// addr.
func StartProcess(cmd *exec.Cmd, addr, logPath string) (*Process, error) {
	out, err := os.OpenFile(logPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	cmd.Stdout, cmd.Stderr = out, out
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	p, started := &Process{Exited: make(chan struct{}), Addr: addr, logPath: logPath}, make(chan error)
	go func() {
		// Linux sends Pdeathsig when the thread that started the process exits, so that thread is
		// reserved until the process has exited.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		p.Process = cmd.Process
		if started <- err; err == nil {
			p.err = cmd.Wait()
			close(p.Exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(time.Minute); !p.HasExited() && time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if _, err := GetBody("http://"+addr+"/healthz", ""); err == nil {
			return p, nil
		}
	}
	p.Kill()
	return nil, p.WrapWithLog(errors.New("the receiver did not start"))
}

// GetBody sends a GET request with the bearer token, and returns the body of a 2xx response.
func GetBody(url, token string) ([]byte, error) {
	r, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	r.Close = true
	r.Header.Set("Authorization", "Bearer "+token)
	response, err := (&http.Client{Timeout: time.Minute, Transport: &http.Transport{}}).Do(r)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		return nil, fmt.Errorf("GET %s: %s: %.200s", r.URL.RequestURI(), response.Status, body)
	}
	return body, err
}

// HasExited reports whether the process has exited.
func (p *Process) HasExited() bool {
	select {
	case <-p.Exited:
		return true
	default:
		return false
	}
}

// Kill sends SIGKILL, and waits until the process has exited.
func (p *Process) Kill() {
	_ = p.Process.Kill()
	<-p.Exited
}

// Stop sends SIGTERM, and returns an error unless the process exits with status 0 within a minute.
func (p *Process) Stop() error {
	defer time.AfterFunc(time.Minute, p.Kill).Stop()
	err := p.Signal(syscall.SIGTERM)
	<-p.Exited
	return p.WrapWithLog(errors.Join(err, p.err))
}

// WrapWithLog appends the end of the process's output to err, and its exit status if it has
// failed. It returns nil if err is nil.
func (p *Process) WrapWithLog(err error) error {
	if err == nil {
		return nil
	}
	if p.HasExited() && p.err != nil && !errors.Is(err, p.err) {
		err = fmt.Errorf("%w (process %d exited: %w)", err, p.Pid, p.err)
	}
	text, _ := p.ReadLog() // The log is optional context.
	return fmt.Errorf("%w; the receiver's log ends:\n%s", err, strings.TrimSpace(string(text[max(0, len(text)-2000):])))
}

// ReadLog returns the process's output so far.
func (p *Process) ReadLog() ([]byte, error) { return os.ReadFile(p.logPath) }

// Usage is the resource usage of a process.
type Usage struct {
	// RSS and PeakRSS are in millions of bytes.
	RSS, PeakRSS float64
	Descriptors  int
	CPU          time.Duration
	// BytesWritten is the number of bytes written to storage.
	BytesWritten uint64
}

// ReadUsage returns the resource usage of the process, which must be running.
func (p *Process) ReadUsage() (Usage, error) {
	proc, err := procfs.NewProc(p.Pid)
	if err != nil {
		return Usage{}, p.WrapWithLog(err)
	}
	status, statusErr := proc.NewStatus()
	descriptors, descriptorsErr := proc.FileDescriptorsLen()
	files, filesErr := proc.IO()
	var cpu unix.Timespec
	// This is the clock ID that clock_getcpuclockid returns. Its resolution is finer than a tick.
	cpuErr := unix.ClockGettime(int32(^p.Pid<<3|2), &cpu)
	return Usage{float64(status.VmRSS) / 1e6, float64(status.VmHWM) / 1e6, descriptors, time.Duration(cpu.Nano()), files.WriteBytes},
		errors.Join(statusErr, descriptorsErr, filesErr, cpuErr)
}
