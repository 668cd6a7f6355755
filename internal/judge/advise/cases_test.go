package advise

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

const ms = time.Millisecond

var known = frame.Known[time.Duration]

// busy is a pgxpool whose peak needs all of its connections.
func busy(size, instances int) Subject {
	return Subject{
		PoolKey: frame.PoolKey{Service: "shop", Pool: "orders"}, Driver: driver.Of(frame.DriverPgx), Probed: true,
		Instances: instances, WaitBudget: frame.DefaultWaitBudget,
		Settings: frame.Settings{Max: frame.Known(size), MinIdle: frame.Known(size), MaxLifetime: known(30 * time.Minute), Keepalive: known(0)},
		Load:     Load{Peak: true, Whole: route("", 70*float64(size*instances), 0, 10*ms), Dial: 5 * ms},
	}
}

func route(name string, peak, ordinary float64, hold time.Duration) Route {
	return Route{Name: name, Peak: Rate{PerSecond: peak, Callers: peak}, Ordinary: Rate{PerSecond: ordinary, Callers: ordinary}, Hold: hold, CalmHolds: int64(ordinary)}
}

func (s *Subject) suffered(cause report.Cause) {
	s.Load.Troubles = append(s.Load.Troubles, Trouble{Cause: cause, Limit: s.Settings.Max.Or(0)})
}

func (s *Subject) gated(name string, permits int, routes ...string) {
	s.Gates = append(s.Gates, Gate{Name: name, Permits: frame.Known(permits)})
	s.Load.Gates = append(s.Load.Gates, GateLoad{Route: Route{Name: name}, Routes: routes})
}

// shop is two instances with a checkout that met a hot row, beside a catalogue that keeps 2.5 connections busy on each.
func shop(size int) Subject {
	s := busy(size, 2)
	checkout := route("POST /checkout", 900, 10, 4*ms)
	checkout.Knee = &Knee{Knee: report.Knee{Concurrency: 6}, Throughput: 250, Locked: true}
	s.Load.Routes, s.Load.Whole = []Route{route("GET /products", 250, 250, 20*ms), checkout}, route("", 1150, 260, 19*ms)
	s.suffered(diagnose.LockContention)
	return s
}

func hikari(size, instances int) Subject {
	s := busy(size, instances)
	s.Driver, s.Probed = driver.Hikari, false
	return s
}

func withOrdinary(r Route, perSecond float64, hold time.Duration) Route {
	r.Ordinary.PerSecond, r.Hold = perSecond, hold
	return r
}

func measured(knee int) *report.Knee { return &report.Knee{Concurrency: knee, Measured: true} }

// withheld stands for a recommendation that is not given.
const withheld = -1

