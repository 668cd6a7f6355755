//go:build long

package server

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/judge/deploys"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

func TestARealDeployThatSlowsARouteIsPointedOut(t *testing.T) {
	d, e := watchVersion1(t)
	localtest.Eventually(t, "the first version to have served for a while", func() bool {
		rep, _ := e.Latest()
		return rep != nil && len(rep.Pools) > 0 && rep.Now.Sub(rep.Pools[0].Instances[0].Started) > 2*deploys.WarmUp
	})
	d.deploy(t, "v2", 60*time.Millisecond)
	e.awaitText(t, "/", "deploy v2")
	e.awaitText(t, "/", "POST /checkout holds its connection")
	e.awaitText(t, "/pool?service=shop&pool=orders", "Version v2 followed v1 on 1 instance")
}
