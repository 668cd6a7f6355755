# An Alertmanager configuration that pages within a minute. Put your own receivers in.
route:
  receiver: team
  # A pool's critical alerts arrive as one page, and never wait behind a warning or another pool.
  group_by: [service_name, pool, severity]
  group_wait: 30s
  # An alert that joins a group is sent this much later at most. Only a change is sent.
  group_interval: 30s
  routes:
    - matchers: ['alertname="PoolwatchWatchdog"']
      receiver: heartbeat
      repeat_interval: 1m

# Only warnings are inhibited: a critical that ended while inhibited would page nobody.
inhibit_rules:
  # A pool that is exhausted, or cannot dial, explains its lesser troubles...
  - source_matchers: ['alertname=~"PoolExhausted|PoolDialsFailing"']
    target_matchers: ['alertname=~"PoolSlowToGrow|PoolChurnHigh|PoolConnectionLeak"']
    equal: [service_name, pool]
  # ...and, like a long delay, why its service's queue is full or slow.
  - source_matchers: ['alertname=~"PoolExhausted|PoolDialsFailing|SaleQueueDelayHigh"']
    target_matchers: ['alertname=~"SaleQueueNearlyFull|SaleConsumerSlow"']
    equal: [service_name]

receivers:
  - name: team
    # webhook_configs: [{url: "https://pager.example.com/hook"}]
  # For a service that pages when the watchdog stops arriving.
  - name: heartbeat
