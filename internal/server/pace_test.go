package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

func TestAmongManyTargetsAFeedIsReadHalfAsOftenAndLosesNoFrame(t *testing.T) {
	t.Parallel()
	shop := startShop(t, "shop-1", "", localtest.Database(t))
	others := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(others.Close)
	targets := targetsOf(shop)
	for i := range manyTargets {
		targets = append(targets, config.Target{URL: config.Secret(fmt.Sprint(others.URL, "/", i))})
	}
	e := expose(t, config.Settings{Targets: targets})
	readEvery := func(interval time.Duration) func() bool {
		return func() bool {
			rep, _ := e.Latest()
			return slices.ContainsFunc(rep.Targets, func(t report.Target) bool { return t.Kind == report.TargetFeed && t.Interval == interval })
		}
	}
	localtest.Eventually(t, "the slower pace", readEvery(2*frame.FrameLength))

	var in report.InstanceWindow
	localtest.Eventually(t, "eight frames", func() bool {
		rep, _ := e.Latest()
		pool, _ := rep.Pool(orders)
		in = pool.Instances[0]
		return len(in.Frames) >= 8
	})
	if in.Resolution != frame.FrameLength {
		t.Errorf("its resolution is %s", in.Resolution)
	}
	for i, f := range in.Frames[1:] {
		if gap := f.Start().Sub(in.Frames[i].End); gap.Abs() > frame.FrameLength/2 {
			t.Errorf("%s is missing after frame %d", gap, i)
		}
	}

	if err := e.Reload(config.Settings{Targets: targets[:manyTargets]}); err != nil {
		t.Fatal(err)
	}
	localtest.Eventually(t, "the usual pace", readEvery(frame.FrameLength))
}
