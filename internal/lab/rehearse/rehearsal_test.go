package rehearse

import (
	"strings"
	"testing"
	"time"
)

func TestARehearsalAppliesTheAdviceAndPrintsAllThreeRuns(t *testing.T) {
	t.Parallel()
	v := quick(1)
	v.Calm = 3 * time.Second
	r, err := Rehearse(t.Context(), Run{Drill: gateTooTight, Variation: v, Trouble: 5 * time.Second})
	if err != nil {
		t.Fatal(err)
	}
	text := r.Text()
	if r.After == nil || r.Predicted == nil {
		t.Fatalf("%s%s", text, describe(r.before))
	}
	if r.After.Served <= 2*r.Before.Served || r.Predicted.Rejected >= r.Before.Rejected {
		t.Errorf("the advice did not help\n%s", text)
	}
	for _, want := range []string{"gate_too_tight: the gate turns away", "First: Raise permits", "before", "predicted", "after"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}
