package frame

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestMergedProfilesKeepEveryConnectionAndCallerWithinTheLimits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		profiles := make([]Profile, rapid.IntRange(2, 12).Draw(t, "profiles"))
		var connectionSeconds float64
		var attempts int64
		for i := range profiles {
			p := &profiles[i]
			p.Span = time.Duration(rapid.IntRange(1, 8).Draw(t, "span")) * FrameLength
			first := rapid.IntRange(0, 500).Draw(t, "first")
			for id := range ID(rapid.IntRange(0, 64).Draw(t, "paths")) {
				p.Rows = append(p.Rows, ProfileRow{RowKey{Path: ID(first) + id, Doing: Activity(id) % Activities}, float32(id%7) + 0.5})
				p.Paths = append(p.Paths, PathUse{Path: ID(first) + id, Attempts: int64(id)})
				attempts += int64(id)
			}
			connectionSeconds += p.Connections() * p.Span.Seconds()
		}
		sum := MergeProfiles(OverTime, profiles)
		for _, use := range sum.Paths {
			attempts -= use.Attempts
		}
		lost := math.Abs(sum.Connections()*sum.Span.Seconds() - connectionSeconds)
		if lost > connectionSeconds/1000 || attempts != 0 || len(sum.Rows) > MaxProfileRows || len(sum.Paths) > MaxProfilePaths {
			t.Fatalf("lost %v connection-seconds and %d callers, in %d rows and %d paths", lost, attempts, len(sum.Rows), len(sum.Paths))
		}
	})
}

func TestAPathIsNamedByWhatSetsItApart(t *testing.T) {
	stack := func(functions ...string) (s Stack) {
		for _, f := range append(functions, "net/http.HandlerFunc.ServeHTTP", "main.logged.func1", "net/http.(*conn).serve") {
			s = append(s, Site{Function: f})
		}
		return s
	}
	cases := []struct {
		path Path
		want string
	}{
		{Path{Stack: stack("x/store.begin", "x/store.inTx", "x/shop.checkout")}, "shop.checkout"},
		{Path{Stack: stack("x/store.begin", "x/store.inTx", "x/shop.refund")}, "shop.refund"},
		{Path{Stack: stack("x/store.query", "x/store.user", "x/shop.checkout")}, "shop.checkout"},
		{Path{Stack: stack("x/store.query", "x/store.user", "x/shop.account")}, "shop.account"},
		{Path{Stack: stack("x/store.query", "x/store.search", "x/shop.find")}, "shop.find"},
		{Path{Stack: stack("x/store.acquire", "x/shop.listen")}, "shop.listen"},
		{Path{Stack: stack("x/store.query", "x/store.tax", "main.main.func2")}, "store.tax"},
		{Path{Stack: Stack{{Function: "x/store.query"}, {Function: "x/jobs.settle"}, {Function: "main.main.func3"}}}, "jobs.settle"},
		{Path{Stack: stack("x/shop.export")}, "shop.export"},
		{Path{Route: "GET /cart", Stack: stack("x/store.query", "x/shop.cart")}, "GET /cart"},
		{Path{}, OtherPaths},
	}
	var titles Titles
	for _, c := range cases {
		titles.Add(c.path.Stack)
	}
	for _, c := range cases {
		if got := titles.Of(c.path); got != c.want {
			t.Errorf("%v is %q, want %q", c.path, got, c.want)
		}
	}
}
