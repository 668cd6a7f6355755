// The agent is tested from outside, in real JVMs, through what it serves.
package agent_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/frame/metrics"
	"github.com/poolwatch/poolwatch/internal/lab/conformance"
	"github.com/poolwatch/poolwatch/internal/lab/jvm"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
)

const controlToken = "c0ntrol"

// start runs testdata/Subject.java on a pool such as "hikari-7" or "druid". Its first jar comes before all the others.
func start(tb testing.TB, flags []string, pool, firstJar string, properties ...string) *jvm.Program {
	jars := []string{firstJar, jvm.Built(tb, "java")}
	for _, name := range []string{pool, "hikari-7", "druid", "postgresql", "mysql", "slf4j"} {
		jars = append(jars, jvm.Built(tb, "java/"+name+".jar"))
	}
	return jvm.Start(tb, "java", slices.Concat(flags, []string{"-cp", strings.Trim(strings.Join(jars, ":"), ":"), "Subject", pool, strings.Join(properties, "\n")})...)
}

func watched(t *testing.T, pool string, properties ...string) (*jvm.Program, *conformance.Reader) {
	flags := append([]string{jvm.Agent(t, "feed-token="+conformance.Token, "control-token="+controlToken), "-Dcom.zaxxer.hikari.housekeeping.periodMs=500"}, jvm.Quick...)
	p := start(t, flags, pool, "", properties...)
	return p, conformance.Follow(t, p.Agent+"/poolwatch/feed", conformance.Token)
}

func on(pool, jdbc, user string, size, minimum int) []string {
	if pool == "druid" {
		return []string{"url=" + jdbc, "username=" + user, fmt.Sprint("maxActive=", size), fmt.Sprint("minIdle=", minimum), "maxWait=1000", "testWhileIdle=false", "filters=stat"}
	}
	return []string{"jdbcUrl=" + jdbc, "username=" + user, "poolName=orders", fmt.Sprint("maximumPoolSize=", size), fmt.Sprint("minimumIdle=", minimum), "connectionTimeout=1000"}
}

func jdbcOf(tb testing.TB, dsn string) string {
	u, err := url.Parse(dsn)
	if err != nil {
		tb.Fatal(err)
	}
	return "jdbc:postgresql://" + u.Host + u.Path + "?sslmode=disable&password=" + conformance.Secret
}

func use(t *testing.T, p *jvm.Program, statement string) {
	t.Helper()
	if _, err := p.Post("/use", statement); err != nil {
		t.Fatal(err)
	}
}

func TestTheFeedConformsOnEachPool(t *testing.T) {
	for _, c := range []struct {
		pool  string
		mysql bool
	}{{"hikari-4", false}, {"hikari-5", true}, {"hikari-6", false}, {"hikari-7", false}, {"druid", true}} {
		t.Run(c.pool, func(t *testing.T) {
			dsn := localtest.Database(t)
			s, jdbc, user := conformance.OnPostgres(t, dsn), jdbcOf(t, dsn), "postgres"
			if c.mysql {
				server := localtest.MariaDB(t, local.MariaDBOptions{})
				s, jdbc, user = conformance.OnMySQL(t, server.DSN()), "jdbc:mysql://"+server.Addr()+"/test", "root"
			}
			// Callers wait for its first dials too, which in a new JVM may take longer than their timeout.
			p, r := watched(t, c.pool, append(on(c.pool, jdbc, user, conformance.Size, conformance.Size), map[bool]string{true: "initialSize=2\ninit=true"}[c.pool == "druid"])...)
			r.Await("the pool to fill", func() bool { return r.Sum.Total.Last == conformance.Size })
			s.Feed, s.Function = p.Agent+"/poolwatch/feed", "Subject.use"
			s.Use = func() error { _, err := p.Post("/use", conformance.Query); return err }
			conformance.Run(t, s)
			if at := r.Pool.Endpoint; at.Role != user || at.Kind == "" || !strings.Contains(jdbc, "//"+at.Address+"/"+at.Database) {
				t.Errorf("%s leads to %+v", jdbc, at)
			}
			if _, err := p.Post("/close", ""); err != nil {
				t.Fatal(err)
			}
			r.Await("the pool to close", func() bool { return r.Sum.Closed[frame.ClosePoolClosed] == conformance.Size })
		})
	}
}

