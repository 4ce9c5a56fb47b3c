package setup

import (
	"fmt"

	"github.com/go-hookwell/hookwell/internal/clientip"
)

func (s *Setup) addTrustedProxies() error {
	set, index, err := clientip.ParseSet(s.Config.TrustedProxies)
	if err != nil {
		return s.Config.Errorf(fmt.Sprintf("trusted_proxies[%d]", index), "%w", err)
	}
	s.TrustedProxies = set
	return nil
}
