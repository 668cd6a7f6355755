package chart

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/poolwatch/poolwatch/internal/model"
)

func TestEachConnectionHasOneLifeThoughEventsFollowTheStatus(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	var in model.InstanceWindow
	in.Frames = []model.PoolFrame{{Period: model.Period{End: at(60)}}}
	in.Conns = []model.Conn{{ID: 1, Opened: at(20)}, {ID: 2, Opened: at(21)}}
	in.Callers = model.Callers{At: at(30), Holders: []model.CallGroup{{Calls: []model.Call{{Conn: 2, Age: 5 * time.Second}}}}}
	in.Events = []model.Event{
		{At: at(10), Kind: model.EventClosed, Conn: 1, Age: 9 * time.Second, Close: model.ClosePoolClosed},
		{At: at(15), Kind: model.EventRestart},
		{At: at(20), Kind: model.EventOpened, Conn: 1},
		{At: at(40), Kind: model.EventClosed, Conn: 2, Age: 19 * time.Second, Close: model.CloseIdle},
		{At: at(41), Kind: model.EventOpened, Conn: 3},
		{At: at(42), Kind: model.EventOpened, Conn: 4},
		{At: at(50), Kind: model.EventClosed, Conn: 3, Age: 9 * time.Second, Close: model.CloseIdle},
	}
	var got []string
	for _, l := range livesOf(in, model.Range{From: at(0), To: at(60)}) {
		got = append(got, fmt.Sprintf("#%d %d-%d, held %s", l.id, l.opened.Unix(), l.end.Unix(), l.seenHeld.Sub(l.held)))
	}
	want := []string{"#1 1-10, held 0s", "#1 20-60, held 0s", "#2 21-40, held 5s", "#3 41-50, held 0s", "#4 42-60, held 0s"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
