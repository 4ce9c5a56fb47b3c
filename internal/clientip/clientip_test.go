package clientip_test

import (
	"net/http"
	"net/netip"
	"testing"

	"github.com/go-hookwell/hookwell/internal/clientip"
)

func TestResolve(t *testing.T) {
	trusted, _, err := clientip.ParseSet([]string{"10.0.0.1/8", "::ffff:172.16.0.0/108", "fe80::1%eth0", "::ffff:127.0.0.1"})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		peer     string
		lines    []string
		expected string
	}{
		{"192.0.2.1:5", []string{"198.51.100.1"}, "192.0.2.1"},
		{"10.0.0.1:5", nil, "10.0.0.1"},
		{"10.0.0.1:5", []string{"192.0.2.1, 198.51.100.1"}, "198.51.100.1"},
		{"10.0.0.1:5", []string{"192.0.2.1", "198.51.100.1,\t172.16.0.9", "10.9.9.9"}, "198.51.100.1"},
		{"10.0.0.1:5", []string{"10.0.0.3, 10.0.0.2"}, "10.0.0.3"},
		{"10.0.0.1:5", []string{"unknown, 192.0.2.1:443"}, "192.0.2.1"},
		{"10.0.0.1:5", []string{"192.0.2.1, unknown"}, "invalid IP"},
		{"10.0.0.1:5", []string{"192.0.2.1,"}, "invalid IP"},
		{"[::ffff:10.0.0.1]:5", []string{"::ffff:192.0.2.1"}, "192.0.2.1"},
		{"[fe80::1%eth1]:5", []string{"[2001:db8::1]:443"}, "2001:db8::1"},
		{"127.0.0.1", []string{"[2001:db8::1]"}, "2001:db8::1"},
		{"127.0.0.2:5", []string{"192.0.2.1"}, "127.0.0.2"},
		{"@", []string{"192.0.2.1"}, "invalid IP"},
	} {
		r := &http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": c.lines}}
		client := clientip.Resolve(r, trusted)
		if client.String() != c.expected {
			t.Errorf("peer %s with %q: got %s, expected %s", c.peer, c.lines, client, c.expected)
		}
		remoteAddr := clientip.WithClientAddress(r, trusted).RemoteAddr
		if parsed, _ := netip.ParseAddrPort(remoteAddr); client.IsValid() && parsed.Addr() != client || !client.IsValid() && remoteAddr != c.peer {
			t.Errorf("peer %s with %q: RemoteAddr is %s", c.peer, c.lines, remoteAddr)
		}
	}
}

func TestParseSetRejectsMalformedEntries(t *testing.T) {
	for _, entry := range []string{"", "example.com", "192.0.2.0/33", "192.0.2.1:80", "192.0.2.01", "192.0.2.1, 192.0.2.2"} {
		if _, index, err := clientip.ParseSet([]string{"::/0", entry}); err == nil || index != 1 {
			t.Errorf("%q: got index %d and %v, expected an error at index 1", entry, index, err)
		}
	}
}
