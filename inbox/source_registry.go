package inbox

import (
	"fmt"
	"runtime"
	"sync"
	"weak"

	"github.com/go-hookwell/hookwell"
)

// sourceRegistry is the set of an inbox's current and former sources. It distinguishes a source
// that Reconfigure replaced from an unrelated one with the same name.
type sourceRegistry struct {
	sources sync.Map // of weak.Pointer[hookwell.Source], so that reloads do not accumulate sources
}

func (r *sourceRegistry) add(sources []*hookwell.Source) {
	for _, source := range sources {
		key := weak.Make(source)
		if _, loaded := r.sources.LoadOrStore(key, nil); !loaded {
			runtime.AddCleanup(source, r.sources.Delete, any(key))
		}
	}
}

// resolveSource returns the current source with the name of source, or nil if there is
// none. It returns an error if source itself was never one of the inbox's.
func (b *Inbox) resolveSource(source *hookwell.Source) (*sourceRoutes, error) {
	current := b.routes.Load().sources[source.Name()]
	if current == nil || current.Source == source {
		return current, nil
	}
	if _, ok := b.registry.sources.Load(weak.Make(source)); !ok {
		return nil, fmt.Errorf("source %q is not the inbox's source of that name: pass the value from Config.Sources", source.Name())
	}
	return current, nil
}
