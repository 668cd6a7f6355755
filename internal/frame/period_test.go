package frame_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/poolwatch/poolwatch/internal/frame"
)

func TestBetweenFindsWhatAScanWould(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		moment := rapid.Map(rapid.IntRange(0, 60), func(s int) time.Time { return noon.Add(time.Duration(s) * time.Second) })
		ends := rapid.SliceOfN(moment, 0, 70).Draw(t, "ends")
		from, to := moment.Draw(t, "from"), moment.Draw(t, "to")
		slices.SortFunc(ends, time.Time.Compare)
		var frames, want []frame.Period
		for _, end := range ends {
			if frames = append(frames, frame.Period{End: end}); end.After(from) && !end.After(to) {
				want = append(want, frame.Period{End: end})
			}
		}
		if got := frame.Between(frames, from, to); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
