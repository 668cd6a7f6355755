# An Alertmanager configuration that makes one incident one page. Put your own receivers in.
route:
  receiver: team
  # A service's pool alerts and its sale's alerts arrive together.
  group_by: [service_name]
  group_wait: 30s
  group_interval: 5m
  routes:
    - matchers: ['alertname="PoolwatchWatchdog"']
      receiver: heartbeat
      group_interval: 1m
      repeat_interval: 1m

inhibit_rules:
  # A pool that is exhausted, or cannot dial, explains its lesser troubles...
  - source_matchers: ['alertname=~"PoolExhausted|PoolDialsFailing"']
    target_matchers: ['alertname=~"PoolAcquireTimeoutBehindGate|PoolSlowToGrow|PoolChurnHigh|PoolConnectionLeak|HikariPoolExhausted"']
    equal: [service_name, pool]
  # ...and why its service's sale is slow or failing.
  - source_matchers: ['alertname=~"PoolExhausted|PoolDialsFailing"']
    target_matchers: ['alertname=~"SaleQueueDelayHigh|SaleQueueNearlyFull|SaleConsumerSlow|SaleErrorRateHigh"']
    equal: [service_name]
  - source_matchers: ['alertname="SaleQueueDelayHigh"']
    target_matchers: ['alertname=~"SaleQueueNearlyFull|SaleConsumerSlow"']
    equal: [service_name]

receivers:
  - name: team
    # webhook_configs: [{url: "https://pager.example.com/hook"}]
  # For a service that pages when the watchdog stops arriving.
  - name: heartbeat
