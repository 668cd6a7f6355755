package poolwatch_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/poolwatch"
	"github.com/poolwatch/poolwatch/poolwatch/internal/watchtest"
)

func permitsControl(id string, n int) frame.Control {
	return frame.Control{ID: id, Kind: frame.ControlPermits, Gate: "checkout", Value: n, By: "ops", Since: time.Now(), Until: time.Now().Add(10 * time.Second)}
}

func TestAControlHoldsUntilItExpiresOrIsUndone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := watchtest.New(t)
		gate := newGate(t, w, poolwatch.GateOptions{Permits: 160})
		expect := func(when string, want int) {
			t.Helper()
			if got := watchtest.Feed(t, w, "").Gates[0].Permits; got != want {
				t.Errorf("%s: %d permits, want %d", when, got, want)
			}
		}
		first := permitsControl("1", 12)
		watchtest.Control(t, w, first)
		watchtest.Control(t, w, first)
		expect("in force", 12)
		_ = gate.SetPermits(100)
		pass(9 * time.Second)
		expect("after the owner's own change", 12)
		pass(time.Second)
		expect("expired", 100)
		watchtest.Control(t, w, permitsControl("2", 8))
		watchtest.Control(t, w)
		expect("undone", 100)

		pass(time.Second)
		var notes []string
		for _, e := range watchtest.Feed(t, w, "").Gates[0].Events {
			if e.Kind == frame.EventControl {
				notes = append(notes, e.Note)
			}
		}
		if want := []string{
			"ops set gate checkout to 12 permits", "Expired: ops set gate checkout to 12 permits",
			"ops set gate checkout to 8 permits", "Undone: ops set gate checkout to 8 permits",
		}; !slices.Equal(notes, want) {
			t.Errorf("notes = %q", notes)
		}
	})
}

func TestASetIsRefusedIfTheControlsChangedSinceTheyWereRead(t *testing.T) {
	w := watchtest.New(t)
	newGate(t, w, poolwatch.GateOptions{Permits: 160})
	tag := func() string {
		return watchtest.Request(w, http.MethodGet, "/controls", watchtest.Token, "").Header().Get("ETag")
	}
	before := tag()
	watchtest.Control(t, w, permitsControl("1", 12))
	for _, c := range []struct {
		tag             string
		status, permits int
	}{{before, http.StatusPreconditionFailed, 12}, {tag(), http.StatusOK, 160}} {
		request, answer := httptest.NewRequest(http.MethodPut, "/controls", strings.NewReader(`{"controls": []}`)), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+watchtest.Token)
		request.Header.Set("If-Match", c.tag)
		w.Handler().ServeHTTP(answer, request)
		if permits := watchtest.Feed(t, w, "").Gates[0].Permits; answer.Code != c.status || permits != c.permits {
			t.Errorf("got %d and %d permits, want %d and %d", answer.Code, permits, c.status, c.permits)
		}
	}
}

func TestClosingTheWatcherUndoesItsControls(t *testing.T) {
	w := watchtest.New(t)
	gate := newGate(t, w, poolwatch.GateOptions{Permits: 2})
	watchtest.Control(t, w, permitsControl("1", 1))
	w.Close()
	for range 2 {
		if _, err := gate.Acquire(t.Context()); err != nil {
			t.Error(err)
		}
	}
}

func TestAControlThatCannotBeObeyedSaysWhy(t *testing.T) {
	w := watchScripted(t, &scriptedPool{})
	newGate(t, w, poolwatch.GateOptions{Permits: 160})
	for want, spoil := range map[string]func(*frame.Control){
		`no gate "other"`:        func(c *frame.Control) { c.Gate = "other" },
		"permits must be from 1": func(c *frame.Control) { c.Value = 0 },
		"expired":                func(c *frame.Control) { c.Until = time.Now().Add(-time.Hour) },
		`not "bank"`:             func(c *frame.Control) { c.Service = "bank" },
		"upgrade poolwatch":      func(c *frame.Control) { c.Kind = "drain" },
		"cannot be warmed":       func(c *frame.Control) { c.Kind, c.Pool = frame.ControlWarm, "orders" },
		"a newer control":        func(c *frame.Control) { c.Since = c.Since.Add(-time.Hour) },
	} {
		good, bad := permitsControl("good", 12), permitsControl("bad", 3)
		good.Until = good.Until.Add(time.Hour)
		bad.Until = good.Until
		spoil(&bad)
		for _, ack := range watchtest.Control(t, w, bad, good) {
			if ack.ID == "good" && ack.Problem != "" || ack.ID == "bad" && !strings.Contains(ack.Problem, want) {
				t.Errorf("ack = %+v, want only the bad one to say %q", ack, want)
			}
		}
		if feed := watchtest.Feed(t, w, ""); feed.Gates[0].Permits != 12 || len(feed.Controls) != 2 {
			t.Errorf("%s: %d permits, acks %+v", want, feed.Gates[0].Permits, feed.Controls)
		}
	}
}
