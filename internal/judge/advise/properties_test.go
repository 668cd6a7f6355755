package advise

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

const fleets = 10_000

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// drawFleet makes up to four services on one server, with settings that their drivers would run with.
func drawFleet(random *rand.Rand) ([]Subject, *report.Budget) {
	limit := &report.Budget{Kind: report.LimitServer, Allowed: pick(random, 97, 200, 1000, 5000), Others: random.IntN(20)}
	knee := pick(random, nil, nil, measured(2), measured(24), measured(300))
	subjects := make([]Subject, 1+random.IntN(4))
	for i := range subjects {
		size := pick(random, 1, 4, 10, 30, 200)
		s := busy(size, 1+random.IntN(6))
		s.Service, s.Database, s.Budgets = fmt.Sprint("service-", i), "db", []*report.Budget{limit}
		s.Driver = pick(random, driver.Of(frame.DriverPgx), driver.Hikari, driver.Of(frame.DriverSQL))
		s.Settings.MinIdle = frame.Known(random.IntN(size + 1))
		s.Settings.MaxLifetime = known(pick(random, 0, 12*time.Minute, time.Hour, 8*time.Hour))
		s.Settings.IdleTimeout, s.Settings.Keepalive = known(pick(random, 0, 30*time.Second, 10*time.Minute)), known(pick(random, 0, 2*time.Minute, 10*time.Minute))
		s.Settings.LifetimeJitter, s.Settings.AcquireTimeout = known(pick(random, 0, time.Minute)), known(30*time.Second)
		s.ServerIdle = pick(random, 0, 0, 5*time.Second, 40*time.Second, 10*time.Minute, 8*time.Hour)
		s.Surge = pick(random, 0, 0.25, 1)
		s.Given = report.Given{Knee: knee, IdleCutoff: pick(random, 0, 0, 350*time.Second), CallerTimeout: pick(random, 0, 300*ms, 10*time.Second)}
		s.Load = Load{
			Peak: random.IntN(5) > 0, Spiky: random.IntN(2) == 0, Whole: drawRoute(random, ""),
			Dial: pick(random, 2*ms, 75*ms, 400*ms), PeakGap: pick(random, 0, time.Minute, time.Hour), UsualActive: float64(random.IntN(size)),
		}
		for n := range pick(random, 0, 1, 3) {
			s.Load.Routes = append(s.Load.Routes, drawRoute(random, fmt.Sprint("route ", n)))
		}
		slices.SortFunc(s.Load.Routes, busiestFirst)
		for n := range pick(random, 0, 0, 1, 2) {
			s.gated(fmt.Sprint("gate ", n), 1+random.IntN(size), fmt.Sprint("route ", n))
		}
		for range random.IntN(3) {
			s.suffered(pick(random, append(diagnose.Causes(), diagnose.Overload, diagnose.LockContention)...))
			if len(s.Gates) > 0 && s.Load.Troubles[0].Cause == diagnose.GateTooTight {
				s.Load.Troubles[0].Gate, s.Load.Troubles[0].Permits = s.Gates[0].Name, s.Gates[0].Permits.Or(0)
			}
		}
		subjects[i] = s
	}
	return subjects, limit
}

func drawRoute(random *rand.Rand, name string) Route {
	peak := pick(random, 5.0, 300, 5000)
	r := route(name, peak, peak*pick(random, 0, 0.1, 1), pick(random, ms, 20*ms, 200*ms))
	if random.IntN(4) == 0 {
		r.Knee = &Knee{Knee: report.Knee{Concurrency: pick(random, 2, 6, 24, 300)}, Locked: random.IntN(4) > 0, Excess: random.Float64()}
	}
	return r
}

// taken is the subject once the advice has been applied.
func taken(s Subject, advice report.Advice) Subject {
	counts := map[report.Setting]*frame.Maybe[int]{report.SettingMax: &s.Settings.Max, report.SettingMinIdle: &s.Settings.MinIdle}
	timers := map[report.Setting]*frame.Maybe[time.Duration]{
		report.SettingMaxLifetime: &s.Settings.MaxLifetime, report.SettingLifetimeJitter: &s.Settings.LifetimeJitter, report.SettingIdleTimeout: &s.Settings.IdleTimeout,
		report.SettingKeepalive: &s.Settings.Keepalive, report.SettingAcquireTimeout: &s.Settings.AcquireTimeout,
	}
	s.Gates, s.Load.Gates = slices.Clone(s.Gates), slices.Clone(s.Load.Gates)
	for _, r := range advice.Settings {
		value, given := r.Recommended.Get()
		if r.NewGate {
			s.gated(r.Gate, 0, r.Routes...)
		}
		switch {
		case !given:
		case r.Name == report.SettingPermits:
			gate := &s.Gates[slices.IndexFunc(s.Gates, func(g Gate) bool { return g.Name == r.Gate })]
			gate.Permits, gate.Adaptive = frame.Known(int(value)), gate.Adaptive || r.Adaptive
		case r.Name.IsDuration():
			*timers[r.Name] = known(duration(value))
		default:
			*counts[r.Name] = frame.Known(int(value))
		}
	}
	return s
}

func forFleets(t *testing.T, check func(after []Subject, advice []report.Advice, limit *report.Budget) string) {
	for seed := range uint64(fleets) {
		before, limit := drawFleet(rand.New(rand.NewPCG(seed, 1)))
		advice := Advise(before)
		after := make([]Subject, len(before))
		var text string
		for i := range before {
			after[i] = taken(before[i], advice[i])
		}
		if problem := check(after, advice, limit); problem != "" {
			for i := range before {
				text += fmt.Sprintf("%+v %+v\n%s", before[i].Load, before[i].Given, Text(advice[i]))
			}
			t.Fatalf("seed %d, %+v: %s\n%s", seed, limit, problem, text)
		}
	}
}

