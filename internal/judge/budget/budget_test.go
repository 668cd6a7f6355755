package budget

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

func TestMain(m *testing.M) {
	// A failure must come back on the next run; -rapid.seed=0 explores afresh.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

const (
	serverAddress = "db:5432"
	poolerAddress = "bouncer:6432"
)

// view is a server for 97, with these sessions by role.
func view(sessions map[string]int, named ...report.NamedLimit) report.Database {
	sample := report.DatabaseSample{Period: frame.Period{End: noon}}
	for role, n := range sessions {
		sample.Sessions = append(sample.Sessions, slices.Repeat([]report.Session{{Role: role}}, n)...)
		sample.Counts[report.SessionIdle] += int64(n)
	}
	return report.Database{
		Endpoint: frame.Endpoint{Kind: frame.ServerPostgres, Address: serverAddress, Database: "shop", Role: "monitor"},
		Limits:   report.ServerLimits{MaxConnections: 100, Reserved: 3, Named: named}, Samples: []report.DatabaseSample{sample},
	}
}

// pool has instances of that size, each with open connections.
func pool(service, role, address string, instances, size, open int) report.PoolWindow {
	w := report.PoolWindow{PoolKey: frame.PoolKey{Service: service, Pool: "main"}, Now: noon}
	for i := range instances {
		in := report.InstanceWindow{Presence: report.Presence{Instance: fmt.Sprint(i), Target: service}}
		in.Settings.Max, in.Endpoint = frame.Known(size), frame.Endpoint{Address: address, Role: role}
		in.Frames = []frame.PoolFrame{{Period: frame.Period{End: noon, Span: time.Second}, Total: frame.Steady(int32(open))}}
		w.Instances = append(w.Instances, in)
	}
	return w
}

func pooler(role string, size int) report.PoolWindow {
	w := pool("bouncer", role, serverAddress, 1, size, 0)
	w.Pool = "shop/" + role
	w.Instances[0].Front = &frame.PoolerFront{Address: poolerAddress, Database: "shop", Role: role, ClientLimit: frame.Known(400)}
	return w
}

func with[T any](value T, change func(*T)) T {
	change(&value)
	return value
}

func stale(w *report.PoolWindow) {
	for i := range w.Instances {
		w.Instances[i].Stale = true
	}
}

func brief(budgets []*report.Budget) string {
	var parts []string
	for _, b := range budgets {
		parts = append(parts, fmt.Sprintf("%s %d/%d", strings.TrimSpace(string(b.Kind)+" "+b.Name), b.Claimed, b.Allowed))
	}
	return strings.Join(parts, ", ")
}

func fleet(db report.Database, pools ...report.PoolWindow) *report.Snapshot {
	snapshot := &report.Snapshot{Now: noon, Databases: []report.Database{db}, Pools: pools}
	OfFleet(snapshot)
	return snapshot
}

func TestEachPoolCountsAgainstItsOwnLimitsAlone(t *testing.T) {
	type pools = []report.PoolWindow
	limited := view(nil, report.NamedLimit{Role: "monitor", Limit: 2}, report.NamedLimit{Role: "shop", Limit: 30}, report.NamedLimit{Database: "other", Limit: 5})
	mysql := with(view(nil, report.NamedLimit{Role: "etl", Limit: 25}), func(db *report.Database) { db.Limits.PerRole = 10 })
	for _, c := range []struct {
		name  string
		db    report.Database
		pools pools
		want  string
	}{
		{"behind PgBouncer", view(nil), pools{pool("shop", "shop", poolerAddress, 10, 50, 0), pooler("shop", 20)}, "server 20/97, pooler bouncer 500/400"},
		{"behind one of its pools, unknown which", view(nil), pools{pool("shop", "", "", 10, 50, 0), pooler("a", 20), pooler("b", 20)}, "server 40/97, pooler bouncer 500/400"},
		{"behind a pool that it does not list yet", view(nil), pools{pool("shop", "b", poolerAddress, 1, 50, 0), pooler("a", 20)}, "server 20/97, pooler bouncer 50/400"},
		{"clients of two of its pools", view(nil), pools{pool("a", "a", poolerAddress, 5, 50, 0), pool("b", "b", poolerAddress, 5, 50, 0), pooler("a", 20), pooler("b", 20)},
			"server 40/97, pooler bouncer 500/400"},
		{"past PgBouncer", view(nil), pools{pool("shop", "shop", serverAddress, 1, 50, 0), pooler("shop", 20)}, "server 70/97"},
		{"its reserve, under the role's limit", limited, pools{with(pooler("shop", 20), func(w *report.PoolWindow) { w.Instances[0].Front.Reserve = 5 })}, "server 25/97, role shop 25/30"},
		{"its own role", limited, pools{pool("shop", "shop", serverAddress, 2, 20, 0)}, "server 40/97, role shop 40/30"},
		{"another role", limited, pools{pool("mail", "mail", serverAddress, 2, 20, 0)}, "server 40/97"},
		{"no known role", limited, pools{pool("shop", "", "", 2, 20, 0)}, "server 40/97"},
		{"a limit for every account", mysql, pools{pool("shop", "shop", "", 2, 20, 0), pool("etl", "etl", "", 1, 5, 0)}, "server 45/97, role etl 5/25, role shop 40/10"},
		{"the same, with no known role", mysql, pools{pool("shop", "", "", 2, 20, 0)}, "server 40/97, account shop / main 40/25"},
		{"a rollout", view(nil), pools{with(pool("shop", "", "", 2, 20, 0), func(w *report.PoolWindow) { w.Expected, w.Surge = 5, 0.25 })}, "server 140/97"},
		{"one that is under way", view(nil), pools{with(pool("shop", "", "", 7, 20, 0), func(w *report.PoolWindow) { w.Expected, w.Surge = 5, 0.25 })}, "server 140/97"},
		{"instances that differ", view(nil), pools{with(pool("shop", "", "", 2, 20, 0), func(w *report.PoolWindow) { w.Instances[0].Settings.Max = frame.Known(5) })}, "server 25/97"},
		{"a Redis pool", view(nil), pools{with(pool("shop", "", "", 1, 20, 0), func(w *report.PoolWindow) { w.Instances[0].Driver = frame.DriverRedis })}, "server 0/97"},
	} {
		if got := brief(fleet(c.db, c.pools...).Budgets); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestAFinishedDrillsPoolsAreNotTheRemainingServers(t *testing.T) {
	drill, itsPooler := with(pool("drill", "", "127.0.0.1:7001", 3, 40, 40), stale), with(pooler("shop", 20), stale)
	itsPooler.Instances[0].Endpoint.Address = "127.0.0.1:7002"
	s := fleet(view(nil), pool("shop", "shop", "proxy:5432", 1, 20, 0), drill, itsPooler)
	if got := brief(s.Budgets); got != "server 20/97" || s.Pools[1].Database != nil || s.Pools[0].Pooled() {
		t.Errorf("%s; the drill's server is %v, and the shop's path %+v", got, s.Pools[1].Database, s.Pools[0].Path)
	}
}

func TestViewsOfOneServerShareItsBudget(t *testing.T) {
	mail := with(pool("mail", "", serverAddress, 1, 60, 0), func(w *report.PoolWindow) { w.Instances[0].Endpoint.Database = "mail" })
	s := &report.Snapshot{
		Now: noon, Pools: []report.PoolWindow{pool("shop", "", "DB:5432", 1, 60, 0), mail},
		Databases: []report.Database{view(nil), with(view(nil), func(db *report.Database) { db.Endpoint.Database = "mail" })},
	}
	OfFleet(s)
	if got := brief(s.Budgets); got != "server 120/97" || s.Pools[1].Database != &s.Databases[1] || brief(s.Databases[1].Budgets) != got {
		t.Errorf("%s; mail uses %s", got, s.Pools[1].Database.Name())
	}
}

func TestADatabasesBudgetIsTheLeastLimitOverAllItsPools(t *testing.T) {
	db, shop := view(nil, report.NamedLimit{Role: "shop", Limit: 30}), pool("shop", "shop", "", 2, 20, 0)
	for want, s := range map[string]*report.Snapshot{"role shop 40/30": fleet(db, shop), "server 45/97": fleet(db, shop, pool("mail", "mail", "", 1, 5, 0))} {
		if got, _ := s.Databases[0].Budget(); brief([]*report.Budget{got}) != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestAPoolOfUnknownRoleRunsIntoARolesLimitOnlyIfItsSessionsMustBeThatRoles(t *testing.T) {
	for _, c := range []struct {
		sessions map[string]int
		open     int
		want     bool
	}{
		{map[string]int{"limited": 8, "other": 2}, 8, true},
		{map[string]int{"limited": 8, "other": 8}, 8, false},
		{map[string]int{"limited": 8, "other": 12}, 12, false},
		{map[string]int{"limited": 8}, 3, false},
	} {
		s := fleet(view(c.sessions, report.NamedLimit{Role: "limited", Limit: 8, Sessions: 8}), pool("shop", "", "", 1, 20, c.open))
		if fullest, _ := report.Fullest(s.Pools[0].Limits()); fullest.Full() != c.want || len(s.Pools[0].Budgets) != 1 {
			t.Errorf("%d open among %v: %+v", c.open, c.sessions, fullest)
		}
	}
}

func TestOtherClientsAreTheSessionsThatNoPoolAccountsFor(t *testing.T) {
	db := view(map[string]int{"shop": 12, "analyst": 5}, report.NamedLimit{Role: "shop", Limit: 30, Sessions: 12})
	s := fleet(db, pool("shop", "shop", "", 2, 20, 5))
	if server, role := s.Budgets[0], s.Budgets[1]; server.Others != 2+5+1 || role.Others != 2 {
		t.Errorf("%+v, %+v", server, role)
	}
}

// recorded is a pool's recording as it is read back from a file.
func recorded(t *testing.T, db report.Database, w report.PoolWindow) *report.Recording {
	text, err := json.Marshal(report.Recording{Report: report.Report{Snapshot: report.Snapshot{Now: noon, Databases: []report.Database{db}, Pools: []report.PoolWindow{w}}}})
	var r report.Recording
	if err == nil {
		err = json.Unmarshal(text, &r)
	}
	if err != nil {
		t.Fatal(err)
	}
	r.Report.Pools[0].Database = &r.Report.Databases[0]
	OfRecording(&r)
	return &r
}

func TestARecordingHasItsPoolsBudget(t *testing.T) {
	db, pooled := view(map[string]int{"shop": 20}), pool("shop", "shop", poolerAddress, 10, 50, 30)
	for want, w := range map[string]report.PoolWindow{
		"server 0/97, pooler bouncer 500/400": fleet(db, pooled, pooler("shop", 20)).Pools[0],
		// The release stored no path.
		"server 0/97":   pooled,
		"server 200/97": pool("shop", "shop", "proxy:5432", 4, 50, 5),
	} {
		if got := brief(recorded(t, db, w).Report.Budgets); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAPoolerShowsInARecordingAlsoAfterItsWorstMoment(t *testing.T) {
	db, w := view(map[string]int{"shop": 20}), pool("shop", "shop", poolerAddress, 1, 120, 1)
	later := frame.Period{End: noon.Add(10 * time.Second), Span: time.Second}
	db.Samples = append(db.Samples, report.DatabaseSample{Period: later, Counts: db.Samples[0].Counts})
	w.Instances[0].Frames = append(w.Instances[0].Frames, frame.PoolFrame{Period: later, Total: frame.Steady(120)})
	if got := brief(recorded(t, db, w).Report.Budgets); got != "server 0/97" {
		t.Error(got)
	}
}

func TestEveryConnectionIsChargedToOneHop(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		roles := rapid.SampledFrom([]string{"", "shop", "mail"})
		var pools []report.PoolWindow
		var want int
		for _, role := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"shop", "mail"}), rapid.ID).Draw(t, "poolers") {
			pools, want = append(pools, pooler(role, 20)), want+20
		}
		for i := range rapid.IntRange(0, 6).Draw(t, "services") {
			instances, size := rapid.IntRange(1, 5).Draw(t, "instances"), rapid.IntRange(1, 50).Draw(t, "size")
			address := rapid.SampledFrom([]string{"", serverAddress, poolerAddress, "proxy:5432"}).Draw(t, "address")
			pools, want = append(pools, pool(fmt.Sprint("service-", i), roles.Draw(t, "role"), address, instances, size, 0)), want+instances*size
		}
		s := fleet(view(nil, report.NamedLimit{Role: "shop", Limit: 30}, report.NamedLimit{Role: "monitor", Limit: 2}), pools...)
		var got int
		for _, b := range s.Budgets {
			if b.Kind == report.LimitServer || b.Kind == report.LimitPooler {
				got += b.Claimed
			}
		}
		if got != want {
			t.Fatalf("%s, of %d connections", brief(s.Budgets), want)
		}
		for _, w := range s.Pools {
			for _, b := range w.Budgets {
				if b.Kind == report.LimitRole && b.Name != w.Instances[0].Endpoint.Role {
					t.Fatalf("%s is held to %s", w.PoolKey, b.Owner())
				}
			}
		}
	})
}

func BenchmarkAFleetOf5000Pools(b *testing.B) {
	s := &report.Snapshot{Now: noon, Databases: []report.Database{view(map[string]int{"shop": 5000}, report.NamedLimit{Role: "shop", Limit: 30})}}
	for i := range 5000 {
		s.Pools = append(s.Pools, pool(fmt.Sprint(i), "shop", serverAddress, 1, 20, 1))
	}
	for b.Loop() {
		OfFleet(s)
	}
}
