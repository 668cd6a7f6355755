package rehearse

import (
	"fmt"
	"time"

	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
)

// The drills in which only the number of callers changes.

// burst is more callers than the pool can serve, as a share of its capacity.
const burst = 1.8

var overload = newDrill(diagnose.Overload, "A burst beyond the pool's capacity, with no gate and no shared row.", func(v Variation) workload {
	backOffice := v.at(0.02, queryFor(backOfficeRoute, v.Hold/2))
	backOffice.beside = true
	return workload{
		tuning:  v.warm(),
		calm:    []traffic{v.usual(), backOffice},
		trouble: []traffic{v.at(burst, queryFor("GET /offer", v.Hold)), backOffice},
	}
})

var gateTooTight = newDrill(diagnose.GateTooTight, "A gate with a few permits in front of a pool that could take them all.", func(v Variation) workload {
	tuning := v.warm()
	tuning.Permits = max(1, v.Size/10)
	gateCapacity := float64(tuning.Permits) / float64(v.Size)
	trickle := v.at(0, query(v.Hold))
	trickle.every = time.Duration(float64(time.Second) / (gateCapacity * v.capacity() / 3))
	return workload{tuning: tuning, calm: []traffic{trickle}, trouble: []traffic{v.at(0.5, query(v.Hold))}}
})

var poolerQueue = newDrill(diagnose.PoolerQueue, "An ample pool in front of a PgBouncer with a small pool_size.", func(v Variation) workload {
	return workload{
		tuning: v.warm(), poolerSize: max(2, v.Size/4),
		calm:    []traffic{v.at(0.08, query(v.Hold))},
		trouble: []traffic{v.at(0.7, query(v.Hold))},
	}
})

var serverLimit = newDrill(diagnose.ServerLimit, "Three instances whose pools add up to more than their role may open.", func(v Variation) workload {
	const instances, quick = 3, 10 * time.Millisecond
	v.Size = min(v.Size, 40)
	tuning := v.warm()
	tuning.MinIdle = 1
	trickle := traffic{rate: 10, deadline: time.Second, call: query(quick)}
	return workload{
		tuning: tuning, instances: instances,
		setup:   fmt.Sprintf("ALTER ROLE shop CONNECTION LIMIT %d", instances*v.Size/2),
		calm:    []traffic{{every: 100 * time.Millisecond, deadline: time.Second, call: query(quick)}},
		trouble: []traffic{trickle, v.pulse(1, 500*time.Millisecond, query(quick))},
	}
})