func TestAdviceNeverExceedsTheBudget(t *testing.T) {
	forFleets(t, func(after []Subject, _ []report.Advice, limit *report.Budget) string {
		total := limit.Others
		for _, s := range after {
			total += s.Settings.Max.Or(0) * s.mostInstances()
		}
		if total > limit.Allowed {
			return fmt.Sprint(total, " sessions")
		}
		return ""
	})
}

func TestAKneeNeverLowersAMaximum(t *testing.T) {
	for seed := range uint64(fleets) {
		random := rand.New(rand.NewPCG(seed, 2))
		subjects, limit := drawFleet(random)
		budgeted := random.IntN(2) == 0
		for i := range subjects {
			s := &subjects[i]
			if !budgeted {
				s.Budgets = nil
			}
		}
		for i, advice := range Advise(subjects) {
			r := advice.Setting(report.SettingMax)
			lowered := r.IsChange() && r.Recommended.Or(0) < r.Current.Or(0)
			byBudget := budgeted && strings.Contains(r.Why, sayLimit(limit))
			if lowered && !byBudget && advice.Knee != nil {
				t.Fatalf("seed %d: %+v %+v\n%s", seed, subjects[i].Load, subjects[i].Given, Text(advice))
			}
		}
	}
}

func TestOnlyTheBudgetTakesAwayRoomForABusyDay(t *testing.T) {
	forFleets(t, func(after []Subject, advice []report.Advice, limit *report.Budget) string {
		for i := range after {
			p, size := newPlan(&after[i]), advice[i].Setting(report.SettingMax)
			busyDay := p.demandOf(p.seen, ordinarily).times(safeFactor).connections
			if strings.Contains(size.Why, sayLimit(limit)) || busyDay > size.Current.Or(0) {
				continue
			}
			if busyDay > size.Recommended.Or(busyDay) {
				return p.Service + ": the maximum"
			}
			for _, r := range advice[i].Gates() {
				behind := slices.DeleteFunc(slices.Clone(p.seen), func(route Route) bool { return !slices.Contains(r.Routes, route.Name) })
				need := p.demandOf(behind, ordinarily).times(safeFactor).connections
				if permits := r.Recommended.Or(need); permits < min(need, math.Floor(frame.GatedShare*size.Recommended.Or(0))) && permits < r.Current.Or(need) {
					return p.Service + ": " + r.Label()
				}
			}
		}
		return ""
	})
}

func TestAdviceNeverContradictsItself(t *testing.T) {
	forFleets(t, func(after []Subject, advice []report.Advice, _ *report.Budget) string {
		for i, s := range after {
			given := func(name report.Setting) bool { return advice[i].Setting(name).Recommended.IsKnown() }
			size, lifetime := s.Settings.Max.Or(0), s.Settings.MaxLifetime.Or(0)
			c, cut := (&plan{Subject: &s}).cutoff()
			guarded := s.Driver == driver.Of(frame.DriverSQL) && s.Settings.IdleTimeout.Or(0) < c.after || s.Settings.Keepalive.Or(0) > 0 && s.Settings.Keepalive.Or(0) < c.after
			switch {
			case size < 1 || s.Settings.MinIdle.Or(0) > size:
				return s.Service + ": min idle is above the maximum"
			case slices.ContainsFunc(advice[i].Gates(), func(r report.Recommendation) bool {
				return r.Recommended.Or(1) < 1 || int(r.Recommended.Or(1)) > max(1, size*4/5)
			}):
				return s.Service + ": the permits do not fit the pool"
			case cut && given(report.SettingMaxLifetime) && !guarded && lifetime > c.after*4/5:
				return s.Service + ": nothing keeps connections from the cut-off"
			case cut && s.Driver == driver.Of(frame.DriverPgx) && !guarded && lifetime+s.Settings.LifetimeJitter.Or(0) >= c.after:
				return s.Service + ": jitter takes the lifetime past the cut-off"
			}
		}
		return ""
	})
}

func TestHikariCPWouldRewriteNoAdvice(t *testing.T) {
	forFleets(t, func(after []Subject, advice []report.Advice, _ *report.Budget) string {
		for i, s := range after {
			lifetime, keepalive, idle := s.Settings.MaxLifetime.Or(0), s.Settings.Keepalive.Or(0), s.Settings.IdleTimeout.Or(0)
			shrinks := s.Settings.MinIdle.Or(0) < s.Settings.Max.Or(0)
			switch {
			case s.Driver != driver.Hikari:
			case lifetime != 0 && lifetime < 30*time.Second:
				return s.Service + ": maxLifetime"
			case keepalive != 0 && (keepalive < 30*time.Second || lifetime != 0 && keepalive >= lifetime):
				return s.Service + ": keepaliveTime"
			case shrinks && idle != 0 && (idle < 10*time.Second || lifetime != 0 && idle+time.Second > lifetime):
				return s.Service + ": idleTimeout"
			case s.Settings.AcquireTimeout.Or(0) < 250*ms || advice[i].Setting(report.SettingLifetimeJitter).Recommended.IsKnown():
				return s.Service + ": connectionTimeout or jitter"
			}
		}
		return ""
	})
}

func TestAdviceThatIsTakenComesBackAsKeepIt(t *testing.T) {
	forFleets(t, func(after []Subject, _ []report.Advice, _ *report.Budget) string {
		for _, again := range Advise(after) {
			if again.First != "" {
				return "asked again:\n" + Text(again)
			}
		}
		return ""
	})
}
