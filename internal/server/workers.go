package server

import (
	"context"
	"reflect"
	"slices"
)

// workers runs one goroutine for each entry of a list of settings that can change.
type workers[S any] struct {
	start   func(context.Context, S)
	running []worker[S]
}

type worker[S any] struct {
	settings S
	stop     context.CancelFunc
	done     chan struct{}
}

// match stops the workers whose settings are no longer wanted, waits for them,
// and starts the missing ones. The others are left running.
func (w *workers[S]) match(ctx context.Context, wanted []S) {
	missing := slices.Clone(wanted)
	w.running = slices.DeleteFunc(w.running, func(r worker[S]) bool {
		i := slices.IndexFunc(missing, func(s S) bool { return reflect.DeepEqual(s, r.settings) })
		if i >= 0 {
			missing = slices.Delete(missing, i, i+1)
			return false
		}
		r.stop()
		<-r.done
		return true
	})
	for _, settings := range missing {
		ctx, stop := context.WithCancel(ctx)
		r := worker[S]{settings: settings, stop: stop, done: make(chan struct{})}
		w.running = append(w.running, r)
		go func() {
			defer close(r.done)
			w.start(ctx, settings)
		}()
	}
}
