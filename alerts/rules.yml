# Written by `poolwatch rules`. Page from these or from the dashboard, not from both.
groups:
  - name: poolwatch
    rules:
      - alert: PoolExhausted
        expr: |-
          max by (service_name, pool) (increase(poolwatch_pool_harm_seconds_total{state="exhausted"}[2m])) >= 1
          and
          (
            sum by (service_name, pool) (increase(poolwatch_pool_harmed_callers_total[2m])) > 0.01 * sum by (service_name, pool) (rate(poolwatch_pool_callers_total[2m])) * max by (service_name, pool) (increase(poolwatch_pool_harm_seconds_total{state="exhausted"}[2m]))
            or
            sum by (service_name, pool) (poolwatch_pool_overdue_waiters or poolwatch_pool_waiters) > 0.0025 * sum by (service_name, pool) (rate(poolwatch_pool_callers_total[2m]))
            or
            (
              max by (service_name, pool) (increase(poolwatch_pool_harm_seconds_total{state="exhausted"}[2m]))
              unless
              sum by (service_name, pool) (increase(poolwatch_pool_callers_total[2m])) > 0
            )
          )
        keep_firing_for: 5m30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.service_name }} / {{ $labels.pool }}: the pool is full and callers are waiting"
          description: Lately it was full, with callers harmed, for {{ $value | humanizeDuration }}.
          cause: "{{ range $i, $f := printf \"max_over_time(poolwatch_finding{service_name=%q,pool=%q}[2m]) == 1\" $labels.service_name $labels.pool | query }}{{ if $i }}, {{ end }}{{ $f.Labels.cause }}{{ end }}"
          advice: "Find the cause before growing the pool: a bigger one makes most causes worse."
          dashboard_url: http://127.0.0.1:9470/finding?service={{ $labels.service_name | urlquery }}&pool={{ $labels.pool | urlquery }}&at={{ query "time()" | first | value | printf "%.0f" }}
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#poolexhausted"
      - alert: PoolAcquireTimeoutBehindGate
        expr: sum by (service_name, pool) (increase(poolwatch_pool_acquire_timeouts_behind_gate_total[2m])) > 0
        keep_firing_for: 5m30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.service_name }} / {{ $labels.pool }}: callers with a permit timed out on the pool"
          description: Lately about {{ $value | printf "%.0f" }} callers passed the gate and then got no connection.
          cause: "{{ range $i, $f := printf \"max_over_time(poolwatch_finding{service_name=%q,pool=%q}[2m]) == 1\" $labels.service_name $labels.pool | query }}{{ if $i }}, {{ end }}{{ $f.Labels.cause }}{{ end }}"
          advice: Lower the permits below the pool's maximum, with room for the callers that bypass the gate.
          dashboard_url: http://127.0.0.1:9470/finding?service={{ $labels.service_name | urlquery }}&pool={{ $labels.pool | urlquery }}&at={{ query "time()" | first | value | printf "%.0f" }}
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#poolacquiretimeoutbehindgate"
      - alert: PoolDialsFailing
        expr: |-
          (
            sum by (service_name, pool) (increase(poolwatch_pool_dial_failures_total[2m])) >= 3
            unless
            sum by (service_name, pool) (increase(poolwatch_pool_opened_total[2m])) >= 3 * sum by (service_name, pool) (increase(poolwatch_pool_dial_failures_total[2m]))
          )
          or
          (
            sum by (service_name, pool) (
              (
                sum by (service_name, pool, service_instance) (increase(poolwatch_pool_errors_total{code=~"28..."}[5m]))
                and
                sum by (service_name, pool, service_instance) (increase(poolwatch_pool_errors_total{code=~"28..."}[2m])) > 0
              )
              unless
              sum by (service_name, pool, service_instance) (increase(poolwatch_pool_opened_total[2m])) > 0
            ) >= 2
          )
          or
          (
            0 * (max by (service_name, pool) (poolwatch_finding{cause="unreachable"}) == 1)
            unless
            sum by (service_name, pool) (increase(poolwatch_pool_dial_failures_total[2m])) > 0
          )
        keep_firing_for: 5m30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.service_name }} / {{ $labels.pool }}: new connections keep failing"
          description: "{{ if $value }}Lately about {{ $value | printf \"%.0f\" }} dials failed.{{ else }}No new connection reaches the server.{{ end }}"
          cause: "{{ range $i, $f := printf \"max_over_time(poolwatch_finding{service_name=%q,pool=%q}[2m]) == 1\" $labels.service_name $labels.pool | query }}{{ if $i }}, {{ end }}{{ $f.Labels.cause }}{{ end }}"
          advice: Look at the server, its connection limit, the credentials and the network; no pool setting will help.
          dashboard_url: http://127.0.0.1:9470/finding?service={{ $labels.service_name | urlquery }}&pool={{ $labels.pool | urlquery }}&at={{ query "time()" | first | value | printf "%.0f" }}
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#pooldialsfailing"
      - alert: PoolWritesRefused
        expr: sum by (service_name, pool) (increase(poolwatch_pool_errors_total{code="25006"}[2m])) >= 3
        keep_firing_for: 5m30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.service_name }} / {{ $labels.pool }}: the server refuses writes as read-only"
          description: Lately the server refused about {{ $value | printf "%.0f" }} writes as read-only.
          cause: "{{ range $i, $f := printf \"max_over_time(poolwatch_finding{service_name=%q,pool=%q}[2m]) == 1\" $labels.service_name $labels.pool | query }}{{ if $i }}, {{ end }}{{ $f.Labels.cause }}{{ end }}"
          advice: See whether the pool's connections lead to a standby, as after a failover, and replace them.
          dashboard_url: http://127.0.0.1:9470/finding?service={{ $labels.service_name | urlquery }}&pool={{ $labels.pool | urlquery }}&at={{ query "time()" | first | value | printf "%.0f" }}
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#poolwritesrefused"
      - alert: PoolSlowToGrow
        expr: |-
          (
            sum by (service_name, pool) (increase(poolwatch_pool_slow_dial_waits_total[2m])) >= 5
            and
            sum by (service_name, pool) (increase(poolwatch_pool_slow_dial_waits_total[2m])) > 0.01 * sum by (service_name, pool) (rate(poolwatch_pool_callers_total[2m]))
          )
          or
          (
            (
              sum by (service_name, pool) (increase(poolwatch_pool_harmed_callers_total[2m])) >= 5
              and
              sum by (service_name, pool) (increase(poolwatch_pool_opened_total[2m])) > 0
              and
              sum by (service_name, pool) (increase(poolwatch_pool_full_seconds_total[2m])) == 0
            )
            unless
            sum by (service_name, pool) (increase(poolwatch_pool_slow_dial_waits_total[2m]))
          )
        keep_firing_for: 5m30s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service_name }} / {{ $labels.pool }}: callers are waiting for new connections"
          description: Lately about {{ $value | printf "%.0f" }} callers waited past the budget while connections were dialled.
          cause: "{{ range $i, $f := printf \"max_over_time(poolwatch_finding{service_name=%q,pool=%q}[2m]) == 1\" $labels.service_name $labels.pool | query }}{{ if $i }}, {{ end }}{{ $f.Labels.cause }}{{ end }}"
          advice: Raise the minimum to what the peak needs, or warm the pool before it.
          dashboard_url: http://127.0.0.1:9470/finding?service={{ $labels.service_name | urlquery }}&pool={{ $labels.pool | urlquery }}&at={{ query "time()" | first | value | printf "%.0f" }}
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#poolslowtogrow"
      - alert: PoolChurnHigh
        expr: |-
          (
            (
              60 * sum by (service_name, pool) (rate(poolwatch_pool_closed_total{reason!~"lifetime|pool_closed"}[2m])) <= 60 * sum by (service_name, pool) (rate(poolwatch_pool_opened_total[2m]))
              or
              60 * sum by (service_name, pool) (rate(poolwatch_pool_opened_total[2m]))
              or
              60 * sum by (service_name, pool) (rate(poolwatch_pool_closed_total{reason!~"lifetime|pool_closed"}[2m]))
            ) >= 30
          )
          and
          (
            (
              60 * sum by (service_name, pool) (rate(poolwatch_pool_closed_total{reason!~"lifetime|pool_closed"}[2m])) <= 60 * sum by (service_name, pool) (rate(poolwatch_pool_opened_total[2m]))
              or
              60 * sum by (service_name, pool) (rate(poolwatch_pool_opened_total[2m]))
              or
              60 * sum by (service_name, pool) (rate(poolwatch_pool_closed_total{reason!~"lifetime|pool_closed"}[2m]))
            ) > 3 * sum by (service_name, pool) (poolwatch_pool_connections)
          )
          and
          (
            (
              60 * sum by (service_name, pool) (rate(poolwatch_pool_closed_total{reason!~"lifetime|pool_closed"}[2m])) <= 60 * sum by (service_name, pool) (rate(poolwatch_pool_opened_total[2m]))
              or
              60 * sum by (service_name, pool) (rate(poolwatch_pool_opened_total[2m]))
              or
              60 * sum by (service_name, pool) (rate(poolwatch_pool_closed_total{reason!~"lifetime|pool_closed"}[2m]))
            ) > 3 * sum by (service_name, pool) (poolwatch_pool_active_peak)
          )
        keep_firing_for: 5m30s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service_name }} / {{ $labels.pool }}: connections are being replaced far too often"
          description: About {{ $value | printf "%.0f" }} connections a minute are being replaced.
          cause: "{{ range $i, $f := printf \"max_over_time(poolwatch_finding{service_name=%q,pool=%q}[2m]) == 1\" $labels.service_name $labels.pool | query }}{{ if $i }}, {{ end }}{{ $f.Labels.cause }}{{ end }}"
          advice: "See why they close: raise the idle floor if as idle, lengthen deadlines if as cancelled."
          dashboard_url: http://127.0.0.1:9470/finding?service={{ $labels.service_name | urlquery }}&pool={{ $labels.pool | urlquery }}&at={{ query "time()" | first | value | printf "%.0f" }}
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#poolchurnhigh"
      - alert: PoolConnectionLeak
        expr: max by (service_name, pool) (poolwatch_finding{cause="leak"}) == 1
        keep_firing_for: 5m30s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service_name }} / {{ $labels.pool }}: connections are taken and never given back"
          description: The pool will fill, whatever the traffic. The dashboard names the call site.
          cause: "{{ range $i, $f := printf \"max_over_time(poolwatch_finding{service_name=%q,pool=%q}[2m]) == 1\" $labels.service_name $labels.pool | query }}{{ if $i }}, {{ end }}{{ $f.Labels.cause }}{{ end }}"
          advice: Fix the call site that holds the oldest connections; a restart buys time.
          dashboard_url: http://127.0.0.1:9470/finding?service={{ $labels.service_name | urlquery }}&pool={{ $labels.pool | urlquery }}&at={{ query "time()" | first | value | printf "%.0f" }}
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#poolconnectionleak"
      - alert: GateShedding
        expr: |-
          max by (service_name, pool) ((
            sum by (service_name, pool, gate) (irate(poolwatch_gate_callers_total{outcome=~"queue_full|timed_out"}[2m]))
            /
            sum by (service_name, pool, gate) (irate(poolwatch_gate_callers_total{pool!=""}[2m])) > 0.1
          ))
        for: 1m
        keep_firing_for: 5m30s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service_name }} / {{ $labels.pool }}: its gate keeps refusing callers"
          description: A gate refuses {{ $value | humanizePercentage }} of its callers.
          cause: "{{ range $i, $f := printf \"max_over_time(poolwatch_finding{service_name=%q,pool=%q}[2m]) == 1\" $labels.service_name $labels.pool | query }}{{ if $i }}, {{ end }}{{ $f.Labels.cause }}{{ end }}"
          advice: If the load is expected, see on the Advice page whether the database has room for more permits. If not, find who sends it.
          dashboard_url: http://127.0.0.1:9470/finding?service={{ $labels.service_name | urlquery }}&pool={{ $labels.pool | urlquery }}&at={{ query "time()" | first | value | printf "%.0f" }}
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#gateshedding"
      - alert: DatabaseConnectionsNearLimit
        expr: max by (database) (max_over_time(poolwatch_database_use_ratio[2m])) > 0.9
        keep_firing_for: 5m30s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.database }}: the database is running out of connections"
          description: "{{ $value | humanizePercentage }} of the sessions that its tightest limit allows are in use."
          advice: Add no instances; cut the pools' maxima to fit the budget, or put PgBouncer in front.
          dashboard_url: http://127.0.0.1:9470/database?name={{ $labels.database | urlquery }}
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#databaseconnectionsnearlimit"
      - alert: SaleQueueNearlyFull
        expr: |-
          sum by (service_name) (increase(poolwatch_sale_queue_full_total[2m])) > 0
          or
          (
            max by (service_name) (min_over_time(poolwatch_sale_queue_use_ratio[5m])) > 0.8
            and
            max by (service_name) (poolwatch_sale_queue_use_ratio offset 5m) > 0.8
          )
        keep_firing_for: 5m30s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service_name }}: the sale's queue is nearly full"
          description: The fullest queue has long been near its capacity, or is turning buyers away.
          advice: See whether consumers keep up; raise the capacity only if the longer delay is acceptable.
          dashboard_url: http://127.0.0.1:9470/sale?service={{ $labels.service_name | urlquery }}
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#salequeuenearlyfull"
      - alert: SaleQueueDelayHigh
        expr: |-
          max by (service_name) (max_over_time(poolwatch_sale_oldest_entry_seconds[2m])) > 30
          or
          sum by (service_name) (rate(poolwatch_sale_stage_seconds_sum{stage="queue"}[2m])) / sum by (service_name) (rate(poolwatch_sale_stage_seconds_count{stage="queue"}[2m])) > 30
          or
          max by (service_name) (max_over_time(poolwatch_sale_oldest_result_seconds[2m])) > 30
        keep_firing_for: 5m30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.service_name }}: buyers wait too long for their orders"
          description: Buyers wait {{ $value | humanizeDuration }} for their orders, or for their results to be published.
          advice: Check that consumers are running, and what the orders' pool and the database are waiting for.
          dashboard_url: http://127.0.0.1:9470/sale?service={{ $labels.service_name | urlquery }}
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#salequeuedelayhigh"
      - alert: SaleConsumerSlow
        expr: |-
          (
            60 * sum by (service_name) (rate(poolwatch_sale_orders_total[2m])) < 0.5 * max_over_time((60 * sum by (service_name) (rate(poolwatch_sale_orders_total[2m])))[6h:1m])
            or
            60 * sum by (service_name) (rate(poolwatch_sale_orders_total[2m])) == 0
          )
          and
          max by (service_name) (min_over_time(poolwatch_sale_queue_depth[2m])) > 0
          and
          max by (service_name) (poolwatch_sale_oldest_entry_seconds) > 1
        keep_firing_for: 5m30s
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service_name }}: the sale's queue drains slowly"
          description: There is a backlog, and only {{ $value | printf "%.0f" }} orders a minute.
          advice: Look for lost instances, lowered permits, or a lock in the database.
          dashboard_url: http://127.0.0.1:9470/sale?service={{ $labels.service_name | urlquery }}
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#saleconsumerslow"
      - alert: SaleErrorRateHigh
        expr: |-
          sum by (service_name) (rate(poolwatch_sale_order_failures_total[2m])) / (sum by (service_name) (rate(poolwatch_sale_order_failures_total[2m])) + sum by (service_name) (rate(poolwatch_sale_orders_total[2m]))) > 0.01
          or
          sum by (service_name) (rate(poolwatch_sale_answers_total{status="UNAVAILABLE"}[2m])) / (sum by (service_name) (rate(poolwatch_sale_answers_total{status="UNAVAILABLE"}[2m])) + sum by (service_name) (rate(poolwatch_sale_orders_total[2m]))) > 0.01
        keep_firing_for: 5m30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.service_name }}: orders are failing"
          description: "{{ $value | humanizePercentage }} of orders are failing."
          advice: Check that PostgreSQL, Redis and any broker are up and writable; the sale's log has the errors.
          dashboard_url: http://127.0.0.1:9470/sale?service={{ $labels.service_name | urlquery }}
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#saleerrorratehigh"
      - alert: SaleDeadLetters
        expr: max by (service_name) (poolwatch_sale_dead_letters) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.service_name }}: orders are waiting for a person"
          description: "Dead letters, each holding a unit of stock: {{ $value }}."
          advice: Run `poolwatch seckill dead-letters list`, then retry or refund each.
          dashboard_url: http://127.0.0.1:9470/sale?service={{ $labels.service_name | urlquery }}
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#saledeadletters"
      - alert: SaleBooksUnbalanced
        expr: max by (service_name) (max_over_time(poolwatch_sale_audit_disagreements[2m])) >= 2
        keep_firing_for: 5m30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.service_name }}: the sale's books do not balance"
          description: "{{ $value }} audits in a row have disagreed."
          advice: Run `poolwatch seckill audit` for the product, and then with --repair.
          dashboard_url: http://127.0.0.1:9470/sale?service={{ $labels.service_name | urlquery }}
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#salebooksunbalanced"
      - alert: SaleBuyersLost
        expr: max by (service_name) (poolwatch_sale_recently_lost_buyers) > 0
        keep_firing_for: 5m30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.service_name }}: queued buyers were lost with Redis's data"
          description: "Buyers who held a unit and lost it: {{ $value }}."
          advice: Tell buyers who read NONE to ask again, and find out why Redis lost data.
          dashboard_url: http://127.0.0.1:9470/sale?service={{ $labels.service_name | urlquery }}
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#salebuyerslost"
      - alert: PoolwatchTargetDown
        expr: max by (target) (poolwatch_target_up) == 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.target }}: the source has gone silent"
          description: The dashboard's Targets or Database page has the error.
          advice: It is not being watched. Check that it is running, and that the dashboard can reach it.
          dashboard_url: http://127.0.0.1:9470/targets
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#poolwatchtargetdown"
      - alert: PoolwatchWatchdog
        expr: vector(1)
        labels:
          severity: none
        annotations:
          summary: Alerting works
          description: Prometheus evaluates the rules, and reaches Alertmanager.
          advice: Route this to a service that pages when it stops arriving.
          dashboard_url: http://127.0.0.1:9470/alerts
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#poolwatchwatchdog"
      - alert: HikariPoolExhausted
        expr: |-
          count by (service_name, pool) (label_replace((
            (
              increase(hikaricp_connections_timeout_total[2m]) > 0
              or
              (
                hikaricp_connections_acquire_seconds_max > 1
                and
                hikaricp_connections >= hikaricp_connections_max
              )
              or
              (
                hikaricp_connections_pending > 1 * rate(hikaricp_connections_acquire_seconds_count[2m])
                and
                hikaricp_connections_active >= hikaricp_connections_max
              )
            )
            or
            (
              increase(hikaricp_connection_timeout_total[2m]) > 0
              or
              (
                max without (quantile) (hikaricp_connection_acquired_nanos{quantile="0.99"}) / 1e9 > 0.1
                and
                hikaricp_connections >= hikaricp_max_connections
              )
              or
              (
                hikaricp_pending_threads > 1 * rate(hikaricp_connection_acquired_nanos_count[2m])
                and
                hikaricp_active_connections >= hikaricp_max_connections
              )
            )
          ), "service_name", "$1", "job", "(.*)"))
        keep_firing_for: 5m30s
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.service_name }} / {{ $labels.pool }}: the HikariCP pool is full and callers are waiting"
          description: Callers timed out, or waited for long with every connection in use.
          advice: "Find the cause before growing the pool: a bigger one makes most causes worse."
          dashboard_url: http://127.0.0.1:9470/pool?service={{ $labels.service_name | urlquery }}&pool={{ $labels.pool | urlquery }}
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#hikaripoolexhausted"
      - alert: PoolwatchAbsent
        expr: "absent(time() - poolwatch_dashboard_evaluated_timestamp_seconds < 120)"
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: The poolwatch dashboard is not running, or is not scraped
          description: Prometheus has seen no evaluation by the dashboard for two minutes.
          advice: Start it, or disable this alert if you run none. Without it there are no causes, and no leak, database or target alerts.
          dashboard_url: http://127.0.0.1:9470/alerts
          runbook_url: "http://127.0.0.1:9470/runbooks/alerts#poolwatchabsent"
