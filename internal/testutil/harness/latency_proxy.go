//go:build linux

package harness

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"
)

// StartLatencyProxy forwards TCP connections from addr to target, both on loopback, until the
// returned listener is closed. It adds delay in each direction, and does not limit bandwidth. Timer
// granularity adds to delay, so measure the round trip.
func StartLatencyProxy(addr, target string, delay time.Duration) (net.Listener, error) {
	for _, a := range []string{addr, target} {
		if parsed, err := netip.ParseAddrPort(a); err != nil || !parsed.Addr().IsLoopback() {
			return nil, fmt.Errorf("%q is not a loopback address with a port", a)
		}
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, err
	}
	go ServeProxy(listener, target, func(dst, src net.Conn, _ bool) { copyWithDelay(dst, src, delay) })
	return listener, nil
}

// ServeProxy connects each client of listener to target, until listener is closed. It calls copyData
// on a new goroutine for each direction, and copyData must close dst.
func ServeProxy(listener net.Listener, target string, copyData func(dst, src net.Conn, isResponse bool)) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		server, err := net.Dial("tcp", target)
		if err != nil {
			client.Close()
			continue
		}
		go copyData(server, client, false)
		go copyData(client, server, true)
	}
}

func copyWithDelay(dst io.WriteCloser, src io.Reader, delay time.Duration) {
	type chunk struct {
		data  []byte
		dueAt time.Time
	}
	chunks := make(chan chunk, 1024)
	defer close(chunks)
	go func() {
		defer dst.Close()
		for c := range chunks {
			time.Sleep(time.Until(c.dueAt))
			_, _ = dst.Write(c.data) // After an error, keep draining so that the reader never blocks.
		}
	}()
	buffer := make([]byte, 256<<10)
	for {
		n, err := src.Read(buffer)
		if n > 0 {
			chunks <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
		if err != nil {
			return
		}
	}
}
