package diagnose

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
)

// dialledFive is a quiet HikariCP pool whose last reading has five dials, callers
// who waited for them, and as yet no closes.
func dialledFive(had int32, total frame.Gauge) *story {
	s := newStory(1, 8, 100*time.Millisecond, time.Second)
	in := &s.window.Instances[0]
	in.Driver, in.Facts = driver.Hikari.Name, frame.AllFacts&^(frame.FactCloseReasons|frame.FactHolders)
	for range 10 {
		s.window.Now = s.window.Now.Add(s.step)
		in.Frames = append(in.Frames, frame.PoolFrame{Period: frame.Period{End: s.window.Now, Span: s.step}, Limit: s.size, Total: frame.Steady(had)})
	}
	f := &in.Frames[len(in.Frames)-1]
	f.Total, f.Opened[frame.OpenDemand], f.Attempts, f.Acquired, f.Released = total, 5, 20, 20, 20
	f.Dial, f.Wait, f.Hold = sketchOf(100*time.Millisecond, 5), sketchOf(300*time.Millisecond, 20), sketchOf(s.hold, 20)
	for range 3 {
		s.judge(s.window)
		s.window.Now = s.window.Now.Add(frame.FrameLength)
	}
	return s
}

func TestDialsThatGrowThePoolAreAColdPool(t *testing.T) {
	dialledFive(3, frame.Gauge{Last: 8, Min: 3, Max: 8}).requireNamed(t, ColdPool)
}

func TestDialsThatReplaceLostConnectionsAreNoColdPool(t *testing.T) {
	dialledFive(8, frame.Gauge{Last: 5, Min: 5, Max: 8}).requireNamed(t)
}
