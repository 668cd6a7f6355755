package poolwatch

import (
	"strings"
	"testing"

	"github.com/poolwatch/poolwatch/internal/frame"
)

func TestAWatcherKeepsNoNameOfAMegabyte(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	w := New(Options{Service: long, Instance: long})
	defer w.Close()
	if longest := max(len(w.opts.Service), len(w.opts.Instance)); longest > frame.MaxNameBytes {
		t.Errorf("it calls itself by a name of %d bytes", longest)
	}
	for name, pool := range map[string]string{long: "orders", "checkout": long} {
		if _, err := w.NewGate(name, GateOptions{Pool: pool, Permits: 1}); err == nil || len(err.Error()) > 2*frame.MaxNameBytes {
			t.Errorf("a gate with such a name gives %.600v", err)
		}
	}
}
