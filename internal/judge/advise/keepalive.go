package advise

import "github.com/poolwatch/poolwatch/internal/report"

func (p *plan) hasKeepalive() bool {
	keepalive, has := p.Driver.Settings[report.SettingKeepalive]
	return has && (p.Probed || !keepalive.NeedsProbe)
}

func (p *plan) adviseKeepalive() report.Recommendation {
	a := timer(report.SettingKeepalive, p.Settings.Keepalive)
	c, known := p.cutoff()
	seconds, _ := afterAdvice(p.lifetime)
	lifetime, now := duration(seconds), p.Settings.Keepalive.Or(0)
	target := max(c.share(report.KeepaliveShare), p.shortest(a.Name))
	turnedOff := p.Driver.TimersBelowLifetime && lifetime > 0 && now >= lifetime
	switch {
	case !p.hasKeepalive():
		return p.lacking(a, "keepalive")
	case turnedOff && (!known || target >= lifetime):
		return a.set(0, "%s turns off a keepalive that is not below the lifetime, and this lifetime needs none.", p.Driver.Title)
	case !known:
		return a.withhold("It is needed only if something drops idle connections. If a NAT or load balancer does, give its timeout as the pool's idle_cutoff in the settings.")
	case target > c.safe():
		return a.withhold("The shortest keepalive, %s, does not fit under %s. Raise that.", say(target), c)
	case lifetime > 0 && target >= lifetime:
		return a.keep("The lifetime replaces connections before they reach %s.", c)
	case now > 0 && now <= target:
		return a.keep("%s is well below %s.", say(now), c)
	}
	return a.set(target.Seconds(), "40%% of %s, or the least that the driver takes. It pings idle connections only: a busy one needs a statement or socket timeout.", c)
}
