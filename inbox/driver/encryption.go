package driver

import "context"

// Encrypter is a store that can encrypt content at rest. Its other methods take and return plaintext.
type Encrypter interface {
	// SetEncryptionKeys replaces the keys of an open store. The first encrypts. It changes nothing
	// if a key is invalid, or if the database needs one that keys lacks.
	SetEncryptionKeys(ctx context.Context, keys ...string) error

	// Reencrypt rewrites all content that is plaintext or has another key with the first key, in
	// short commits, and calls onProgress after each. A later call skips what is already rewritten.
	// It fails if another open store encrypts with another key.
	Reencrypt(ctx context.Context, onProgress func(Reencryption)) (Reencryption, error)

	// ForgetEncryptionKey lets the database open without the key that has this ID, and reports
	// whether it needed that key. What the key encrypted stays unreadable without it.
	ForgetEncryptionKey(ctx context.Context, keyID string) (found bool, err error)
}

// Reencryption is the progress or the result of [Encrypter.Reencrypt].
type Reencryption struct {
	// KeyID identifies the key that encrypts.
	KeyID string `json:"key_id"`
	// TotalEvents is counted at the start, so retention can leave ScannedEvents below it.
	TotalEvents   int64 `json:"total_events"`
	ScannedEvents int64 `json:"scanned_events"`
	// RewrittenRows counts events, deliveries and attempts.
	RewrittenRows int64 `json:"rewritten_rows"`
	// UnreadableRows counts the rows that were skipped because they are damaged or have a forgotten key.
	UnreadableRows int64 `json:"unreadable_rows"`
	// RemovableKeyIDs, in the result, are the other configured keys, which no data needs any longer.
	RemovableKeyIDs []string `json:"removable_key_ids"`
}
