package endtoend

import (
	"fmt"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/report"
)

// calm is enough steady traffic for the dashboard to know what is usual.
const calm = 5 * time.Second

func TestHikariIsSilentWhenSteadyAndThenOverloaded(t *testing.T) {
	t.Parallel()
	steadyThenOverloaded(t, postgres(t))
}

func steadyThenOverloaded(t *testing.T, db database) {
	shop := startShop(t, db, 0, "maximumPoolSize=10", "connectionTimeout=1000")
	shop.send(30)
	d := shop.watched(time.Second)
	d.record("overload/hikari")
	d.watchFor(calm)
	d.requireSilence()

	shop.send(200)
	d.awaitVerdict(orders, diagnose.Overload, "PoolExhausted")
	d.awaitAdvice(orders, report.SettingMax, func(size float64) bool { return size >= 20 })
	shop.send(30)
	d.watchFor(3 * time.Second)
	d.requireOnly(diagnose.Overload)
}

func TestHikarisLeakIsNamed(t *testing.T) {
	t.Parallel()
	leaking(t, postgres(t))
}

func leaking(t *testing.T, db database) {
	shop := startShop(t, db, 0, "maximumPoolSize=10", "connectionTimeout=1000")
	shop.send(20)
	d := shop.watched(time.Second)
	d.record("leak/hikari")
	d.watchFor(calm)
	shop.sendLeaking(20, 15)
	d.awaitVerdict(orders, diagnose.Leak, "PoolConnectionLeak")
	d.await("the pool to run dry", func() bool { return d.hasFired("PoolExhausted", orders) })
	d.watchFor(2 * time.Second)
	d.requireOnly(diagnose.Leak)
}

func TestTheAdvisedSettingsCureHikarisColdStart(t *testing.T) {
	t.Parallel()
	coldThenCured(t, postgres(t))
}

func coldThenCured(t *testing.T, db database) {
	const dial, quiet, peak = 75 * time.Millisecond, 10, 200
	cold := startShop(t, db, dial, "maximumPoolSize=30", "minimumIdle=5")
	cold.send(quiet)
	d := cold.watched(time.Second)
	d.record("cold_pool/hikari")
	d.watchFor(calm)
	cold.send(peak)
	d.awaitVerdict(orders, diagnose.ColdPool, "PoolSlowToGrow")
	advice := d.awaitAdvice(orders, report.SettingMinIdle, func(floor float64) bool { return floor >= peak/10 })
	d.watchFor(2 * time.Second)
	cold.send(0)
	d.requireOnly(diagnose.ColdPool)
	before, _ := d.report.Pool(orders)
	d.stop()

	warm := startShop(t, db, dial,
		fmt.Sprint("maximumPoolSize=", advice.Setting(report.SettingMax).Recommended.Or(0)),
		fmt.Sprint("minimumIdle=", advice.Setting(report.SettingMinIdle).Recommended.Or(0)))
	warm.send(quiet)
	d = warm.watched(time.Second)
	d.watchFor(2 * time.Second)
	warm.send(peak)
	d.watchFor(3 * time.Second)
	// A pause of the machine fills even a warm pool, so the cure is judged by its dials and its waits in all.
	after, _ := d.report.Pool(orders)
	was, is := before.Summary(time.Minute), after.Summary(time.Minute)
	if is.Acquired < peak || is.Opened.Sum() > 1 || d.hasFound(orders, diagnose.ColdPool) || d.hasFired("PoolSlowToGrow", orders) {
		t.Error("the warm pool did not serve the peak without dialling")
	}
	if harm, left := was.Wait.Excess(before.WaitBudget), is.Wait.Excess(after.WaitBudget); left > harm/10 || harm == 0 {
		t.Errorf("callers waited %s past the budget, and with the advice %s", harm, left)
	}
}

func TestMariaDBsShortWaitTimeoutIsNamedForHikarisDeadConnections(t *testing.T) {
	t.Parallel()
	shop := startShop(t, mariaDB(t, map[string]string{"wait_timeout": "3"}), 0, "maximumPoolSize=8")
	shop.send(30)
	d := shop.watched(time.Second)
	d.record("dead_connections/hikari-on-mariadb")
	d.watchFor(2 * time.Second)
	shop.send(0)
	d.watchFor(6 * time.Second)
	shop.send(30)
	d.await("dead connections", func() bool { return d.hasFound(orders, diagnose.DeadConnections) })
	d.watchFor(2 * time.Second)
	d.requireOnly(diagnose.DeadConnections)
}
