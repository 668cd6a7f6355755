package endtoend

import (
	"bufio"
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

const jars = "/usr/share/java/HikariCP.jar:/usr/share/java/slf4j-api.jar:/usr/share/java/slf4j-nop.jar:" +
	"/usr/share/java/postgresql.jar:/usr/share/java/mariadb-java-client.jar"

// classes is where Shop.java is compiled to. TestMain makes and removes it.
var classes string

var compileShop = sync.OnceValue(func() error {
	if out, err := exec.Command("javac", "-J-XX:TieredStopAtLevel=1", "-cp", jars, "-d", classes, "testdata/Shop.java").CombinedOutput(); err != nil {
		return fmt.Errorf("javac: %w; scripts/install.sh test installs what it needs\n%s", err, out)
	}
	return nil
})

// database is one as the JVM and the dashboard reach it, with a query that takes 100 ms.
type database struct{ jdbc, user, dsn, query string }

func postgres(t *testing.T) database {
	s := localtest.Postgres(t, local.PostgresOptions{})
	return database{"jdbc:postgresql://" + s.Addr() + "/postgres?user=postgres&sslmode=disable", "postgres", s.DSN(), "SELECT pg_sleep(0.1)"}
}

func mariaDB(t *testing.T, settings map[string]string) database {
	s := localtest.MariaDB(t, local.MariaDBOptions{Settings: settings})
	return database{"jdbc:mariadb://" + s.Addr() + "/test?user=root", "root", s.DSN(), "SELECT SLEEP(0.1)"}
}

// shop is a running testdata/Shop.java.
type shop struct {
	t       *testing.T
	server  database
	address string
}

var orders = frame.PoolKey{Service: "shop", Pool: "orders"}

// startShop returns once the pool has its minimum. Each of its connections serves ten callers a second.
func startShop(t *testing.T, db database, dial time.Duration, properties ...string) shop {
	t.Helper()
	if err := compileShop(); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-Xmx128m", "-cp", jars+":"+classes, "Shop",
		fmt.Sprint(dial.Milliseconds()), db.query, strings.Join(append(properties, "jdbcUrl="+db.jdbc), "\n"))
	var log bytes.Buffer
	cmd.Stderr = &log
	_, _ = cmd.StdinPipe() // The JVM ends when this closes, as it does if the tests are killed.
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stop := func() { _, _ = cmd.Process.Signal(os.Kill), cmd.Wait() }
	t.Cleanup(stop)
	port, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		stop()
		t.Fatalf("the JVM did not start: %s", &log)
	}
	return shop{t, db, "127.0.0.1:" + strings.TrimSpace(port)}
}

func (s shop) send(rate int) { s.sendLeaking(rate, 0) }

func (s shop) sendLeaking(rate, oneIn int) {
	s.t.Helper()
	answer, err := http.Get(fmt.Sprintf("http://%s/traffic?%d,%d", s.address, rate, oneIn))
	if err != nil {
		s.t.Fatal(err)
	}
	answer.Body.Close()
}

// watched starts a dashboard on the shop's metrics page and its database.
func (s shop) watched(every time.Duration) *dashboard {
	return startDashboard(s.t, config.Settings{
		Targets:   []config.Target{{URL: config.Secret("http://" + s.address + "/metrics"), Service: orders.Service, Interval: config.Duration(every)}},
		Databases: []config.Database{{DSN: config.Secret(s.server.dsn)}},
	})
}
