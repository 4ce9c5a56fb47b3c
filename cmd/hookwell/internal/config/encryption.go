package config

// Encryption turns on encryption at rest.
type Encryption struct {
	// Keys all decrypt, and the first encrypts.
	Keys []Secret `yaml:"keys"`
}
