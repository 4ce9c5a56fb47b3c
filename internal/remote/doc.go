// Package remote verifies the schemes that use signed tokens, or keys that the
// provider publishes. A source with configured keys uses only those, and makes no
// network request.
package remote
