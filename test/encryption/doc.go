// Package encryption tests encryption at rest on both stores, through an inbox and package ops.
// Package faults tests key rotation on real processes.
package encryption