func TestWorkedCases(t *testing.T) {
	type want struct {
		name  report.Setting
		value float64
		says  string
	}
	for _, c := range []struct {
		name    string
		subject Subject
		change  func(*Subject)
		wants   []want
	}{
		{"the 80% rule binds below a high knee", busy(200, 1), func(s *Subject) { s.Given.Knee = measured(180) },
			[]want{{report.SettingPermits, 160, ""}, {report.SettingMax, 200, ""}}},
		{"a low knee is shared among instances", busy(200, 4), func(s *Subject) { s.Given.Knee = measured(24) },
			[]want{{report.SettingPermits, 6, "measured"}, {report.SettingMax, 200, "knee"}, {report.SettingMinIdle, 200, ""}}},
		{"a hot row's knee leaves a shared pool to the other routes", shop(30), func(*Subject) {}, []want{
			{report.SettingPermits, 3, "POST /checkout gets no more done"}, {report.SettingPermits, 3, "lets through about 250 callers a second"},
			{report.SettingMax, 30, "POST /checkout needs 3 connections"}, {report.SettingMax, 30, "times the other routes' busiest load"},
		}},
		{"a route that only stood behind the rush's locks gets no gate", shop(30), func(s *Subject) {
			s.Load.Routes[0].Knee = &Knee{Knee: report.Knee{Concurrency: 2}, Locked: true, Excess: 1}
		}, []want{{report.SettingPermits, 3, "POST /checkout gets no more done"}, {report.SettingMax, 30, "POST /checkout needs 3 connections"}}},
		{"a measured knee leaves the pool to them too", shop(30), func(s *Subject) { s.Given.Knee = measured(2) },
			[]want{{report.SettingPermits, 1, "measured"}, {report.SettingMax, 30, "other routes"}}},
		{"and one from a source that has no routes", shop(30), func(s *Subject) { s.Load.Whole.Knee, s.Load.Routes = s.Load.Routes[1].Knee, nil },
			[]want{{report.SettingPermits, 3, "The busy path"}, {report.SettingMax, 30, "other routes"}}},
		{"a gate has room for its route's busy ordinary day", shop(30), func(s *Subject) { s.Load.Routes[1] = withOrdinary(s.Load.Routes[1], 80, 50*ms) },
			[]want{{report.SettingPermits, 20, "busy ordinary day"}, {report.SettingPermits, 20, "adaptive"}, {report.SettingMax, 30, ""}}},
		{"and for callers who keep a permit while they do other work", shop(30), func(s *Subject) {
			s.gated("checkout", 100, "POST /checkout")
			s.Load.Gates[0].Route = route("checkout", 900, 10, 100*ms)
		}, []want{{report.SettingPermits, 15, "while they do other work"}}},
		{"the other routes get what they need beside the gate", shop(4), func(*Subject) {},
			[]want{{report.SettingMax, 7, "only together with the gate"}, {report.SettingPermits, 3, ""}}},
		{"and a busy day that would queue is not left to the gate", shop(30), func(s *Subject) { s.Load.Routes[0] = route("GET /products", 1000, 1000, 20*ms) },
			[]want{{report.SettingMax, 36, "three times the ordinary load needs 36"}}},
		{"permits are for the instances that run, and the budget for the most", shop(30), func(s *Subject) {
			s.Expected, s.Fewest, s.Budgets = 10, 2, []*report.Budget{{Kind: report.LimitServer, Allowed: 200}}
		}, []want{{report.SettingPermits, 3, "each of 2 instances"}, {report.SettingMax, 20, "10 instances"}}},
		{"an adaptive gate keeps its ceiling", shop(30), func(s *Subject) { s.gated("checkout", 20, "POST /checkout"); s.Gates[0].Adaptive = true },
			[]want{{report.SettingPermits, 20, "finds its own limit"}}},
		{"a gate whose routes are not known keeps its share", busy(20, 1), func(s *Subject) {
			s.Load.Routes = []Route{route("a", 700, 0, 10*ms), route("b", 700, 0, 10*ms)}
			s.gated("all", 16)
			s.Load.Gates[0].Peak = s.Load.Whole.Peak
		}, []want{{report.SettingPermits, 16, ""}}},
		{"a gate that nobody used is not taken for the hot route's", shop(30), func(s *Subject) {
			s.gated("reports", 6)
			s.Load.Troubles[0].Since = evening
		}, []want{{report.SettingPermits, 3, "POST /checkout"}}},
		{"one that was added since is", shop(30), func(s *Subject) {
			s.gated("checkout", 4)
			s.Load.Troubles[0].Since, s.Load.Gates[0].Since = evening, evening.Add(time.Hour)
		}, []want{{report.SettingPermits, 4, "near enough"}}},
		{"a pool is cut only with room for three times its load", busy(200, 1), func(s *Subject) { s.Load.Whole = route("", 1000, 1000, 10*ms) },
			[]want{{report.SettingMax, 31, "three times"}, {report.SettingPermits, withheld, "No route needs a gate"}}},
		{"database/sql's idle limit is left alone while it closes nothing", busy(10, 1), func(s *Subject) {
			s.Driver, s.Settings.MinIdle = driver.Of(frame.DriverSQL), frame.Maybe[int]{}
		}, []want{{report.SettingMinIdle, withheld, "nothing to change"}}},
		{"an unknown library is not said to lack a timer", busy(10, 1), func(s *Subject) { s.Driver = driver.Of("other") },
			[]want{{report.SettingAcquireTimeout, withheld, "not advised"}, {report.SettingKeepalive, withheld, "not advised"}}},
		{"more instances than sessions", busy(2, 300), func(s *Subject) { s.Budgets = []*report.Budget{{Kind: report.LimitServer, Allowed: 247}} },
			[]want{{report.SettingMax, 1, "Even 1 each is too many"}}},
		{"with no knee the permits are only a bound", busy(200, 1), func(s *Subject) { s.suffered(diagnose.Overload) },
			[]want{{report.SettingPermits, 160, "upper bound"}}},
		{"a backlog's wait is its length over the drain rate", busy(200, 1), func(s *Subject) {
			s.QueueCapacity, s.Load.Queue = frame.Known(100_000), Queue{Drain: 160 / 0.2, Deepest: 4000}
		}, []want{{report.SettingQueueCapacity, 24_000, "drains 800 orders a second"}, {report.SettingQueueCapacity, 24_000, "4,000 meant a wait of 5 s"}}},
		{"HikariCP regrows one dial at a time", hikari(30, 4), func(s *Subject) {
			s.Settings.MinIdle, s.Settings.IdleTimeout, s.Load.Dial, s.Load.Spiky = frame.Known(5), known(30*time.Second), 75*ms, true
		}, []want{{report.SettingMinIdle, 30, "25 × (75 ms + 30 ms), which takes about 2.6 s"}, {report.SettingMinIdle, 30, "lower the maximum"}}},
		{"idleTimeout does nothing with min idle at the maximum", hikari(10, 1), func(s *Subject) { s.Settings.IdleTimeout = known(30 * time.Second) },
			[]want{{report.SettingIdleTimeout, 30, "no effect"}}},
		{"a lifetime as long as the server's timeout", hikari(10, 1), func(s *Subject) {
			s.Settings.MaxLifetime, s.ServerIdle = known(8*time.Hour), 28_800*time.Second
		}, []want{{report.SettingMaxLifetime, 1800, "server would close first"}}},
		{"a balancer's idle cut-off", hikari(10, 1), func(s *Subject) { s.Given.IdleCutoff = 300 * time.Second },
			[]want{{report.SettingKeepalive, 120, ""}, {report.SettingMaxLifetime, 240, ""}}},
		{"a lifetime of 23800 ms is one that HikariCP would rewrite", hikari(10, 1), func(s *Subject) { s.Settings.MaxLifetime = known(23_800 * ms) },
			[]want{{report.SettingMaxLifetime, 1800, ""}}},
		{"a rollout must fit the budget", busy(20, 5), func(s *Subject) {
			s.gated("checkout", 16)
			s.Surge, s.Budgets = 0.25, []*report.Budget{{Kind: report.LimitServer, Allowed: 103 - 3}}
		}, []want{{report.SettingMax, 14, "7 instances × 20 = 140"}, {report.SettingMinIdle, 14, ""}, {report.SettingPermits, 11, ""}}},
		{"the queue holds what drains within the tolerated delay", busy(200, 1), func(s *Subject) {
			s.Given.QueueDelay, s.QueueCapacity = 5*time.Second, frame.Known(100_000)
			s.Load.Queue = Queue{Drain: 2000, Arrivals: 10_000, Burst: 5 * time.Second}
		}, []want{{report.SettingQueueCapacity, 10_000, "would leave 40,000"}}},
		{"a sale at a set time needs a warm pool", busy(200, 1), func(s *Subject) {
			s.Settings.MinIdle, s.Load.Spiky, s.Load.SlowDial = frame.Known(20), true, time.Second
		}, []want{{report.SettingMinIdle, 200, "wait for 180 dials"}, {report.SettingMinIdle, 200, "warm the pool before"}}},
		{"a quiet afternoon says nothing of size", busy(30, 1), func(s *Subject) { s.Load.Peak = false },
			[]want{{report.SettingMax, withheld, "no peak seen"}, {report.SettingMinIdle, withheld, "no peak seen"}, {report.SettingPermits, withheld, "no peak seen"}}},
		{"a leak distorts holds", busy(30, 1), func(s *Subject) { s.Distortion = diagnose.Leak },
			[]want{{report.SettingMax, withheld, "leak"}}},
		{"lock contention is not cured by growing", busy(30, 1), func(s *Subject) { s.Load.Whole.Peak.PerSecond = 9000; s.suffered(diagnose.LockContention) },
			[]want{{report.SettingMax, 30, "does not cure"}}},
		{"a driver's missing settings are withheld", busy(30, 1), func(s *Subject) { s.Driver = driver.Of(frame.DriverSQL) },
			[]want{{report.SettingKeepalive, withheld, "no keepalive"}, {report.SettingLifetimeJitter, withheld, "no jitter"}, {report.SettingAcquireTimeout, withheld, "has none"}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.change(&c.subject)
			advice := Advise([]Subject{c.subject})[0]
			for _, w := range c.wants {
				r := advice.Setting(w.name)
				if said := r.Why + strings.Join(r.Inputs, "\n"); r.Recommended.Or(withheld) != w.value || !strings.Contains(said, w.says) {
					t.Errorf("%s: got %v (%s), want %v (%s)", w.name, r.Recommended.Or(withheld), said, w.value, w.says)
				}
			}
		})
	}
}

