// Package hookwell verifies webhooks over their raw bytes, and signs them.
//
// A [Source] is one sender: a scheme and its secrets. [Schemes] lists the built-in
// schemes, and a [Scheme] describes any other. Create a source with [NewSource], and
// then either:
//
//   - give it to package [github.com/go-hookwell/hookwell/inbox], which stores each
//     event once and delivers it with retries; or
//   - use it alone, through [Source.Handler], [Source.Middleware] or [Source.Verify].
//     These do not deduplicate, so your code receives duplicates.
//
// The error for a rejected request is a [*Refusal], and [Source.Diagnose] finds
// its likely cause. For tests, package [github.com/go-hookwell/hookwell/hookwelltest]
// generates secrets and signed requests.
//
// [Source.Read], [Budget], [Source.Items], [Source.Seal] and [IDPrefix] are what the
// inbox is built on. An application needs them only to store events without it.
package hookwell
