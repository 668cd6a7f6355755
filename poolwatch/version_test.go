package poolwatch

import (
	"runtime/debug"
	"testing"
)

func TestTheVersionIsTheTagOrElseTheRevision(t *testing.T) {
	const revision = "0f3a9c1d2e4b5a6978877665544332211000ffee"
	for _, c := range []struct{ module, revision, want string }{
		{"v1.4.0", revision, "v1.4.0"},
		{"v1.4.0", "", "v1.4.0"},
		{"v1.4.1-0.20261127200000-0f3a9c1d2e4b+dirty", revision, "0f3a9c1"},
		{"(devel)", revision, "0f3a9c1"},
		{"(devel)", "", ""},
	} {
		info := &debug.BuildInfo{Main: debug.Module{Version: c.module}, Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: c.revision}}}
		if got := versionIn(info); got != c.want {
			t.Errorf("%s at %q gives %q, want %q", c.module, c.revision, got, c.want)
		}
	}
}
