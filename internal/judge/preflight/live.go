package preflight

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/driver"
	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/words"
)

const (
	// warmShare of the connections that a peak needs must be open. The rest may be between retirement and refill.
	warmShare = 0.9
	// longTransaction is longer than any request's; such a one holds locks, and keeps dead rows alive.
	longTransaction = 30 * time.Second
)

// Live is the go or no-go on a running fleet: go is a checkup with no error. What cannot be seen is an error.
func Live(rep *report.Report) report.Checkup {
	general := &driver.Pool{}
	if len(rep.Pools) == 0 {
		general.Error(driver.RuleUnknown, "").Says("No pool is reporting.").Fix("Give the dashboard a --target or --prometheus.")
	}
	checkTargets(rep.Targets, general)
	for _, name := range rep.Absent {
		general.Error(ruleMissing, "").Says("The settings expect instances of %s, and none is reporting.", name).Fix("Start them, or correct the name under pools.")
	}
	checkPaging(rep.Alerts, general)

	advice := make(map[frame.PoolKey]report.Advice, len(rep.Advice))
	for _, a := range rep.Advice {
		advice[a.PoolKey] = a
	}
	pools := make([]*driver.Pool, len(rep.Pools))
	byKey := make(map[frame.PoolKey]*driver.Pool, len(rep.Pools))
	for i := range rep.Pools {
		w := &rep.Pools[i]
		p := livePool(w, advice[w.PoolKey])
		pools[i], byKey[w.PoolKey] = p, p
		checkServerTimeout(p, w)
		usesDatabase := p.Endpoint.Kind != frame.ServerRedis && driver.Of(p.Driver).UsesDatabase()
		if usesDatabase && w.Database == nil && !w.Pooled() {
			p.Error(driver.RuleUnknown, report.SettingMax).Says("Its database is not watched, so the budget and long transactions are unknown.").
				Fix("Give the dashboard --database.")
		}
	}
	checkBudgets(rep.Budgets, byKey, general)
	for i := range rep.Databases {
		checkDatabase(&rep.Databases[i], rep.Now, general)
	}
	for _, sale := range rep.Sales {
		if unseen := sale.Unseen(rep.Now); unseen != "" {
			general.Error(driver.RuleUnknown, "").Says("%s", unseen).Fix("See the Sale page.")
		}
	}
	checkFindings(rep.Findings, general)
	return checkupOf(pools, rep.Budgets, general)
}

func checkTargets(targets []report.Target, general *driver.Pool) {
	for _, t := range targets {
		switch {
		case t.Down || t.LastSeen.IsZero():
			general.Error(ruleMissing, "").Says("The target %s does not answer.", t.Name).Fix("Start it, or take it out of the settings.")
		case !t.Seen():
			general.Error(driver.RuleUnknown, "").Says("The last reading of %s was incomplete.", t.Name).Fix("The Targets page says why.")
		}
	}
}

// checkPaging goes by the watchdog, which is always being sent.
func checkPaging(alerts []report.Alert, general *driver.Pool) {
	i := slices.IndexFunc(alerts, func(a report.Alert) bool { return a.Labels.Severity == report.SeverityNone })
	if i < 0 || len(alerts[i].Deliveries) == 0 {
		general.Warning(rulePaging, "").Says("The dashboard has no Alertmanager, and pages nobody.").
			Fix("Give it --alertmanager, unless Prometheus pages from poolwatch's rules.")
		return
	}
	for _, d := range alerts[i].Deliveries {
		if d.Problem != "" || !d.Delivered.IsKnown() {
			general.Error(rulePaging, "").Says("The Alertmanager at %s is not taking alerts.", d.Alertmanager).Fix("The Alerts page has its last error.")
		}
	}
}

func checkFindings(findings []report.Finding, general *driver.Pool) {
	for _, f := range findings {
		if f.Active() {
			problem := general.Error(ruleTrouble, "").Says("%s", strings.TrimSuffix(f.Summary, ".")+".")
			problem.Pool = f.String()
			problem.Fix("%s", f.Do)
		}
	}
}

func checkDatabase(db *report.Database, now time.Time, general *driver.Pool) {
	if db.Silent(now) || db.Problem != "" && !db.Restricted {
		general.Error(driver.RuleUnknown, "").Says("The database %s cannot be seen: %s.", db.Name(), cmp.Or(strings.TrimSuffix(db.Problem, "."), "it does not answer")).
			Fix("Start it, or correct --database.")
		return
	}
	checkHiddenLimits(db, general)
	if db.Restricted {
		general.Error(driver.RuleUnknown, "").Says("Transactions on %s cannot be seen.", db.Name()).Fix("The Database page says what to grant.")
	}
	sample, _ := db.Latest()
	long := slices.DeleteFunc(slices.Clone(sample.Sessions), func(s report.Session) bool { return s.TransactionAge < longTransaction })
	if len(long) > 0 {
		oldest := slices.MaxFunc(long, func(a, b report.Session) int { return cmp.Compare(a.TransactionAge, b.TransactionAge) })
		general.Error(ruleTransaction, "").
			Says("%s has %s; that of session %d has been open for %s.", db.Name(), words.Count(len(long), "long transaction"), oldest.PID, say(oldest.TransactionAge)).
			Fix("Let it finish, or end it.")
	}
}

