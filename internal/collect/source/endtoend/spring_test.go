package endtoend

import (
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/lab/jvm"
	"github.com/poolwatch/poolwatch/internal/pause"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

// springShop is a running examples/spring-shop.
type springShop struct {
	*jvm.Program
	t      *testing.T
	server database
}

// startSpring takes "3", "4" or "druid". The shop has the agent, unless its flags are nil.
func startSpring(t *testing.T, java, variant string, db database, flags []string, properties ...string) springShop {
	t.Helper()
	args := slices.Concat(jvm.Quick, flags, []string{
		"-jar", jvm.Built(t, "java/shop-"+variant+".jar"), "--server.port=0", "--spring.datasource.url=" + db.jdbc, "--spring.datasource.username=" + db.user,
		"--spring.datasource.hikari.pool-name=" + orders.Pool, "--spring.datasource.druid.name=" + orders.Pool,
		// The shop's mistakes would fill the log with traces.
		"--logging.level.org.apache.catalina.core=off", "--logging.level.org.hibernate=off",
	}, properties)
	return springShop{jvm.Start(t, java, args...), t, db}
}

// tenConnections are the settings of a shop whose callers wait for 2 s at most.
var tenConnections = []string{
	"--spring.datasource.hikari.connection-timeout=2000",
	"--spring.datasource.druid.max-wait=2000", "--spring.datasource.druid.max-active=10", "--spring.datasource.druid.initial-size=10",
}

// ask sends one request, such as "GET /products". Whether it succeeds is for the dashboard to see.
func (s springShop) ask(ctx context.Context, route string) {
	method, path, _ := strings.Cut(strings.Replace(route, "{id}", "7", 1), " ")
	request, _ := http.NewRequestWithContext(ctx, method, s.URL+path, nil)
	if answer, err := buyers.Do(request); err == nil {
		_, _ = io.Copy(io.Discard, answer.Body)
		_ = answer.Body.Close()
	}
}

var buyers = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 500, MaxConnsPerHost: 1000}}

// send keeps callers coming at random, until stop is called or the test ends. stop waits for those under way.
func (s springShop) send(route string, rate float64) (stop func()) {
	ctx, cancel := context.WithCancel(s.t.Context())
	var callers sync.WaitGroup
	callers.Go(func() {
		random := rand.New(rand.NewPCG(1, uint64(rate)))
		for next := time.Now(); pause.For(ctx, time.Until(next)); next = next.Add(time.Duration(random.ExpFloat64() / rate * float64(time.Second))) {
			callers.Go(func() { s.ask(s.t.Context(), route) })
		}
	})
	s.t.Cleanup(callers.Wait)
	return func() {
		cancel()
		callers.Wait()
	}
}

// warmUp has the JVM load what the routes need. That takes seconds, which a service in use has behind it.
func (s springShop) warmUp(routes ...string) {
	for _, route := range routes {
		s.ask(s.t.Context(), route)
	}
}

// watched starts a dashboard on the agent's feed or, without one, on Micrometer's page.
func (s springShop) watched() *dashboard {
	target := config.Target{URL: config.Secret(s.Agent)}
	if s.Agent == "" {
		target = config.Target{URL: config.Secret(s.URL), Service: orders.Service}
	}
	return startDashboard(s.t, config.Settings{Targets: []config.Target{target}, Databases: []config.Database{{DSN: config.Secret(s.server.dsn)}}})
}

// mistake is one of the shop's, with the callers a second that make it hurt.
type mistake struct {
	name  string
	cause report.Cause
	route string
	rate  float64
	// culprit is what its finding must name beside the route.
	culprit string
}

var forgetting = mistake{"leak", diagnose.Leak, "GET /exports", 2, "Routes.export (Routes.java:"}

// named reports whether a finding that began after a time has the mistake's cause, route and culprit.
func (d *dashboard) named(m mistake, after time.Time) bool {
	return slices.ContainsFunc(d.report.Findings, func(f report.Finding) bool {
		text := f.Summary + strings.Join(f.Evidence, " ")
		return f.Cause == m.cause && f.Since.After(after) && strings.Contains(text, m.route) && strings.Contains(text, m.culprit)
	})
}

func TestWithTheAgentASpringServicesRoutesAreInItsProfileAndItsLeakIsNamed(t *testing.T) {
	shop := startSpring(t, "java", "4", postgres(t), []string{jvm.Agent(t)}, tenConnections...)
	shop.warmUp("GET /products")
	shop.send("GET /products", 10)
	stop := []func(){shop.send("POST /orders", 1), shop.send("GET /invoices/{id}", 1)}
	d := shop.watched()
	for route, doing := range map[string]frame.Activity{
		"GET /products": frame.DoingRunning, "POST /orders": frame.DoingIdleInTransaction, "GET /invoices/{id}": frame.DoingIdle,
	} {
		d.await(route+" to be "+doing.String(), func() bool {
			w, found := d.report.Pool(orders)
			return found && slices.ContainsFunc(frame.MergeProfiles(frame.OverTime, w.Instances[0].Profiles).Rows, func(row frame.ProfileRow) bool {
				return w.Names().Paths[row.Path].Route == route && row.Doing == doing && row.Connections > 0.02
			})
		})
	}
	stop[0]()
	stop[1]()
	shop.send(forgetting.route, forgetting.rate)
	d.await("the leak, with its route and its line", func() bool { return d.named(forgetting, time.Time{}) })
}
