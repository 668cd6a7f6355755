package advise

import (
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
		Load:     Load{Peak: true, Hold: 10 * ms, PeakRate: 70 * float64(size*instances), Dial: 5 * ms, Limit: size},
	}
}

func hikari(size, instances int) Subject {
	s := busy(size, instances)
	s.Driver, s.Probed = driver.Hikari, false
	return s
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
		{"a hot row's knee leaves a shared pool to the other routes", busy(30, 2), func(s *Subject) {
			s.Load.Knee, s.Load.Cause, s.Load.PeakRate = &report.Knee{Concurrency: 6}, diagnose.LockContention, 500
		}, []want{{report.SettingPermits, 3, "estimated"}, {report.SettingMax, 30, "other routes"}}},
		{"more instances than sessions", busy(2, 300), func(s *Subject) { s.Budgets = []*report.Budget{{Kind: report.LimitServer, Allowed: 247}} },
			[]want{{report.SettingMax, 1, "Even 1 each is too many"}}},
		{"with no knee the permits are only a bound", busy(200, 1), func(*Subject) {},
			[]want{{report.SettingPermits, 160, "upper bound"}}},
		{"a backlog's wait is its length over the drain rate", busy(200, 1), func(s *Subject) {
			s.QueueCapacity, s.Load.Queue = frame.Known(100_000), Queue{Drain: 160 / 0.2, Deepest: 4000}
		}, []want{{report.SettingQueueCapacity, 24_000, "drains 800 a second"}, {report.SettingQueueCapacity, 24_000, "4,000 meant a wait of 5 s"}}},
		{"HikariCP regrows one dial at a time", hikari(30, 4), func(s *Subject) {
			s.Settings.MinIdle, s.Settings.IdleTimeout, s.Load.Dial, s.Load.Spiky = frame.Known(5), known(30*time.Second), 75*ms, true
		}, []want{{report.SettingMinIdle, 30, "25 × (75 ms + 30 ms), about 2.6 s"}, {report.SettingMinIdle, 30, "cut the maximum"}}},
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
			s.Surge, s.Budgets = 0.25, []*report.Budget{{Kind: report.LimitServer, Allowed: 103 - 3}}
		}, []want{{report.SettingMax, 14, "7 instances × 20 = 140"}, {report.SettingMinIdle, 14, ""}, {report.SettingPermits, 11, ""}}},
		{"the queue holds what drains within the tolerated delay", busy(200, 1), func(s *Subject) {
			s.Given.QueueDelay, s.QueueCapacity = 5*time.Second, frame.Known(100_000)
			s.Load.Queue = Queue{Drain: 2000, Arrivals: 10_000, Burst: 5 * time.Second}
		}, []want{{report.SettingQueueCapacity, 10_000, "would leave 40,000"}}},
		{"a sale at a set time needs a warm pool", busy(200, 1), func(s *Subject) {
			s.Settings.MinIdle, s.Load.Spiky, s.Load.SlowDial = frame.Known(20), true, time.Second
		}, []want{{report.SettingMinIdle, 200, "pays for 180 dials"}, {report.SettingMinIdle, 200, "warm it before"}}},
		{"a quiet afternoon says nothing of size", busy(30, 1), func(s *Subject) { s.Load.Peak = false },
			[]want{{report.SettingMax, withheld, "no peak seen"}, {report.SettingMinIdle, withheld, "no peak seen"}, {report.SettingPermits, withheld, "no peak seen"}}},
		{"a leak distorts holds", busy(30, 1), func(s *Subject) { s.Distortion = diagnose.Leak },
			[]want{{report.SettingMax, withheld, "leak"}}},
		{"lock contention is not cured by growing", busy(30, 1), func(s *Subject) { s.Load.PeakRate, s.Load.Cause = 9000, diagnose.LockContention },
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
	small.Service, modest.Service, small.Load.PeakRate = "mail", "cron", big.Load.PeakRate/2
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
	s.Settings.MinIdle, s.Load.Cause, s.Given.IdleCutoff, s.Service = frame.Known(5), diagnose.ColdPool, 5*time.Minute, "shop\nevil=1"
	advice := Advise([]Subject{s})[0]
	for d, lines := range map[*driver.Driver][]string{
		driver.Hikari:              {"hikari.minimum-idle=30\n", "hikari.keepalive-time=120000\n", "hikari.connection-timeout=3000\n"},
		driver.Of(frame.DriverPgx): {"cfg.MinConns = 30\n", "cfg.MaxConnLifetime = 4 * time.Minute\n"},
		driver.Of(frame.DriverSQL): {"db.SetMaxIdleConns(30)\n"},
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
