package rehearse

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
)

// The drills in which a minimum or a timer is at fault. The timers are seconds
// here, where a real service's are minutes.

var coldPool = newDrill(diagnose.ColdPool, "A low minimum and slow dials: quiet, then a peak, again and again.", func(v Variation) workload {
	tuning := v.warm()
	tuning.MinIdle = max(1, v.Size/6)
	tuning.IdleTimeout = time.Second
	trickle := v.at(0, query(v.Hold))
	trickle.every = max(2*v.Hold, 100*time.Millisecond)
	return workload{
		tuning: tuning, dial: v.Dial,
		calm: []traffic{trickle}, trouble: []traffic{trickle, v.pulse(0.75, 5*time.Second, query(v.Hold))},
	}
})

var lifetimeWave = newDrill(diagnose.LifetimeWave, "Connections that were opened together, with no jitter, retire together.", func(v Variation) workload {
	tuning := v.warm()
	tuning.MaxLifetime, tuning.LifetimeJitter = v.Calm+time.Second, 0
	return workload{tuning: tuning, dial: v.Dial, calm: []traffic{v.usual()}, trouble: []traffic{v.usual()}}
})

var idleChurn = newDrill(diagnose.IdleChurn, "database/sql keeps two connections idle, and each page needs many.", func(v Variation) workload {
	const quick = 20 * time.Millisecond
	v.Size = min(v.Size, 30)
	return workload{
		tuning: Tuning{SQL: true, Max: v.Size, MinIdle: 2}, dial: v.Dial / 8,
		calm:    []traffic{{every: 4 * quick, deadline: time.Second, call: query(quick)}},
		trouble: []traffic{v.pulse(1, 400*time.Millisecond, query(quick))},
	}
})

var deadConnections = newDrill(diagnose.DeadConnections, "The server, or a balancer, drops connections that sit idle.", func(v Variation) workload {
	const cutoff = 2 * time.Second
	hold := min(v.Hold, 100*time.Millisecond)
	lulls := v.pulse(0.5, 3*time.Second, query(hold))
	lulls.after = lulls.every
	w := workload{
		tuning: v.warm(), dial: v.Dial,
		calm: []traffic{v.pulse(1, cutoff/3, query(hold))}, trouble: []traffic{lulls},
	}
	if v.otherForm() {
		w.idleCutoff = cutoff
	} else {
		w.setup = fmt.Sprintf("ALTER ROLE shop SET idle_session_timeout = %d", cutoff.Milliseconds())
	}
	return w
})
