package controls

import (
	"context"
	"errors"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

var (
	orders = frame.PoolKey{Service: "shop", Pool: "orders"}
	noon   = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
)

// terse stands for a Watcher whose feed gives only its controls' ids, as version 1 allows.
type terse struct{ held []frame.Control }

func (*terse) Check(context.Context) error { return nil }

func (w *terse) Replace(_ context.Context, _ []frame.ControlAck, with frame.ControlSet) error {
	w.held = with.Controls
	return nil
}

// settle lets the Reconciler see the Watcher and act, a few times over, and returns what it lists.
func (w *terse) settle(t *testing.T, r *Reconciler, now time.Time) (listed []report.ControlStatus) {
	defer r.Connect("shop-1", w)()
	for i := range 4 {
		in := report.InstanceWindow{Presence: report.Presence{Instance: "shop-1", Target: "shop-1", Started: noon, TakesControls: true}}
		for _, c := range w.held {
			in.Controls = append(in.Controls, frame.ControlAck{ID: c.ID})
		}
		snapshot := report.Snapshot{Now: now.Add(time.Duration(i) * resendAfter), Pools: []report.PoolWindow{{PoolKey: orders, Instances: []report.InstanceWindow{in}}}}
		listed = r.Statuses(snapshot)
		for to, request := range r.due(snapshot) {
			r.finish(to, request(t.Context()))
		}
	}
	return listed
}

func TestVersion1OfTheFileOpensAndItsControlsAreEnforced(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	if err := os.Rename(dir+"/controls-1.json", dir+"/controls.json"); err != nil {
		t.Fatal(err)
	}
	r, err := NewReconciler(dir)
	if err != nil {
		t.Fatal(err)
	}
	// The first release wrote the sample, at this time.
	since := time.Date(2026, 12, 29, 10, 41, 58, 418461554, time.UTC)
	want := frame.Control{
		ID: "ENZV7RFJ4P47FTGEUVWIKI33OP", Kind: frame.ControlPermits, PoolKey: orders, Gate: "seckill", Value: 12,
		By: "oncall", Since: since, Until: since.Add(time.Hour),
	}
	var w terse
	if listed := w.settle(t, r, since); !slices.Equal(w.held, []frame.Control{want}) || len(listed) != 1 || listed[0].Control != want || !listed[0].Instances[0].Taken {
		t.Errorf("it holds %+v, and the list is %+v", w.held, listed)
	}
}

func TestDirectivesThatCouldNotBeStoredAreStoredLater(t *testing.T) {
	dir := t.TempDir() + "/not yet"
	r, _ := NewReconciler(dir)
	if err := r.Apply(frame.Control{ID: "a1", Kind: frame.ControlWarm, PoolKey: orders, Until: noon}); err == nil {
		t.Error("the operator was not told")
	}
	if err := errors.Join(os.Mkdir(dir, 0o700), r.save()); err != nil {
		t.Fatal(err)
	}
	if next, err := NewReconciler(dir); err != nil || len(next.directives) != 1 {
		t.Errorf("the next run has %+v, %v", next.directives, err)
	}
}

func TestAControlThatItsInstanceDoesNotDescribeIsListedAndEndsOnlyByUndo(t *testing.T) {
	r, _ := NewReconciler("")
	now := time.Now()
	w := terse{held: []frame.Control{{ID: "earlier"}}}
	warm := frame.Control{ID: "warm", Kind: frame.ControlWarm, PoolKey: orders, Value: 5, Since: now, Until: now.Add(time.Hour)}
	if err := r.Apply(warm); err != nil {
		t.Fatal(err)
	}
	listed := w.settle(t, r, now)
	if len(w.held) != 1 || w.held[0].ID != "earlier" || len(listed) != 2 || listed[0].ID != "earlier" || listed[1].Instances[0].Taken {
		t.Fatalf("it holds %+v, and the list is %+v", w.held, listed)
	}
	if err := r.Undo("shop", "earlier"); err != nil {
		t.Fatal(err)
	}
	if listed := w.settle(t, r, now); !slices.Equal(w.held, []frame.Control{warm}) || len(listed) != 1 {
		t.Errorf("after the undo it holds %+v, and the list is %+v", w.held, listed)
	}
}
