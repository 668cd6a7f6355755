//go:build long

package demo

import (
	"testing"
	"time"
)

// It needs a quiet machine, and about twenty minutes.
func TestTheDemoIsGreenWithin15SecondsOfEveryRun(t *testing.T) {
	d := start(t)
	for _, drill := range d.List() {
		t.Run(drill.Name, func(t *testing.T) {
			d.begin(t, drill.Name)
			run := d.awaitEnd(t, drill.Name)
			// An alert may still be on its way when a short run ends.
			<-time.After(2 * time.Second)
			d.awaitClean(t)
			took := time.Since(run.Span.To).Round(100 * time.Millisecond)
			t.Logf("green after %v", took)
			if took > 15*time.Second {
				t.Fail()
			}
		})
	}
}
