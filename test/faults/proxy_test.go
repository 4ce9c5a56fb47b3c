//go:build linux

package faults

import (
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-hookwell/hookwell/internal/testutil/harness"
)

type networkFault string

const (
	closeConnections networkFault = "closed connections"
	addLatency       networkFault = "network latency"
	stallConnections networkFault = "a network stall longer than a lease"
	// With dropResponses, commits succeed but the node receives no response.
	dropResponses networkFault = "dropped responses"
)

// linkDelay is the one-way delay of a slow link. It makes the inbox treat its store as remote.
const linkDelay = 250 * time.Microsecond

// faultProxy is a TCP proxy between one node and the database.
type faultProxy struct {
	net.Listener
	fault atomic.Value // a networkFault
	hits  atomic.Int64
	// slowAddr is the address of a latency proxy in front of this proxy.
	slowAddr string
}

func startFaultProxy(t testing.TB, server string) *faultProxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	slowListener, err := harness.StartLatencyProxy("127.0.0.1:0", listener.Addr().String(), linkDelay)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { slowListener.Close() })
	l := &faultProxy{Listener: listener, slowAddr: slowListener.Addr().String()}
	go harness.ServeProxy(listener, server, l.forwardData)
	return l
}

func (l *faultProxy) setFault(fault networkFault) {
	l.hits.Store(0)
	l.fault.Store(fault)
}

func (l *faultProxy) forwardData(to, from net.Conn, isResponse bool) {
	defer from.Close()
	defer to.Close()
	buf := make([]byte, 64<<10)
	for {
		n, err := from.Read(buf)
		if err != nil || !l.applyFault(isResponse) {
			return
		}
		if _, err := to.Write(buf[:n]); err != nil {
			return
		}
	}
}

// applyFault delays the caller as the current fault requires, and reports whether to forward the
// data.
func (l *faultProxy) applyFault(isResponse bool) bool {
	fault, _ := l.fault.Load().(networkFault)
	if fault == "" || fault == dropResponses && !isResponse {
		return true
	}
	l.hits.Add(1)
	if fault == addLatency {
		time.Sleep(20 * time.Millisecond)
	}
	for (fault == stallConnections || fault == dropResponses) && l.fault.Load() == fault {
		time.Sleep(5 * time.Millisecond)
	}
	return fault == addLatency || fault == stallConnections
}
