//go:build long

package endtoend

import (
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/model"
)

// These run with the default thresholds and Alertmanager's usual group_wait of 30 s.

// soonResolved only hastens the word that an alert is over.
var soonResolved = []string{"group_interval: 5m", "group_interval: 2s"}

func TestATwoSecondExhaustionIsKnownInFiveAndOutlastsGroupWait(t *testing.T) {
	t.Parallel()
	shop, down, up := startService(t, 18), startPager(t), startPager(t, soonResolved...)
	if err := down.Kill(); err != nil {
		t.Fatal(err)
	}
	d := shop.watchedBy(t, sendingTo(down, up))
	began := shop.exhaust(t)
	known := d.await(t, "PoolExhausted", delivered).Deliveries[1].Delivered.Or(time.Now()).Sub(began)
	if t.Logf("Alertmanager knew after %s", known); known > 5*time.Second {
		t.Error("that is over 5 s")
	}
	if cause := up.await(t, "firing").Alerts[0].Annotations["cause"]; cause != string(model.CauseNestedAcquire) {
		t.Errorf("cause = %q", cause)
	}
	up.expectOnePage(t)
}

func TestAlertmanagerMayBeDownForOverAMinute(t *testing.T) {
	t.Parallel()
	shop, p := startService(t, 18), startPager(t, soonResolved...)
	d := shop.watchedBy(t, sendingTo(p))
	d.await(t, "PoolwatchWatchdog", delivered)
	if err := p.Kill(); err != nil {
		t.Fatal(err)
	}
	shop.exhaust(t)
	expectLateDelivery(t, d, p)
	p.expectOnePage(t)
}
