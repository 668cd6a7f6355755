package chart

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// maxLives bounds the bars drawn; the latest are kept.
	maxLives = 1500
	// longHold is how long a connection must have been held for its bar to show it.
	longHold = time.Second
)

// life is one connection, from its dial to its close or to the last frame.
type life struct {
	id                   uint64
	dialled, opened, end time.Time
	// held is when its holder took it, and seenHeld when that was seen; zero if it had none, or not for long.
	held, seenHeld time.Time
	ending         Key
	about          string
}

// livesOf returns the connections that lived during r, by the time that they opened.
// The instance's status may be from before its last events, as a recording's is.
func livesOf(in report.InstanceWindow, r report.Range) []life {
	lives := endedLives(in.Events)
	lives = append(lives, openLives(in, lives)...)
	markHeld(lives, in.Callers)
	lives = slices.DeleteFunc(lives, func(l life) bool { return l.end.Before(r.From) || l.dialled.After(r.To) })
	for i := range lives {
		// How it ended later is no part of this range.
		if l := &lives[i]; l.end.After(r.To) {
			l.end, l.ending = r.To, stillOpen
		}
	}
	slices.SortStableFunc(lives, func(a, b life) int { return a.end.Compare(b.end) })
	lives = lives[max(0, len(lives)-maxLives):]
	slices.SortFunc(lives, func(a, b life) int { return cmp.Or(a.opened.Compare(b.opened), cmp.Compare(a.id, b.id)) })
	return lives
}

// withCloses puts the closes that the instance no longer has before its own events.
func withCloses(in report.InstanceWindow, closes []frame.Event) report.InstanceWindow {
	type closing struct {
		conn uint64
		at   int64
	}
	known := map[closing]bool{}
	for _, e := range in.Events {
		if e.Kind == frame.EventClosed {
			known[closing{e.Conn, e.At.UnixMilli()}] = true
		}
	}
	closes = slices.DeleteFunc(slices.Clone(closes), func(e frame.Event) bool { return known[closing{e.Conn, e.At.UnixMilli()}] })
	in.Events = append(closes, in.Events...)
	return in
}

func endedLives(events []frame.Event) []life {
	var lives []life
	dials := map[uint64]time.Duration{}
	for _, e := range events {
		switch e.Kind {
		case frame.EventOpened:
			dials[e.Conn] = e.Dial
		case frame.EventClosed:
			opened := e.At.Add(-e.Age)
			ending := closedKey(e.Close)
			lives = append(lives, life{id: e.Conn, dialled: opened.Add(-cmp.Or(e.Dial, dials[e.Conn])), opened: opened, end: e.At, ending: ending,
				about: fmt.Sprintf("#%d %s, after %s and %s", e.Conn, ending.Name, words.Duration(e.Age), words.Count(e.Uses, "use"))})
		}
	}
	return lives
}

// openLives returns the connections that were listed or opened since, and have not ended.
func openLives(in report.InstanceWindow, ended []life) []life {
	// A restart numbers connections from 1 again, so an id alone does not name one.
	lastEnd := make(map[uint64]time.Time, len(ended))
	for _, l := range ended {
		lastEnd[l.id] = l.end
	}
	latest, _ := in.Latest()
	var lives []life
	add := func(c frame.Conn, about string) {
		if lastEnd[c.ID].Before(c.Opened) {
			lives = append(lives, life{id: c.ID, dialled: c.Opened.Add(-c.Dial), opened: c.Opened, end: latest.End, ending: stillOpen, about: about})
		}
	}
	for _, c := range in.Conns {
		add(c, fmt.Sprintf("#%d open, %s", c.ID, words.Count(c.Uses, "use")))
	}
	for _, e := range in.Events {
		if e.Kind == frame.EventOpened && e.At.After(in.Callers.At) {
			add(frame.Conn{ID: e.Conn, Opened: e.At, Dial: e.Dial}, fmt.Sprintf("#%d open", e.Conn))
		}
	}
	return lives
}

func markHeld(lives []life, callers frame.Callers) {
	byID := map[uint64]*life{}
	for i := range lives {
		l := &lives[i]
		openThen := !l.opened.After(callers.At) && (l.ending == stillOpen || l.end.After(callers.At))
		if openThen {
			byID[l.id] = l
		}
	}
	for _, group := range callers.Holders {
		for _, call := range group.Calls {
			if l := byID[call.Conn]; l != nil && call.Age >= longHold {
				l.held, l.seenHeld = callers.At.Add(-call.Age), callers.At
				l.about = fmt.Sprintf("#%d held for %s by %s", l.id, words.Duration(call.Age), group.Stack.Site())
			}
		}
	}
}