func TestWarmingOpensConnectionsThatRetireOnceItEnds(t *testing.T) {
	for pool, timers := range map[string][]string{
		"hikari-7": {"idleTimeout=10000"}, "druid": {"init=true", "initialSize=1", "minEvictableIdleTimeMillis=1000", "timeBetweenEvictionRunsMillis=500"},
	} {
		t.Run(pool, func(t *testing.T) {
			t.Parallel()
			p, r := watched(t, pool, append(on(pool, jdbcOf(t, localtest.Database(t)), "postgres", 8, 1), timers...)...)
			r.Settle()
			put := func(token string, controls ...frame.Control) (int, string) {
				body, _ := json.Marshal(frame.ControlSet{Controls: append([]frame.Control{}, controls...)})
				return conformance.Ask(t, http.MethodPut, p.Agent+"/poolwatch/controls", token, string(body))
			}
			warm := frame.Control{ID: "1", Kind: frame.ControlWarm, PoolKey: frame.PoolKey{Pool: r.Pool.Name}, Value: 6, Until: time.Now().Add(time.Hour)}
			if status, _ := put(conformance.Token, warm); status != http.StatusUnauthorized {
				t.Errorf("with the feed's token: %d", status)
			}
			if status, answer := put(controlToken, warm, frame.Control{ID: "2", Kind: frame.ControlPermits, Until: warm.Until}); status != http.StatusOK || strings.Count(answer, "problem") != 1 {
				t.Fatalf("%d: %s", status, answer)
			}
			r.Await("six connections", func() bool { return r.Sum.Total.Last >= 6 })
			if r.Pool.Settings.MinIdle != frame.Known(1) || r.Sum.Opened[frame.OpenDemand] != 0 {
				t.Errorf("the control shows as the pool's own doing: %+v, %+v", r.Pool.Settings, r.Sum)
			}
			request, _ := http.NewRequest(http.MethodPut, p.Agent+"/poolwatch/controls", strings.NewReader(`{"controls": []}`))
			request.Header = http.Header{"Authorization": {"Bearer " + controlToken}, "If-Match": {frame.ControlsTag([]frame.ControlAck{{ID: "2"}, {ID: "1"}})}}
			answer, err := http.DefaultClient.Do(request)
			if err != nil || answer.Body.Close() != nil || answer.StatusCode != http.StatusOK {
				t.Fatalf("undoing with the dashboard's tag: %v, %v", answer, err)
			}
			r.Await("them to retire", func() bool { return r.Sum.Total.Last == 1 })
			if r.Sum.Closed[frame.CloseIdle] != r.Sum.Opened.Sum()-1 {
				t.Errorf("opened %v, and closed %v", r.Sum.Opened, r.Sum.Closed)
			}
		})
	}
}

func TestWhatTheServerSaysAndEndsIsCounted(t *testing.T) {
	for _, pool := range []string{"hikari-7", "druid"} {
		t.Run(pool, func(t *testing.T) {
			p, r := watched(t, pool, append(on(pool, jdbcOf(t, localtest.Database(t)), "postgres", 1, 1), map[string]string{"druid": "maxWait=60000", "hikari-7": "connectionTimeout=60000"}[pool])...)
			for _, statement := range []string{"SET TRANSACTION READ ONLY; CREATE TABLE refused ()", "SELECT pg_terminate_backend(pg_backend_pid())"} {
				if _, err := p.Post("/use", statement); err == nil {
					t.Fatal("the application did not get the server's error")
				}
			}
			_, _ = p.Post("/use", "SELECT 1") // Druid finds the connection dead only now.
			r.Await("the close", func() bool { return r.Sum.Closed.Sum() > 0 })
			r.Settle()
			if r.Sum.Closed[frame.CloseBroken] != 1 || r.Sum.Errors.Of(frame.CodeReadOnly) != 1 || r.Sum.Errors.Of(frame.CodeTerminated) != 1 {
				t.Errorf("frames = %+v", r.Sum)
			}
		})
	}
}

func TestTheProfileSaysWhatAHolderIsDoingHoweverItIsWritten(t *testing.T) {
	p, r := watched(t, "hikari-7", on("hikari-7", jdbcOf(t, localtest.Database(t)), "postgres", 2, 2)...)
	for how, want := range map[string]frame.Activity{
		"one-row": frame.DoingIdleInTransaction, "many-rows": frame.DoingReadingRows, "unwrapped": frame.DoingServer,
		"BEGIN": frame.DoingIdleInTransaction, "begin;commit": frame.DoingIdle,
	} {
		localtest.Eventually(t, how+" to be "+want.String(), func() bool {
			r.Settle()
			before := len(r.Pool.Profiles)
			if _, err := p.Post("/hold?"+how, ""); err != nil {
				t.Fatal(err)
			}
			r.Settle()
			rows := frame.MergeProfiles(frame.OverTime, r.Pool.Profiles[before:]).Rows
			return len(rows) > 0 && rows[0].Doing == want
		})
	}
}

func TestARestartedDruidIsWatchedAgain(t *testing.T) {
	p, r := watched(t, "druid", append(on("druid", jdbcOf(t, localtest.Database(t)), "postgres", 1, 1), "maxWait=60000")...)
	use(t, p, "SELECT 1")
	if _, err := p.Post("/restart", ""); err != nil {
		t.Fatal(err)
	}
	use(t, p, "SELECT 1")
	r.Await("both uses", func() bool { return r.Sum.Released == 2 && r.Sum.Opened.Sum() == 2 && r.Sum.Total.Last == 1 })
	restarted := r.Sum.End
	r.Await("it to outlast a closed pool", func() bool { return r.Sum.End.Sub(restarted) > 6*time.Second })
}

