package chart

import (
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

func TestEachConnectionHasOneLifeThoughEventsFollowTheStatus(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	var in report.InstanceWindow
	in.Frames = []frame.PoolFrame{{Period: frame.Period{End: at(60)}}}
	in.Conns = []frame.Conn{{ID: 1, Opened: at(20)}, {ID: 2, Opened: at(21)}}
	in.Callers = frame.Callers{At: at(30), Holders: []frame.CallGroup{{Calls: []frame.Call{{Conn: 2, Age: 5 * time.Second}}}}}
	in.Events = []frame.Event{
		{At: at(10), Kind: frame.EventClosed, Conn: 1, Age: 9 * time.Second, Close: frame.ClosePoolClosed},
		{At: at(15), Kind: frame.EventRestart},
		{At: at(20), Kind: frame.EventOpened, Conn: 1},
		{At: at(40), Kind: frame.EventClosed, Conn: 2, Age: 19 * time.Second, Close: frame.CloseIdle},
		{At: at(41), Kind: frame.EventOpened, Conn: 3},
		{At: at(42), Kind: frame.EventOpened, Conn: 4},
		{At: at(50), Kind: frame.EventClosed, Conn: 3, Age: 9 * time.Second, Close: frame.CloseIdle},
	}
	var got []string
	for _, l := range livesOf(in, report.Range{From: at(0), To: at(60)}) {
		got = append(got, fmt.Sprintf("#%d %d-%d, held %s", l.id, l.opened.Unix(), l.end.Unix(), l.seenHeld.Sub(l.held)))
	}
	want := []string{"#1 1-10, held 0s", "#1 20-60, held 0s", "#2 21-40, held 5s", "#3 41-50, held 0s", "#4 42-60, held 0s"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