func TestServicesShareABudgetInProportionToDemand(t *testing.T) {
	big, small, modest := busy(90, 1), busy(90, 1), busy(5, 1)
	small.Service, modest.Service, small.Load.Whole.Peak.PerSecond = "mail", "cron", big.Load.Whole.Peak.PerSecond/2
	subjects := []Subject{big, small, modest}
	shared := []*report.Budget{{Kind: report.LimitServer, Allowed: 110, Others: 10}}
	for i := range subjects {
		subjects[i].Budgets = shared
	}
	var got []float64
	for _, advice := range Advise(subjects) {
		got = append(got, advice.Setting(report.SettingMax).Recommended.Or(0))
	}
	if got[0]+got[1]+got[2] != 100 || got[0] < 1.9*got[1] || got[0] > 2.1*got[1] {
		t.Errorf("maxima %v", got)
	}
}

func TestPasteSpeaksEachDriversTerms(t *testing.T) {
	s := hikari(30, 1)
	s.suffered(diagnose.ColdPool)
	s.Settings.MinIdle, s.Given.CallerTimeout, s.Given.IdleCutoff, s.Service = frame.Known(5), 3020*ms, 5*time.Minute, "shop\nevil=1"
	advice := Advise([]Subject{s})[0]
	for d, lines := range map[*driver.Driver][]string{
		driver.Hikari:              {"hikari.minimum-idle: 30\n", "hikari.keepalive-time: 120000\n", "hikari.connection-timeout: 3000\n"},
		driver.Of(frame.DriverPgx): {"cfg.MinConns = 30\n", "cfg.MaxConnLifetime = 4 * time.Minute\n"},
		driver.Of(frame.DriverSQL): {"db.SetMaxIdleConns(30)\n"},
		driver.Tomcat:              {"tomcat.min-idle: 30\n", "tomcat.initial-size: 30\n", "tomcat.max-wait: 3000\n"},
		driver.DBCP2:               {"dbcp2.min-idle: 30\n", "dbcp2.max-wait-millis: 3000\n"},
		driver.Agroal:              {"jdbc.min-size=30\n", "jdbc.background-validation-interval=PT120S\n"},
		driver.R2DBC:               {"pool.initial-size: 30\n", "pool.max-acquire-time: PT3S\n"},
		driver.PgBouncer:           {"[databases]:\nmin_pool_size=30\n"},
	} {
		text := Snippet(advice, d)
		for _, line := range lines {
			if !strings.Contains(text, line) || strings.Contains(text, "\nevil") {
				t.Errorf("%s: want %q in\n%s", d.Name, line, text)
			}
		}
	}
	if advice.First != "Raise min idle to 30." {
		t.Errorf("first: %s", advice.First)
	}
}

