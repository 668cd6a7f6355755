package config_test

import (
	"strings"
	"testing"
	"time"

	"github.com/poolwatch/poolwatch/internal/frame"
	"github.com/poolwatch/poolwatch/internal/report"
)

func TestAPoolsThresholdsLieOverTheGlobalOnes(t *testing.T) {
	settings, err := readSettings(t, `wait_budget: 50ms
alerts: {keep_firing: 2m, harm_share: 0.02}
pools:
  - {service: shop, wait_budget: 1s, alerts: {harm_share: 0.05}}
`)
	if err != nil {
		t.Fatal(err)
	}
	shop, bank := settings.AlertOptions().For("shop", "orders"), settings.AlertOptions().For("bank", "orders")
	if shop.WaitBudget != time.Second || shop.HarmShare != 0.05 || shop.KeepFiring != 2*time.Minute || bank.WaitBudget != 50*time.Millisecond || bank.HarmShare != 0.02 {
		t.Errorf("shop: %+v\nbank: %+v", shop, bank)
	}
}

func TestTheLastEntryThatSetsAThresholdWins(t *testing.T) {
	settings, err := readSettings(t, `alerts: {harm_share: 0.02}
pools:
  - {service: shop, alerts: {exhausted_for: 5s, dial_failures: 9}}
  - {pool: orders, alerts: {exhausted_for: 7s}}
`)
	got := settings.AlertOptions().For("shop", "orders")
	if err != nil || got.ExhaustedFor != 7*time.Second || got.DialFailures != 9 || got.HarmShare != 0.02 || got.KeepFiring != time.Minute {
		t.Errorf("thresholds = %+v, %v", got, err)
	}
}

func TestAdviceAndTheSalesAlertGoByOneQueueDelay(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"alerts: {queue_delay: 10s}":                                   10 * time.Second,
		"pools: [{service: shop, queue_delay: 5s}]":                    5 * time.Second,
		"pools: [{service: shop, pool: orders, queue_delay: 5s}]":      5 * time.Second,
		"pools: [{service: shop, alerts: {queue_delay: 7s}}]":          7 * time.Second,
		"pools: [{queue_delay: 1m, alerts: {queue_delay: 7s}}]":        7 * time.Second,
		"pools: [{queue_delay: 9s}, {service: bank, queue_delay: 5s}]": 9 * time.Second,
		"pools: [{queue_delay: 9s}, {pool: reports, queue_delay: 2m}]": 9 * time.Second,
	} {
		settings, err := readSettings(t, text)
		pool := report.PoolWindow{PoolKey: frame.PoolKey{Service: "shop", Pool: "orders"}, Instances: make([]report.InstanceWindow, 1)}
		snapshot := report.Snapshot{Pools: []report.PoolWindow{pool}}
		settings.Apply(&snapshot)
		advised, alerted := snapshot.Pools[0].Given.QueueDelay, settings.AlertOptions().For("shop", "").QueueDelay
		if err != nil || advised != want || alerted != want {
			t.Errorf("%s: advice goes by %s and the alert by %s; %v", text, advised, alerted, err)
		}
	}
}

func TestWrongAlertSettingsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"alertmanagers:\n  - u:s3cret@am:9093":                                         "poolwatch.yml:2: alertmanager 1: not an http:// or https:// URL",
		"alertmanagers:\n  - {url: http://a, http_config: {tls_config: {ca_file: x}}}": "poolwatch.yml:2: alertmanager 1: http_config: unable to read CA",
		"alerts:\n  harm_share: 5":                                                     "harm_share is 5; write a share below 1",
		"alerts:\n  harm_share: 5%":                                                    "poolwatch.yml:2: ",
		"alerts:\n  keep_firing: 60":                                                   `poolwatch.yml:2: keep_firing "60" has no unit`,
		"alerts:\n  keep_firing: soon":                                                 `poolwatch.yml:2: keep_firing "soon" is not a duration`,
		"alerts:\n  wait_budget: 1s":                                                   `poolwatch.yml:2: "wait_budget" is not a setting here`,
		"alerts:\n  disabled: [PoolEmpty]":                                             `there is no alert "PoolEmpty"`,
		"pools:\n  - {pool: a, alerts: {database_share: 0.5}}":                         "poolwatch.yml:2: pool 1: alerts: database_share is about a server",
		"external_url: https://u:s3cret@example.com":                                   "the external URL must look like",
	} {
		_, err := readSettings(t, text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q: error = %v, want one with %q and no secret", text, err, want)
		}
	}
}
