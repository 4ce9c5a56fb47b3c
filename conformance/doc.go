// Package conformance checks hookwell against providers' own Go SDKs. It is a
// separate module, so that the SDKs are not in hookwell's go.mod.
package conformance
