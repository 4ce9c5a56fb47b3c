// Package clientip finds the address of a request's client, which may be behind proxies.
package clientip

import (
	"fmt"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// Set is a list of IP ranges. IPv4 ranges are never in IPv4-mapped IPv6 form.
type Set []netip.Prefix

// ParseSet parses IP addresses and CIDR ranges. After an error, invalidIndex is that of the entry.
func ParseSet(entries []string) (set Set, invalidIndex int, _ error) {
	for index, entry := range entries {
		entry = strings.TrimSpace(entry)
		prefix, err := netip.ParsePrefix(entry)
		if address, addressErr := netip.ParseAddr(entry); addressErr == nil {
			prefix, err = address.Prefix(address.BitLen())
		}
		if err != nil {
			return nil, index, fmt.Errorf("%.100q must be an IP address or a CIDR range, such as 192.0.2.7 or 192.0.2.0/24", entry)
		}
		if prefix = prefix.Masked(); prefix.Addr().Is4In6() {
			prefix = netip.PrefixFrom(prefix.Addr().Unmap(), prefix.Bits()-96)
		}
		set = append(set, prefix)
	}
	return set, 0, nil
}

// Contains reports whether an address from [Resolve] is in one of the ranges.
func (s Set) Contains(address netip.Addr) bool {
	return slices.ContainsFunc(s, func(p netip.Prefix) bool { return p.Contains(address) })
}

// Resolve returns the peer's address or, if the peer is in trustedProxies, the rightmost address of
// X-Forwarded-For that is not. If all are, it returns the leftmost. The result is invalid if an
// entry that it needs is malformed, since the client may have written the ones before it.
func Resolve(r *http.Request, trustedProxies Set) netip.Addr {
	client := parseAddress(r.RemoteAddr)
	for _, line := range slices.Backward(r.Header["X-Forwarded-For"]) {
		for line != "" && trustedProxies.Contains(client) {
			comma := strings.LastIndexByte(line, ',')
			client, line = parseAddress(line[comma+1:]), line[:max(comma, 0)]
		}
	}
	return client
}

// WithClientAddress returns r, or a shallow copy whose RemoteAddr is the client's with port 0
// if that is known and is not the peer.
func WithClientAddress(r *http.Request, trustedProxies Set) *http.Request {
	if client := Resolve(r, trustedProxies); client.IsValid() && client != parseAddress(r.RemoteAddr) {
		r = r.WithContext(r.Context())
		r.RemoteAddr = netip.AddrPortFrom(client, 0).String()
	}
	return r
}

// parseAddress drops any port, brackets and zone. It returns the zero address for malformed text.
func parseAddress(text string) netip.Addr {
	text = strings.Trim(text, " \t")
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		return withPort.Addr().Unmap().WithZone("")
	}
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	address, _ := netip.ParseAddr(text)
	return address.Unmap().WithZone("")
}
