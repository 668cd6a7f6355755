version: "2"

run:
  build-tags: [long]
  allow-parallel-runners: true

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocritic
    - intrange
    - makezero
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - wastedassign

  settings:
    gocritic:
      enabled-checks: [initClause]
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-keys-type
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: exported
          arguments: [disable-stuttering-check, disable-checks-on-methods]
        - name: increment-decrement
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: time-naming
        - name: unreachable-code
        - name: var-declaration

    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^frame\.Driver[A-Z]', msg: "ask driver.Of for the habit; only a probe names its own driver"}
        - {pattern: '^time\.(Now|Since|Until|After|Sleep|Tick|New.*)$', msg: judge takes its time from the snapshot}

    # The layers of docs/architecture.md, lowest first. Tests may import what they need.
    depguard:
      rules:
        frame:
          list-mode: lax
          files: ["${base-path}/internal/frame/**", "!$test"]
          allow:
            - github.com/poolwatch/poolwatch/internal/frame
          deny:
            - {pkg: github.com/poolwatch/poolwatch, desc: "a service compiles this in"}
        probes:
          list-mode: lax
          files: ["${base-path}/poolwatch/**", "!$test"]
          allow:
            - github.com/poolwatch/poolwatch/poolwatch
            - github.com/poolwatch/poolwatch/internal/frame
          deny:
            - {pkg: github.com/poolwatch/poolwatch, desc: "a service that adds a probe must not compile in the dashboard"}
        no-drivers:
          files: ["${base-path}/poolwatch/*.go", "${base-path}/internal/frame/**", "!$test"]
          deny:
            - {pkg: github.com/jackc, desc: a driver belongs in its own probe}
            - {pkg: github.com/redis, desc: a driver belongs in its own probe}
            - {pkg: github.com/go-sql-driver, desc: a driver belongs in its own probe}
        plumbing:
          list-mode: lax
          files: ["${base-path}/internal/address/**", "${base-path}/internal/pause/**", "${base-path}/internal/statefile/**", "${base-path}/internal/textfile/**", "${base-path}/internal/words/**", "!$test"]
          allow:
            - github.com/poolwatch/poolwatch/internal/frame
          deny:
            - {pkg: github.com/poolwatch/poolwatch, desc: "every layer uses this"}
        sale:
          list-mode: lax
          files: ["${base-path}/seckill/**", "!$test"]
          allow:
            - github.com/poolwatch/poolwatch/seckill
            - github.com/poolwatch/poolwatch/poolwatch
            - github.com/poolwatch/poolwatch/internal/frame
            - github.com/poolwatch/poolwatch/internal/words
            - github.com/poolwatch/poolwatch/internal/address
            - github.com/poolwatch/poolwatch/internal/pause
          deny:
            - {pkg: github.com/poolwatch/poolwatch, desc: "the sale is a watched service, and no part of the dashboard"}
        broker-clients:
          files: ["${base-path}/seckill/**", "!${base-path}/seckill/broker/kafka/**", "!${base-path}/seckill/broker/rabbitmq/**", "!$test"]
          deny:
            - {pkg: github.com/twmb, desc: a sale without a broker links no client}
            - {pkg: github.com/rabbitmq, desc: a sale without a broker links no client}
            - {pkg: github.com/poolwatch/poolwatch/seckill/broker/, desc: a sale without a broker links no client}
        report:
          list-mode: lax
          files: ["${base-path}/internal/report/**", "${base-path}/internal/driver/**", "!**/reporttest/**", "!$test"]
          allow:
            - github.com/poolwatch/poolwatch/internal/frame
            - github.com/poolwatch/poolwatch/internal/words
            - github.com/poolwatch/poolwatch/internal/address
            - github.com/poolwatch/poolwatch/internal/report
          deny:
            - {pkg: github.com/poolwatch/poolwatch, desc: "report and driver are below all that reads them"}
        collect:
          list-mode: lax
          files: ["${base-path}/internal/collect/**", "!$test"]
          allow:
            - github.com/poolwatch/poolwatch/internal/frame
            - github.com/poolwatch/poolwatch/internal/words
            - github.com/poolwatch/poolwatch/internal/address
            - github.com/poolwatch/poolwatch/internal/report
            - github.com/poolwatch/poolwatch/internal/driver
            - github.com/poolwatch/poolwatch/internal/collect
            - github.com/poolwatch/poolwatch/internal/textfile
            - github.com/poolwatch/poolwatch/internal/pause
          deny:
            - {pkg: github.com/poolwatch/poolwatch, desc: "collecting concludes nothing"}
        judge:
          list-mode: lax
          files: ["${base-path}/internal/judge/**", "!$test"]
          allow:
            - github.com/poolwatch/poolwatch/internal/frame
            - github.com/poolwatch/poolwatch/internal/words
            - github.com/poolwatch/poolwatch/internal/address
            - github.com/poolwatch/poolwatch/internal/report
            - github.com/poolwatch/poolwatch/internal/driver
            - github.com/poolwatch/poolwatch/internal/judge
          deny:
            - {pkg: github.com/poolwatch/poolwatch, desc: "judge is given a snapshot, and fetches nothing"}
        pure:
          files: ["${base-path}/internal/judge/**", "${base-path}/internal/driver/**", "!$test"]
          deny:
            - {pkg: os, desc: judging does no I/O}
            - {pkg: net/http, desc: judging does no I/O}
            - {pkg: log, desc: judging does no I/O}
            - {pkg: database/sql, desc: judging does no I/O}
            - {pkg: context, desc: judging starts nothing and waits for nothing}
        history:
          list-mode: lax
          files: ["${base-path}/internal/history/**", "!$test"]
          allow:
            - github.com/poolwatch/poolwatch/internal/frame
            - github.com/poolwatch/poolwatch/internal/words
            - github.com/poolwatch/poolwatch/internal/address
            - github.com/poolwatch/poolwatch/internal/report
            - github.com/poolwatch/poolwatch/internal/textfile
            - github.com/poolwatch/poolwatch/internal/pause
          deny:
            - {pkg: github.com/poolwatch/poolwatch, desc: "history keeps reports, and makes none"}
        tell:
          list-mode: lax
          files: ["${base-path}/ui/**", "${base-path}/alerts/**", "${base-path}/grafana/**", "!$test"]
          allow:
            - github.com/poolwatch/poolwatch/internal/frame
            - github.com/poolwatch/poolwatch/internal/words
            - github.com/poolwatch/poolwatch/internal/address
            - github.com/poolwatch/poolwatch/internal/report
            - github.com/poolwatch/poolwatch/internal/driver
            - github.com/poolwatch/poolwatch/internal/judge
            - github.com/poolwatch/poolwatch/internal/pause
            - github.com/poolwatch/poolwatch/ui
            - github.com/poolwatch/poolwatch/grafana
            - github.com/poolwatch/poolwatch/docs
          deny:
            - {pkg: github.com/poolwatch/poolwatch, desc: "pages and alerts read reports, and declare the interfaces that they need"}
        server:
          files: ["${base-path}/internal/server/**", "!$test"]
          deny:
            - {pkg: github.com/poolwatch/poolwatch/internal/lab, desc: "the lab starts dashboards, and no dashboard starts the lab"}
            - {pkg: github.com/poolwatch/poolwatch/seckill, desc: the dashboard sees the sale only through its feed}

  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # A test's clean-up and load may fail without changing what it proves.
      - path: _test\.go
        linters: [errcheck]
        source: '^\s*(defer|go) '
      - {linters: [forbidigo], text: driver.Of, path: '^(poolwatch|internal/driver)/|test(/|\.go$)'}
      - {linters: [forbidigo], text: snapshot, path-except: '^internal/(judge|driver)/'}
      - {linters: [forbidigo], path: _test\.go}

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/poolwatch/poolwatch]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
