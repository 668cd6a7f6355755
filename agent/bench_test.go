//go:build long && linux

package agent_test

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/lab/jvm"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

// BenchmarkSelectOne gives an acquire, a query and a release from 100 frames down, as a multiple of a JVM's with no agent.
// OpenTelemetry's agent records all that it does by default, and exports nothing.
func BenchmarkSelectOne(b *testing.B) {
	keepToOneProcessor(b)
	properties := on("hikari-7", jdbcOf(b, localtest.Database(b)), "postgres", 4, 4)
	variant := func(name string, flags ...string) localtest.Variant {
		p := start(b, append(flags, "-XX:+UseSerialGC", "-Xmx256m"), "hikari-7", "", properties...)
		v := localtest.Variant{Name: name, Time: func(n int) time.Duration {
			answer, err := p.Post(fmt.Sprint("/time?", n), "")
			nanos, notNumber := strconv.Atoi(answer)
			if err != nil || notNumber != nil {
				b.Fatal(answer, err)
			}
			return time.Duration(nanos)
		}}
		for range 100 { // for the JIT
			v.Time(2000)
		}
		return v
	}
	all := []localtest.Variant{
		variant("bare"), variant("agent", jvm.Agent(b)),
		variant("opentelemetry", "-javaagent:"+jvm.Built(b, "java/opentelemetry.jar"), "-Dotel.traces.exporter=none", "-Dotel.metrics.exporter=none", "-Dotel.logs.exporter=none"),
	}
	// Each JVM runs for long at a time, or its rests would pay for the stacks that the agent reads.
	for i, v := range all {
		all[i].Time = func(n int) time.Duration { return v.Time(100*n) / 100 }
	}
	localtest.Compare(b, all...)
}

// keepToOneProcessor binds this process and those that it starts from now on. Left alone, one JVM shares a
// processor with its backend for a whole run while another does not, which outweighs what any agent costs.
func keepToOneProcessor(b *testing.B) {
	if out, err := exec.CommandContext(b.Context(), "taskset", "--all-tasks", "--cpu-list", "--pid", "0", strconv.Itoa(os.Getpid())).CombinedOutput(); err != nil {
		b.Fatalf("taskset: %v: %s", err, out)
	}
}
