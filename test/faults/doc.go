// Package faults injects faults into real processes under load, records every request,
// response and delivery, and checks that history against Hookwell's guarantees. The
// processes use only the public API, so the product has no test hooks. `go test`
// includes a short run. This is the long run:
//
//	go test ./test/faults -v -timeout 0 -run TestGuaranteesUnderFaults -faults 1000 -events 1000000
//
// Faults affect only the processes, files and loopback servers that the run created.
// All of the code is in test files, so the package exports nothing.
package faults
