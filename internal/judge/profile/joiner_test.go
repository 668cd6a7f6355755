package profile

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

const size = 20

// statement is one that callers are blocked on. Each of its connections is so for a share of the time.
type statement struct {
	// probe is the client's text, and server the session's.
	probe       string
	server      report.Session
	connections int
	share       float64
}

// joined returns the mean of a minute's joined profiles, by activity and statement.
func joined(facts frame.Facts, firstPID uint32, statements ...statement) map[string]float64 {
	random := rand.New(rand.NewPCG(1, 2))
	in := report.InstanceWindow{Presence: report.Presence{Instance: "shop-1"}}
	in.Facts, in.Endpoint.Role, in.Names.Statements = facts, "shop", map[frame.ID]string{}
	for pid := range uint32(size) {
		in.Conns = append(in.Conns, frame.Conn{PID: firstPID + pid})
	}
	var j Joiner
	var db report.Database
	var last report.InstanceWindow
	for period := (frame.Period{End: time.Unix(1e9, 0), Span: frame.FrameLength}); len(in.Frames) < 240; period.End = period.End.Add(period.Span) {
		p, sample := frame.Profile{Period: period}, report.DatabaseSample{Period: period}
		for _, s := range statements {
			in.Names.Statements[frame.IDOf(s.probe)] = s.probe
			p.Rows = append(p.Rows, frame.ProfileRow{RowKey: frame.RowKey{Statement: frame.IDOf(s.probe)}, Connections: float32(s.share) * float32(s.connections)})
			for range s.connections {
				session := s.server
				session.PID, session.Role = uint32(1+len(sample.Sessions)), "shop"
				if random.Float64() >= s.share {
					session.State = report.SessionIdle
				}
				sample.Sessions = append(sample.Sessions, session)
				sample.Counts[session.State]++
			}
		}
		in.Frames, db.Samples = append(in.Frames, frame.PoolFrame{Period: period, Total: frame.Steady(size)}), append(db.Samples, sample)
		if facts.Has(frame.FactProfile) {
			in.Profiles = append(in.Profiles, p)
		}
		snapshot := report.Snapshot{Pools: []report.PoolWindow{{Instances: []report.InstanceWindow{in}, Database: &db}}}
		j.Join(&snapshot)
		last = snapshot.Pools[0].Instances[0]
	}
	got := map[string]float64{}
	for _, row := range frame.MergeProfiles(frame.OverTime, last.Profiles).Rows {
		got[row.Doing.String()+" "+last.Names.Statements[row.Statement]] += float64(row.Connections)
	}
	return got
}

func TestTheViewSaysWhatBlockedCallersWaitFor(t *testing.T) {
	running := func(text string) report.Session { return report.Session{State: report.SessionRunning, Statement: text} }
	hot := statement{"UPDATE stock", report.Session{State: report.SessionLocked, Statement: "UPDATE stock"}, 15, 1}
	read := statement{"SELECT $1", running("SELECT $1"), 5, 0.4}
	for name, c := range map[string]struct {
		facts      frame.Facts
		firstPID   uint32
		statements []statement
		want       map[string]float64
	}{
		"a lock beside work": {frame.AllFacts, 1, []statement{hot, read}, map[string]float64{"lock UPDATE stock": 15, "running SELECT $1": 2}},
		"behind a pooler":    {frame.AllFacts, 1000, []statement{hot, read}, map[string]float64{"lock UPDATE stock": 15, "running SELECT $1": 2}},
		"metrics alone":      {frame.FactConnections, 1000, []statement{hot, read}, map[string]float64{"lock UPDATE stock": 15, "running SELECT $1": 2}},
		"a calm pool, whose sessions most looks miss": {
			frame.AllFacts, 1, []statement{{"SELECT $1", running("SELECT $1"), size, 0.02}}, map[string]float64{"running SELECT $1": 0.4}},
		"a lost standby": {
			frame.AllFacts, 1, []statement{{"INSERT", report.Session{State: report.SessionRunning, Wait: "IPC:SyncRep", Statement: "INSERT"}, size, 1}},
			map[string]float64{"commit INSERT": size}},
		"idle sessions": {
			frame.AllFacts, 1, []statement{{"SELECT $1", report.Session{State: report.SessionIdle, Statement: "SELECT $1"}, size, 1}},
			map[string]float64{"network SELECT $1": size}},
		"arguments that the client writes in": {
			frame.AllFacts, 1, []statement{{"SELECT f($1, $2)", running("SELECT f( ?, … )"), size, 1}}, map[string]float64{"running SELECT f($1, $2)": size}},
		"a statement that is prepared by name": {
			frame.AllFacts, 1, []statement{{"reserve", hot.server, 15, 1}, read}, map[string]float64{"lock UPDATE stock": 15, "running SELECT $1": 2}},
		"a batch": {frame.AllFacts, 1, []statement{{"", hot.server, 15, 1}, read}, map[string]float64{"lock UPDATE stock": 15, "running SELECT $1": 2}},
	} {
		got := joined(c.facts, c.firstPID, c.statements...)
		for row, want := range c.want {
			if math.Abs(got[row]-want) > want/10 {
				t.Errorf("%s: got %v, want %v", name, got, c.want)
			}
		}
	}
}

func TestBriefStatementsThatLooksMissAreNoTimeOnTheWire(t *testing.T) {
	names := frame.Names{Statements: map[frame.ID]string{1: "SELECT $1"}}
	missed := tallies{shapeOf("SELECT $1"): {expected: 40, statement: "SELECT $1"}}
	for _, c := range []struct {
		roundTrip time.Duration
		released  int64
		want      frame.Activity
	}{{100 * time.Microsecond, 10_000, frame.DoingRunning}, {2 * time.Millisecond, 4000, frame.DoingNetwork}, {100 * time.Microsecond, 50, frame.DoingNetwork}} {
		p, _ := missed.split(frame.Profile{
			Period: frame.Period{Span: time.Second}, RoundTrip: c.roundTrip, Paths: []frame.PathUse{{Released: c.released}},
			Rows: []frame.ProfileRow{{RowKey: frame.RowKey{Statement: 1}, Connections: 10}},
		}, names)
		if len(p.Rows) != 1 || p.Rows[0].Doing != c.want {
			t.Errorf("%d a second, %s away: got %+v, want %s", c.released, c.roundTrip, p.Rows, c.want)
		}
	}
}

func TestALookAtAPoolThatIsRefillingShowsNoTimeOnTheWire(t *testing.T) {
	period := frame.Period{End: time.Unix(1e9, 0), Span: frame.FrameLength}
	in := report.InstanceWindow{}
	in.Profiles = []frame.Profile{{Period: period, Rows: []frame.ProfileRow{{RowKey: frame.RowKey{Statement: 1}, Connections: 14}}}}
	db := &report.Database{Samples: []report.DatabaseSample{{Period: period}}}
	for _, c := range []struct {
		opened, cancelled int64
		missed            float32
	}{{1, 0, 14}, {18, 0, 0}, {18, 18, 14}} {
		f := frame.PoolFrame{Period: period, Total: frame.Steady(size)}
		f.Opened[frame.OpenDemand], f.Closed[frame.CloseCancelled] = c.opened, c.cancelled
		in.Frames = []frame.PoolFrame{f}
		var taken looks
		taken.catchUp(db, []report.InstanceWindow{in}, report.PoolSessions{})
		if missed := taken[0].expected(); missed != c.missed {
			t.Errorf("%d opened and %d cancelled: the look missed %v sessions, want %v", c.opened, c.cancelled, missed, c.missed)
		}
	}
}