func TestASizeThatIsAUsersOwnIsChangedOnThatUsersLine(t *testing.T) {
	s := hikari(30, 1)
	s.Driver, s.SizedByUser = driver.PgBouncer, true
	size := Advise([]Subject{s})[0].Setting(report.SettingMax)
	size.Recommended = frame.Known(45.0)
	if text := Snippet(report.Advice{Settings: []report.Recommendation{size}}, s.Driver); !strings.HasSuffix(text, "[users]:\npool_size=45\n") {
		t.Error(text)
	}
}

func TestAMinimumThatIsUnknownIsNotAdvisedOn(t *testing.T) {
	s := hikari(30, 1)
	s.Settings.MinIdle = frame.Known(0)
	if r := Advise([]Subject{s})[0].Setting(report.SettingMinIdle); !r.Recommended.IsKnown() {
		t.Errorf("a minimum of 0: %+v", r)
	}
	s.Settings.MinIdle = frame.Maybe[int]{}
	if r := Advise([]Subject{s})[0].Setting(report.SettingMinIdle); r.Recommended.IsKnown() || !strings.Contains(r.Why, "does not tell the minimum") {
		t.Errorf("an unknown one: %+v", r)
	}
}

func TestEachGateIsAdvisedFromItsOwnRoutes(t *testing.T) {
	s := shop(60)
	reviews := route("POST /reviews", 900, 0, 4*ms)
	reviews.Knee = &Knee{Knee: report.Knee{Concurrency: 16}, Locked: true}
	s.Load.Routes = append(s.Load.Routes, reviews, route("GET /search", 100, 10, 50*ms))
	s.gated("search", 10, "GET /search")
	s.gated("checkout", 40, "POST /checkout")
	advice := Advise([]Subject{s})[0]
	got := map[string]float64{}
	for _, r := range advice.Gates() {
		got[fmt.Sprint(r.Gate, r.Routes, r.NewGate)] = r.Recommended.Or(withheld)
	}
	want := map[string]float64{"checkout[POST /checkout] false": 3, "POST /reviews[POST /reviews] true": 8, "search[GET /search] false": 10}
	if !maps.Equal(got, want) || !strings.Contains(advice.Paste, "in front of POST /reviews and nothing else:\ngateOptions.Permits = 8") {
		t.Errorf("got %v\n%s%s", got, Text(advice), advice.Paste)
	}
}

