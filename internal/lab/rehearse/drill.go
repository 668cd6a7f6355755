package rehearse

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

// Drill is a workload that brings one cause about.
type Drill struct {
	report.Drill
	workload func(Variation) workload
}

// workload is a drill in one variation.
type workload struct {
	// tuning is the settings that the trouble meets.
	tuning Tuning
	// instances is 1 unless set.
	instances int
	// setup is SQL for the superuser, before the pools connect as the role "shop".
	setup string
	// dial is how long the network makes a dial take; idleCutoff is when it forgets a silent connection.
	dial, idleCutoff time.Duration
	// poolerSize, if set, puts a PgBouncer with that pool_size in front of the server.
	poolerSize int
	// deploy, if set, starts the server and the services in place of all that.
	deploy func(context.Context, *environment, frame.PoolKey) error

	// calm comes first. Then inject, if set, brings a fault about, and trouble follows.
	calm    []traffic
	inject  fault
	trouble []traffic
	// paused, if set, is how long the application stands still at a time, so long into the trouble.
	paused func(time.Duration) time.Duration
}

// Drills lists them all.
func Drills() []Drill {
	return []Drill{
		overload, slowQuery, lockContention, idleInTransaction, leak, nestedAcquire, coldPool, lifetimeWave,
		idleChurn, cancelChurn, deadConnections, serverLimit, poolerQueue, unreachable, gateTooTight,
		heldIdle, slowCommit, slowNetwork, serverBusy, loginRefused, readOnly, applicationPaused,
	}
}

// Find returns the drill of that name.
func Find(name string) (Drill, error) {
	drills := Drills()
	plain := strings.ReplaceAll(strings.ToLower(name), "-", "_")
	if i := slices.IndexFunc(drills, func(d Drill) bool { return d.Name == plain }); i >= 0 {
		return drills[i], nil
	}
	return Drill{}, fmt.Errorf("there is no drill %q; choose sale, %s", name, Names())
}

// Names lists the drills for a sentence.
func Names() string {
	var names []string
	for _, d := range Drills() {
		names = append(names, d.Name)
	}
	return strings.Join(names, ", ")
}

func newDrill(cause report.Cause, about string, build func(Variation) workload) Drill {
	return Drill{Drill: report.Drill{Name: string(cause), About: about}, workload: build}
}

// curable reports whether the pool's own settings can cure its trouble. A pooler's are not among them.
func (d Drill) curable() bool {
	cause := report.Cause(d.Name)
	return len(diagnose.Of(cause).Cures) > 0 && cause != diagnose.PoolerQueue
}
