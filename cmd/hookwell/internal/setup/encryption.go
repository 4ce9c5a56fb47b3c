package setup

import (
	"fmt"

	"github.com/go-hookwell/hookwell/cmd/hookwell/internal/config"
	"github.com/go-hookwell/hookwell/internal/encryption"
)

// ReadEncryptionKeys reads and validates encryption.keys. It returns nil if encryption is off.
func ReadEncryptionKeys(c *config.Config) ([]string, error) {
	if c.Encryption == nil {
		return nil, nil
	}
	keys := make([]string, len(c.Encryption.Keys))
	for i, ref := range c.Encryption.Keys {
		var err error
		if keys[i], err = c.ReadSecret(ref); err != nil {
			return nil, c.Errorf(fmt.Sprintf("encryption.keys[%d]", i), "%w", err)
		}
	}
	if _, err := encryption.NewKeyring(keys); err != nil {
		return nil, c.Errorf("encryption.keys", "%w", err)
	}
	return keys, nil
}
