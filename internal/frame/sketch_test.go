package frame_test

import (
	"encoding/json"
	"flag"
	"math"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/poolwatch/poolwatch/internal/frame"
)

func TestMain(m *testing.M) {
	// A failure must come back on the next run; -rapid.seed=0 explores afresh.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

// durations are spread evenly over the orders of magnitude from 10 µs to half an hour.
var durations = rapid.SliceOfN(rapid.Map(rapid.Float64Range(4, 12.25), func(e float64) time.Duration { return time.Duration(math.Pow(10, e)) }), 1, 200)

func sketchOf(values []time.Duration) frame.Sketch {
	var h frame.Histogram
	for _, d := range values {
		h.Add(d)
	}
	return h.Sketch()
}

func countAbove(values []time.Duration, limit float64) (n int64) {
	for _, d := range values {
		if float64(d) > limit {
			n++
		}
	}
	return n
}

func TestAQuantileIsWithinFourPercent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values, q := durations.Draw(t, "values"), rapid.Float64Range(0.001, 1).Draw(t, "q")
		slices.Sort(values)
		got, want := sketchOf(values).Quantile(q), values[int(math.Ceil(q*float64(len(values))))-1]
		if math.Abs(float64(got-want)) > 0.0401*float64(want) {
			t.Fatalf("quantile = %s, want about %s", got, want)
		}
	})
}

func TestMergingSketchesLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := durations.Draw(t, "a"), durations.Draw(t, "b")
		if diff := cmp.Diff(sketchOf(slices.Concat(a, b)), frame.MergeSketches(sketchOf(b), frame.Sketch{}, sketchOf(a))); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestASketchSurvivesJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, got := sketchOf(durations.Draw(t, "values")), frame.Sketch{}
		text, _ := json.Marshal(want)
		if err := json.Unmarshal(text, &got); err != nil || !cmp.Equal(want, got) {
			t.Fatalf("%s came back as %+v, error %v", text, got, err)
		}
	})
}

func TestAboveMiscountsOnlyValuesNearTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values, limit := durations.Draw(t, "values"), durations.Draw(t, "limit")[0]
		got := sketchOf(values).Above(limit)
		if least, most := countAbove(values, 1.05*float64(limit)), countAbove(values, 0.95*float64(limit)); got < least || got > most {
			t.Fatalf("%d above, want %d to %d", got, least, most)
		}
	})
}

func TestWithoutBinsAboveNeverOverstates(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values, limit := durations.Draw(t, "values"), durations.Draw(t, "limit")[0]
		s := sketchOf(values)
		s.Bins = nil
		if got, real := s.Above(limit), countAbove(values, float64(limit)); got > real || got == 0 && real > 0 {
			t.Fatalf("%d above, of really %d", got, real)
		}
	})
}

func TestDamagedBinsStayWithinTheMaximum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := frame.Sketch{Count: 10, Max: time.Second, Bins: rapid.SliceOf(rapid.Byte()).Draw(t, "bins")}
		if got := frame.MergeSketches(s, s).Quantile(0.99); got < 0 || got > s.Max {
			t.Fatalf("quantile = %s", got)
		}
	})
}