func livePool(w *report.PoolWindow, advice report.Advice) *driver.Pool {
	first := w.Instances[0]
	p := &driver.Pool{CheckedPool: report.CheckedPool{Name: w.String(), Driver: w.Driver(), Settings: first.Settings, Endpoint: first.Endpoint}}
	fresh := w.Fresh()
	if instances := max(len(w.Instances), w.Given.MinInstances); len(fresh) < instances {
		p.Error(ruleMissing, "").Says("%d of %s are reporting.", len(fresh), words.Count(instances, "instance")).Fix("Start the others, or add them as targets.")
	} else if w.Given.MinInstances == 0 && len(fresh) < w.Expected {
		p.Warning(ruleMissing, "").Says("%d of at most %s are reporting.", len(fresh), words.Count(w.Expected, "instance")).
			Fix("Give the fewest that must run as the pool's min_instances.")
	}
	checkAlike(p, fresh)
	checkWarm(p, fresh, advice)
	checkIdleCutoff(p, w.Given.IdleCutoff)
	serverCuts := w.SessionSettings().IdleSession.Or(0) > 0
	if (serverCuts || w.Given.IdleCutoff > 0) && !longestSilence(p).IsKnown() {
		const unknownTimers = "Idle connections are cut off, and its source does not tell its timers."
		if driver.Of(p.Driver).Settings[report.SettingMaxLifetime].Name != "" {
			p.Error(driver.RuleUnknown, report.SettingMaxLifetime).Says(unknownTimers).Fix("Name the target's settings_file.")
		} else {
			p.Warning(driver.RuleUnknown, report.SettingMaxLifetime).Says(unknownTimers).Fix("See that the code sets those that the advice gives.")
		}
	}
	if state := w.State(); state != report.StateOK && state != report.StateStale {
		p.Error(ruleTrouble, "").Says("Its state is %s.", state).Fix("See the pool's page.")
	}
	return p
}

func checkAlike(p *driver.Pool, instances []report.InstanceWindow) {
	for _, other := range instances {
		a, b := instances[0].Settings, other.Settings
		for _, s := range []struct {
			name report.Setting
			same bool
		}{
			{report.SettingMax, a.Max == b.Max}, {report.SettingMinIdle, a.MinIdle == b.MinIdle}, {report.SettingMaxLifetime, a.MaxLifetime == b.MaxLifetime},
			{report.SettingLifetimeJitter, a.LifetimeJitter == b.LifetimeJitter}, {report.SettingIdleTimeout, a.IdleTimeout == b.IdleTimeout},
			{report.SettingKeepalive, a.Keepalive == b.Keepalive}, {report.SettingAcquireTimeout, a.AcquireTimeout == b.AcquireTimeout},
			{report.SettingPermits, slices.EqualFunc(instances[0].Gates, other.Gates, alikeGates)},
		} {
			if !s.same {
				p.Error(ruleDiffering, s.name).Says("%s and %s differ in %s.", instances[0].Instance, other.Instance, words.Spaced(s.name)).
					Fix("Finish the rollout, or correct the odd instance.")
				return
			}
		}
	}
}

// alikeGates leaves out the limit that an adaptive gate has found, which is each instance's own.
func alikeGates(a, b frame.GateFeed) bool {
	return a.Adaptive == b.Adaptive && a.Setting() == b.Setting() && (a.Adaptive || a.Permits == b.Permits)
}

func permitsOf(in report.InstanceWindow) (permits int) {
	for _, gate := range in.Gates {
		if gate.Adaptive {
			permits += gate.Setting()
		} else {
			permits += gate.Permits
		}
	}
	return permits
}

// checkWarm wants the connections open that a peak will use: what advice has seen, or else all that the gate or the pool allows.
func checkWarm(p *driver.Pool, instances []report.InstanceWindow, advice report.Advice) {
	var cold []report.InstanceWindow
	var open, wanted int
	for _, in := range instances {
		size, sized := in.Settings.Max.Get()
		if !sized || !in.Facts.Has(frame.FactConnections) {
			p.Error(driver.RuleUnknown, report.SettingMax).Says("Its maximum is unlimited, or its source does not tell its size.").Fix("Set a maximum, or name the target's settings_file.")
			return
		}
		if d := driver.Of(p.Driver); d.MinIdleIsLimit {
			checkIdleLimit(p, in.Settings.MinIdle.Or(size), size, d)
			return
		}
		if permits := permitsOf(in); permits > 0 {
			size = min(size, int(math.Ceil(float64(permits)/frame.GatedShare)))
		}
		need := min(size, int(advice.Setting(report.SettingMinIdle).Recommended.Or(float64(size))))
		if f, _ := in.Latest(); float64(f.Total.Max) < math.Floor(warmShare*float64(need)) || f.Total.Max == 0 && need > 0 {
			cold = append(cold, in)
			open += int(f.Total.Last)
			wanted += need
		}
	}
	if len(cold) == 0 {
		return
	}
	problem := p.Error(ruleCold, report.SettingMinIdle)
	if !driver.Of(p.Driver).UsesDatabase() {
		// A dial to Redis costs about what a command does.
		problem = p.Warning(ruleCold, report.SettingMinIdle)
	}
	fix := fmt.Sprintf("Set %s to %d.", cmp.Or(driver.Of(p.Driver).Settings[report.SettingMinIdle].Name, "its minimum of idle connections"), wanted/len(cold))
	if cold[0].TakesControls && driver.Of(p.Driver).Warms {
		fix += " Or warm it on the Advice page."
	}
	problem.Says("It is cold on %s: %d of the %d connections that a peak needs are open.", words.Count(len(cold), "instance"), open, wanted).
		Fix("%s", fix)
}

// checkIdleLimit is all that can be asked of a pool that opens nothing ahead of need.
func checkIdleLimit(p *driver.Pool, limit, size int, d *driver.Driver) {
	if limit < size {
		p.Error(ruleCold, report.SettingMinIdle).Says("It closes what comes back above %d idle connections, and a peak may use %d.", limit, size).
			Fix("Call %s.", d.Settings[report.SettingMinIdle].Paste(float64(size)))
	}
}
