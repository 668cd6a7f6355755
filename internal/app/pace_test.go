package app

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/common/config"

	"github.com/poolwatch/poolwatch/internal/local/localtest"
	"github.com/poolwatch/poolwatch/internal/model"
)

func TestAmongManyTargetsAFeedIsReadHalfAsOftenAndLosesNoFrame(t *testing.T) {
	t.Parallel()
	shop := startShop(t, "shop-1", "", localtest.Database(t))
	others := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(others.Close)
	targets := targetsOf(shop)
	for i := range manyTargets {
		targets = append(targets, TargetSettings{URL: config.Secret(fmt.Sprint(others.URL, "/", i))})
	}
	e := expose(t, Settings{Targets: targets})
	readEvery := func(interval time.Duration) func() bool {
		return func() bool {
			report, _ := e.Latest()
			return slices.ContainsFunc(report.Targets, func(t model.Target) bool { return t.Kind == model.TargetFeed && t.Interval == interval })
		}
	}
	localtest.Eventually(t, "the slower pace", readEvery(2*model.FrameLength))

	var in model.InstanceWindow
	localtest.Eventually(t, "eight frames", func() bool {
		report, _ := e.Latest()
		pool, _ := report.Pool(orders)
		in = pool.Instances[0]
		return len(in.Frames) >= 8
	})
	if in.Resolution != model.FrameLength {
		t.Errorf("its resolution is %s", in.Resolution)
	}
	for i, f := range in.Frames[1:] {
		if gap := f.Start().Sub(in.Frames[i].End); gap.Abs() > model.FrameLength/2 {
			t.Errorf("%s is missing after frame %d", gap, i)
		}
	}

	if err := e.Reload(Settings{Targets: targets[:manyTargets]}); err != nil {
		t.Fatal(err)
	}
	localtest.Eventually(t, "the usual pace", readEvery(model.FrameLength))
}
