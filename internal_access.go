package hookwell

import (
	"github.com/go-hookwell/hookwell/internal/remote"
	"github.com/go-hookwell/hookwell/internal/scheme"
)

// These accessors give the module's other packages a source's verifier, without adding it to the public API.
func init() {
	scheme.GetSourceScheme = func(source any) *scheme.Verifier { return source.(*Source).verifier }
	remote.GetAuthenticator = func(source any) scheme.Authenticator { return source.(*Source).verifier.Authenticator() }
}
