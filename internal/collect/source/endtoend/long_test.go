//go:build long

package endtoend

import (
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
	"github.com/poolwatch/poolwatch/internal/lab/local"
	"github.com/poolwatch/poolwatch/internal/lab/local/localtest"
	"github.com/poolwatch/poolwatch/internal/report"
	"github.com/poolwatch/poolwatch/internal/server/config"
)

const scrape = 15 * time.Second

// betweenReadings starts a dashboard that reads the shop every 15 s, and returns just after its third reading.
func betweenReadings(shop shop, corpusCase string) *dashboard {
	d := shop.watched(scrape)
	d.record(corpusCase)
	awaitReadings(d, 3)
	d.requireSilence()
	return d
}

func awaitReadings(d *dashboard, n int) {
	readings := func() int {
		if w, ok := d.report.Pool(orders); ok {
			return len(w.Instances[0].Frames)
		}
		return 0
	}
	n += readings()
	d.await("readings", func() bool { return readings() >= n })
}

func TestReadEvery15sHikarisThreeSecondBurstIsNoticed(t *testing.T) {
	t.Parallel()
	for name, timeout := range map[string]string{"with timeouts": "1000", "with waits alone": "30000"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shop := startShop(t, postgres(t), 0, "maximumPoolSize=10", "connectionTimeout="+timeout)
			shop.send(30)
			d := betweenReadings(shop, "overload/hikari-every-15s-"+strings.ReplaceAll(name, " ", "-"))
			d.watchFor(2 * time.Second)
			shop.send(200)
			d.watchFor(3 * time.Second)
			shop.send(30)
			awaitReadings(d, 2)
			d.awaitVerdict(orders, diagnose.Overload, "PoolExhausted")
			d.awaitAdvice(orders, report.SettingMax, func(size float64) bool { return size >= 20 && size <= 40 })
			d.requireOnly(diagnose.Overload)
		})
	}
}

func TestReadEvery15sHikarisColdStartIsNamed(t *testing.T) {
	t.Parallel()
	shop := startShop(t, postgres(t), 75*time.Millisecond, "maximumPoolSize=30", "minimumIdle=5")
	shop.send(10)
	d := betweenReadings(shop, "cold_pool/hikari-every-15s")
	d.watchFor(4 * time.Second)
	shop.send(220)
	d.awaitVerdict(orders, diagnose.ColdPool, "PoolSlowToGrow")
	d.awaitAdvice(orders, report.SettingMinIdle, func(floor float64) bool { return floor >= 22 })
	d.requireOnly(diagnose.ColdPool)
}

func TestReadEvery15sHikarisLeakIsNamed(t *testing.T) {
	t.Parallel()
	shop := startShop(t, postgres(t), 0, "maximumPoolSize=20", "connectionTimeout=1000")
	shop.send(20)
	d := betweenReadings(shop, "leak/hikari-every-15s")
	shop.sendLeaking(20, 80)
	d.awaitVerdict(orders, diagnose.Leak, "PoolConnectionLeak")
	d.requireOnly(diagnose.Leak)
}

func TestHikariOnMariaDB(t *testing.T) {
	for name, story := range map[string]func(*testing.T, database){"overload": steadyThenOverloaded, "leak": leaking, "cold": coldThenCured} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(t, mariaDB(t, map[string]string{"wait_timeout": "60"}))
		})
	}
}

func TestAdviceKeepsHikarisLifetimeUnderWaitTimeout(t *testing.T) {
	t.Parallel()
	d := startShop(t, mariaDB(t, map[string]string{"wait_timeout": "60"}), 0, "maximumPoolSize=4").watched(time.Second)
	d.awaitAdvice(orders, report.SettingMaxLifetime, func(seconds float64) bool { return seconds >= 30 && seconds <= 48 })
}

func TestABurstThatPrometheusScrapedFromHikariIsFoundAfterwards(t *testing.T) {
	t.Parallel()
	shop := startShop(t, postgres(t), 0, "maximumPoolSize=10", "connectionTimeout=1000")
	prometheus := localtest.Prometheus(t, local.PrometheusOptions{
		Config: "scrape_configs: [{job_name: shop, scrape_interval: 1s, static_configs: [{targets: ['" + shop.address + "']}]}]",
	})
	shop.send(30)
	direct := shop.watched(time.Second)
	direct.watchFor(4 * calm)
	shop.send(200)
	direct.watchFor(calm)
	shop.send(30)
	direct.watchFor(2 * calm)

	d := startDashboard(t, config.Settings{Prometheus: prometheusAt(prometheus)})
	d.awaitVerdict(orders, diagnose.Overload, "PoolExhausted")
	d.awaitAdvice(orders, report.SettingMax, func(size float64) bool { return size >= 20 })
	d.requireOnly(diagnose.Overload)
}
