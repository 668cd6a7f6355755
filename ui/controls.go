package ui

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/ui/internal/view"
)

// longestName is inside what a Watcher takes. It refuses a whole set for one control's sake.
const longestName = 128

func (d *dashboard) applyControl(r *http.Request) (string, error) {
	rep, _ := d.Reports.Latest()
	control, err := parseControl(r.PostForm, rep)
	if err != nil {
		return "", err
	}
	control.ID, control.By = rand.Text(), operator(r)
	if len(control.By) > longestName {
		return "", fmt.Errorf("a control is recorded under your name, which may have %d bytes at most; log in with a shorter one", longestName)
	}
	return controlsPath(control.PoolKey), d.Controls.Apply(control)
}

func (d *dashboard) undoControl(r *http.Request) (string, error) {
	return controlsPath(view.PoolKey(r.PostForm)), d.Controls.Undo(r.PostForm.Get("service"), r.PathValue("id"))
}

func controlsPath(key frame.PoolKey) string {
	return "/advice?" + url.Values{"service": {key.Service}, "pool": {key.Pool}}.Encode() + "#controls"
}

// operator names who is logged in. The password was checked before the request came here.
func operator(r *http.Request) string {
	user, _, _ := r.BasicAuth()
	return cmp.Or(user, "the operator")
}

func parseControl(form url.Values, rep *report.Report) (c frame.Control, err error) {
	c = frame.Control{Kind: frame.ControlKind(form.Get("kind")), PoolKey: view.PoolKey(form), Gate: form.Get("gate"), Since: time.Now()}
	if rep == nil {
		return c, errors.New("the dashboard is still starting")
	}
	pool, ok := rep.Pool(c.PoolKey)
	switch {
	case !ok:
		return c, fmt.Errorf("no target reports the pool %s", c.PoolKey)
	case c.Kind == frame.ControlWarm:
		c.Gate = ""
	case c.Kind != frame.ControlPermits:
		return c, fmt.Errorf("kind %q must be %s or %s", c.Kind, frame.ControlPermits, frame.ControlWarm)
	case !slices.Contains(pool.GateNames(), c.Gate):
		return c, fmt.Errorf("%s has no gate named %q", c.PoolKey, c.Gate)
	}
	c.Value, err = parseCount("value", form.Get("value"), 1)
	if err != nil {
		return c, err
	}
	c.Until, err = parseEnd(form, c.Since)
	return c, err
}
