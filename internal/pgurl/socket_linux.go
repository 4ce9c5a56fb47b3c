package pgurl

import (
	"cmp"
	"net"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func setUserTimeout(dialer *net.Dialer, milliseconds int) {
	dialer.Control = func(network, _ string, c syscall.RawConn) error {
		if !strings.HasPrefix(network, "tcp") {
			return nil
		}
		var setErr error
		err := c.Control(func(fd uintptr) {
			setErr = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, milliseconds)
		})
		return cmp.Or(err, setErr)
	}
}