func TestAMinimumAboveTodaysMaximumComesAfterIt(t *testing.T) {
	s := busy(4, 1)
	s.Driver, s.Settings.MinIdle, s.Load.Whole = driver.Of(frame.DriverSQL), frame.Known(1), route("", 90, 15, 90*ms)
	s.Load.Routes = []Route{route("GET /posts", 45, 8, 90*ms), route("GET /search", 45, 7, 90*ms)}
	s.suffered(diagnose.IdleChurn)
	s.suffered(diagnose.Overload)
	if advice := Advise([]Subject{s})[0]; !strings.HasPrefix(advice.First, "Raise max") {
		t.Error(Text(advice))
	}
}

func TestATimerIsARemedyOnlyForItsOwnCause(t *testing.T) {
	for cause, cures := range map[report.Cause]bool{diagnose.DeadConnections: true, diagnose.LockContention: false, report.CauseUnexplained: false} {
		s := busy(30, 1)
		s.Load.Whole, s.Given.IdleCutoff = route("", 100, 100, 10*ms), 5*time.Minute
		s.suffered(cause)
		if advice := Advise([]Subject{s})[0]; advice.First == "" || (advice.Remedy() != "") != cures {
			t.Errorf("%s: the remedy is %q in\n%s", cause, advice.Remedy(), Text(advice))
		}
	}
}

func TestMorePermitsComeAfterThePoolThatTheyNeed(t *testing.T) {
	s := shop(8)
	s.Load.Routes = append(s.Load.Routes, route("GET /search", 80, 40, 250*ms))
	s.gated("checkout", 3, "POST /checkout")
	s.gated("search", 2, "GET /search")
	if advice := Advise([]Subject{s})[0]; !advice.Gates()[1].IsChange() || !strings.HasPrefix(advice.First, "Raise max") {
		t.Error(Text(advice))
	}
}

func TestARedisClustersPoolSizeIsPastedForEachNode(t *testing.T) {
	s := busy(30, 1)
	s.Driver, s.Settings.Nodes, s.Load.Whole = driver.Of(frame.DriverRedis), 3, route("", 5000, 0, 10*ms)
	s.suffered(diagnose.Overload)
	advice := Advise([]Subject{s})[0]
	size := int(advice.Setting(report.SettingMax).Recommended.Or(0))
	if want := fmt.Sprintf("// For each of 3 nodes:\nopts.PoolSize = %d\n", (size+2)/3); size < 50 || !strings.Contains(advice.Paste, want) {
		t.Errorf("for %d in all, paste:\n%s", size, advice.Paste)
	}
}
