package profile

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const nearServer, briefStatement = time.Millisecond, 20 * time.Millisecond

var busyActivities = []frame.Activity{frame.DoingRunning, frame.DoingLock, frame.DoingCommit}

// split shares out a profile's DoingServer rows. It also returns the statements that only the server could name.
func (all tallies) split(p frame.Profile, names frame.Names) (frame.Profile, map[frame.ID]string) {
	if all == nil {
		return p, nil
	}
	known, unnamed, serverOnly := all.partition()
	network := networkShare(append(known, unnamed))
	var b frame.ProfileBuilder
	var statements map[frame.ID]string
	for _, row := range p.Rows {
		if row.Doing != frame.DoingServer {
			b.AddRow(row.RowKey, row.Connections)
			continue
		}
		statement := names.Statements[row.Statement]
		t, among := all[shapeOf(statement)], serverOnly
		if !t.isUnnamed(statement) || unnamed.busy() == 0 {
			among = []tally{t}
		} else {
			t = unnamed
		}
		onWire, unseen := row.Connections*network*t.missing(), t.expected >= fewSightings
		if isBrief(row, p) {
			onWire, unseen = 0, false
		}
		b.AddRow(frame.RowKey{Path: row.Path, Statement: row.Statement, Doing: frame.DoingNetwork}, onWire)
		if t.busy() == 0 {
			b.AddRow(frame.RowKey{Path: row.Path, Statement: row.Statement, Doing: likelyDoing(statement, unseen)}, row.Connections-onWire)
			continue
		}
		for _, one := range among {
			if one.expected == 0 && shapeOf(one.statement) != shapeOf(statement) {
				row.Statement = frame.IDOf(one.statement)
				statements = withStatement(statements, one.statement)
			}
			for _, doing := range busyActivities {
				row.Doing = doing
				b.AddRow(row.RowKey, (row.Connections-onWire)*one.seen[doing]/t.busy())
			}
		}
	}
	p.Rows = b.Rows(frame.MaxProfileRows)
	return p, statements
}

// partition returns the statements that both sides know, and the busy ones that only
// the server does. unnamed compares those with the ones that only the probe does.
func (all tallies) partition() (known []tally, unnamed tally, serverOnly []tally) {
	for _, key := range slices.Sorted(maps.Keys(all)) {
		switch t := all[key]; {
		case t.expected == 0 && t.busy() > 0:
			serverOnly = append(serverOnly, t)
			unnamed = unnamed.plus(t)
		case key == 0, t.statement == "" && t.expected >= fewSightings:
			unnamed = unnamed.plus(t)
		default:
			known = append(known, t)
		}
	}
	return known, unnamed, serverOnly
}

// isUnnamed reports whether the server may know a statement by another text, as it does one that is prepared by name.
func (t tally) isUnnamed(statement string) bool {
	return statement == "" || t.statement == "" && t.expected >= fewSightings
}

// missing is the share of the expected sessions that were not seen at work.
func (t tally) missing() float32 {
	if t.expected == 0 {
		return 0
	}
	return max(0, 1-t.busy()/t.expected)
}

// networkShare is how much of what the statements miss is real. The two sides do not
// look at the same instant, so some always miss by chance, and others have too many.
func networkShare(all []tally) float32 {
	var expected, busy, missed float32
	for _, t := range all {
		expected += t.expected
		busy += t.busy()
		missed += t.expected * t.missing()
	}
	if float64(expected-busy) <= 2*math.Sqrt(float64(expected)) {
		return 0
	}
	return (expected - busy) / missed
}

// isBrief reports whether a row's statement is a matter of moments, on a near server. Looks miss most of those,
// since much of such a time goes in waking the two processes. That is no time on the wire.
func isBrief(row frame.ProfileRow, p frame.Profile) bool {
	i := slices.IndexFunc(p.Paths, func(use frame.PathUse) bool { return use.Path == row.Path })
	near := p.RoundTrip > 0 && p.RoundTrip < nearServer
	return near && i >= 0 && float64(row.Connections) < briefStatement.Seconds()*p.Rate(p.Paths[i].Released)
}

// likelyDoing is for a statement that no look caught at work. Nothing is likely if several should have.
func likelyDoing(statement string, unseen bool) frame.Activity {
	if unseen {
		return frame.DoingServer
	}
	if report.IsCommit(statement) {
		return frame.DoingCommit
	}
	return frame.DoingRunning
}

func withStatement(statements map[frame.ID]string, text string) map[frame.ID]string {
	if statements == nil {
		statements = map[frame.ID]string{}
	}
	statements[frame.IDOf(text)] = text
	return statements
}
