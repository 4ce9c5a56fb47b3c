package hookwell

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/go-hookwell/hookwell/internal/clientip"
)

// ipFilter applies SourceConfig.AllowedIPs. The zero value allows every address.
type ipFilter struct{ allowed, trustedProxies clientip.Set }

func newIPFilter(c SourceConfig) (f ipFilter, err error) {
	if c.AllowedIPs != nil && len(c.AllowedIPs) == 0 {
		return f, &ConfigError{"AllowedIPs", errors.New("the list of allowed IPs is empty: add an address, or omit the list to allow all")}
	}
	var index int
	if f.allowed, index, err = clientip.ParseSet(c.AllowedIPs); err != nil {
		return f, &ConfigError{fmt.Sprintf("AllowedIPs[%d]", index), err}
	}
	if f.trustedProxies, index, err = clientip.ParseSet(c.TrustedProxies); err != nil {
		return f, &ConfigError{fmt.Sprintf("TrustedProxies[%d]", index), err}
	}
	return f, nil
}

// checkClient returns nil if r's client is allowed.
func (f ipFilter) checkClient(r *http.Request) *Refusal {
	if f.allowed == nil {
		return nil
	}
	switch client := clientip.Resolve(r, f.trustedProxies); {
	case !client.IsValid():
		return newRefusal(ReasonIPNotAllowed, "the peer's address, or X-Forwarded-For from a trusted proxy, is not an IP address")
	case !f.allowed.Contains(client):
		return newRefusal(ReasonIPNotAllowed, "the client's address is "+client.String())
	}
	return nil
}
