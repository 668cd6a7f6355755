package frame_test

import (
	"slices"
	"strings"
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
			frames = append(frames, frame.Period{End: end})
			if end.After(from) && !end.After(to) {
				want = append(want, frame.Period{End: end})
			}
		}
		if got := frame.Between(frames, from, to); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestAnEpisodeBridgesShortCalmsAndEndsAfterALongOne(t *testing.T) {
	for picture, want := range map[string]string{"": "", "....": "", "xx": "xx", "x..xx.": "x..xx", "x...xx": "xx", "xx..": "xx", "xx...": ""} {
		frames := make([]frame.PoolFrame, len(picture))
		for i := range frames {
			frames[i].Period = frame.Period{End: noon.Add(time.Duration(i+1-len(picture)) * time.Second), Span: time.Second}
			frames[i].Timeouts = int64(strings.Count(picture[i:i+1], "x"))
		}
		first, end, lasted := frame.LastEpisode(frames, noon, 2*time.Second, func(f *frame.PoolFrame) bool { return f.Timeouts > 0 })
		if got := picture[first:end]; got != want || lasted != time.Duration(strings.Count(want, "x"))*time.Second {
			t.Errorf("%q: got %q, which lasted %s; want %q", picture, got, lasted, want)
		}
	}
}
