//go:build long

package endtoend

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/judge/diagnose"
)

// These run with the default thresholds, and with Alertmanager's configuration as it is shipped.

func TestATwoSecondExhaustionIsKnownInFiveAndOutlastsGroupWait(t *testing.T) {
	t.Parallel()
	shop, down, up := startService(t, 18), startPager(t), startPager(t)
	if err := down.Kill(); err != nil {
		t.Fatal(err)
	}
	d := shop.watchedBy(t, sendingTo(down, up))
	began := shop.exhaust(t)
	known := d.await(t, "PoolExhausted", delivered).Deliveries[1].Delivered.Or(time.Now()).Sub(began)
	t.Logf("Alertmanager knew after %s", known)
	if known > 5*time.Second {
		t.Error("that is over 5 s")
	}
	if cause := up.await(t, "firing").Alerts[0].Annotations["cause"]; cause != string(diagnose.NestedAcquire) {
		t.Errorf("cause = %q", cause)
	}
	up.expectOnePage(t)
}

func TestAlertmanagerMayBeDownForOverAMinute(t *testing.T) {
	t.Parallel()
	shop, p := startService(t, 18), startPager(t)
	d := shop.watchedBy(t, sendingTo(p))
	d.await(t, "PoolwatchWatchdog", delivered)
	if err := p.Kill(); err != nil {
		t.Fatal(err)
	}
	shop.exhaust(t)
	expectLateDelivery(t, d, p)
	p.expectOnePage(t)
}

func TestACriticalPagesWhateverWasNotifiedAMinuteBefore(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		start  func(*testing.T) *pager
		within time.Duration
	}{
		"our file":     {func(t *testing.T) *pager { return startPager(t) }, time.Minute},
		"the defaults": {func(t *testing.T) *pager { return startPagerWith(t, untuned) }, 5*time.Minute + 10*time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shop, p := startService(t, 2), c.start(t)
			shop.watchedBy(t, sendingTo(p))
			// This one is in the group that the exhaustion will join.
			amtool(t, "alert", "add", "--alertmanager.url="+p.URL(), "--end="+time.Now().Add(time.Hour).Format(time.RFC3339),
				"Earlier", "service_name=shop", "pool=orders", "severity=critical")
			p.awaitAlert(t, "Earlier", time.Minute)
			time.Sleep(time.Minute) // The scenario's own pause.
			began := shop.exhaust(t)
			p.awaitAlert(t, "PoolExhausted", c.within-time.Since(began))
			t.Logf("paged after %s", time.Since(began).Round(time.Second))
		})
	}
}