func TestNoLiteralReachesTheFeedAndTheMetricsAreTheGoProbes(t *testing.T) {
	p, r := watched(t, "hikari-7", on("hikari-7", jdbcOf(t, localtest.Database(t)), "postgres", 2, 2)...)
	const slow = "; SELECT pg_sleep(0.2)"
	for query, want := range map[string]string{
		`SELECT 'hunter2', 'it''s hunter2', 4242.5 AS "a" /* hunter2 */`: `SELECT ?, … AS "a" ; SELECT pg_sleep(?)`,
		`SELECT E'\'hunter2' AS b`:                                       `SELECT E ?`,
		`SELECT 1 AS c, $x$hunter2$x$`:                                   `SELECT ? AS c, ?`,
		"SELECT 1 AS d -- it's\r, 'hunter2\n'":                           `SELECT ? AS d ?`,
		`SET app.token TO hunter2`:                                       `SET ?`,
	} {
		localtest.Eventually(t, query+" as "+want, func() bool {
			use(t, p, query+slow)
			r.Settle()
			return r.Pool.Names.Statements[frame.IDOf(want)] == want || strings.Contains(r.Text, strings.ReplaceAll(fmt.Sprintf("%q", want), "'", ""))
		})
	}
	_, page := conformance.Ask(t, http.MethodGet, p.Agent+"/metrics", conformance.Token, "")
	if text := r.Text + page + p.Log(); strings.Contains(text, conformance.Secret) || strings.Contains(text, "4242.5") || strings.Contains(text, conformance.Token) {
		t.Errorf("a secret is in %v, the metrics or the log", r.Pool.Names.Statements)
	}
	check := exec.Command("promtool", "check", "metrics")
	check.Stdin = strings.NewReader(page)
	if out, err := check.CombinedOutput(); err != nil {
		t.Errorf("promtool: %s", out)
	}
	for _, family := range metrics.PoolFamilies() {
		labels := strings.Join(family.Labels, `="[^"]*",`)
		if family != metrics.PoolTimeoutsBehindGate && !regexp.MustCompile(`(?m)^`+family.Name+`(_count)?\{`+labels+`="[^"]*"\} `).MatchString(page) {
			t.Errorf("no %s with the labels %v", family, family.Labels)
		}
	}
}

func TestTheApplicationRunsWhenTheAgentCannot(t *testing.T) {
	properties := on("hikari-7", jdbcOf(t, localtest.Database(t)), "postgres", 1, 1)
	taken := strings.TrimPrefix(start(t, append([]string{jvm.Agent(t)}, jvm.Quick...), "hikari-7", "", properties...).Agent, "http://")
	for says, c := range map[string]struct{ option, jar string }{
		"off for HikariCP: its version is 2.": {jar: "/usr/share/java/HikariCP.jar"},
		"off: cannot listen on " + taken:      {option: "listen=" + taken},
		"off: argument 3 must be key=value":   {option: "tokn=" + conformance.Secret},
	} {
		p := start(t, append([]string{jvm.Agent(t, c.option)}, jvm.Quick...), "hikari-7", c.jar, properties...)
		use(t, p, "SELECT 1")
		if log := p.Log(); strings.Count(log, says) != 1 || strings.Contains(log, conformance.Secret) {
			t.Errorf("want %q once in: %s", says, log)
		}
		p.Stop()
	}
}

func TestTheVersionIsThatOfTheJarsManifest(t *testing.T) {
	manifest := "Implementation-Version: 2.5.1\nMain-Class: Subject\nClass-Path: " + jvm.Built(t, "java") + "/\n"
	for _, name := range []string{"hikari-7.jar", "druid.jar", "postgresql.jar", "slf4j.jar"} {
		manifest += "  " + jvm.Built(t, "java/"+name) + "\n"
	}
	dir := t.TempDir()
	file, jar := filepath.Join(dir, "manifest"), filepath.Join(dir, "shop.jar")
	if err := os.WriteFile(file, []byte(manifest), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.CommandContext(t.Context(), "jar", "--create", "--file", jar, "--manifest", file).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	properties := strings.Join(on("hikari-7", jdbcOf(t, localtest.Database(t)), "postgres", 2, 2), "\n")
	p := jvm.Start(t, "java", slices.Concat([]string{jvm.Agent(t)}, jvm.Quick, []string{"-jar", jar, "hikari-7", properties})...)
	if _, feed := conformance.Ask(t, http.MethodGet, p.Agent+"/poolwatch/feed", "", ""); !strings.Contains(feed, `"build":"2.5.1"`) {
		t.Errorf("the feed is %.200s", feed)
	}
}
