//go:build !linux

package pgurl

import "net"

// setUserTimeout has no effect where TCP_USER_TIMEOUT is unavailable, as in libpq.
func setUserTimeout(*net.Dialer, int) {}
