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

    # Imports point inward, to internal/model. Tests may import what they need.
    depguard:
      rules:
        model:
          files: ["**/internal/model/*.go", "!$test"]
          deny:
            - pkg: github.com/poolwatch/poolwatch
              desc: the vocabulary imports nothing of ours
        watcher:
          list-mode: lax
          files: ["${base-path}/poolwatch/**", "!$test"]
          allow:
            - github.com/poolwatch/poolwatch/poolwatch
            - github.com/poolwatch/poolwatch/internal/model
            - github.com/poolwatch/poolwatch/internal/frame/metrics
          deny:
            - pkg: github.com/poolwatch/poolwatch
              desc: a service that adds a probe must not compile in the dashboard
        no-drivers:
          files: ["${base-path}/poolwatch/*.go", "**/internal/frame/metrics/*.go", "!$test"]
          deny:
            - {pkg: github.com/jackc, desc: a driver belongs in its own probe}
            - {pkg: github.com/redis, desc: a driver belongs in its own probe}
            - {pkg: github.com/go-sql-driver, desc: a driver belongs in its own probe}
        pure:
          files: ["**/internal/judge/diagnose/*.go", "**/internal/judge/advise/*.go", "**/internal/judge/verdict/*.go", "**/internal/judge/budget/*.go", "!$test"]
          deny:
            - {pkg: os, desc: diagnosis and advice do no I/O}
            - {pkg: net, desc: diagnosis and advice do no I/O}
            - {pkg: log, desc: diagnosis and advice do no I/O}
            - {pkg: database/sql, desc: diagnosis and advice do no I/O}
            - {pkg: context, desc: diagnosis and advice start nothing and wait for nothing}
        pages:
          files: ["${base-path}/ui/**", "!$test"]
          deny:
            - {pkg: github.com/poolwatch/poolwatch/internal/history, desc: ui declares the interface that it needs}
            - {pkg: github.com/poolwatch/poolwatch/internal/collect/fleet, desc: ui declares the interface that it needs}
            - {pkg: github.com/poolwatch/poolwatch/internal/collect/source, desc: ui declares the interface that it needs}
            - {pkg: github.com/poolwatch/poolwatch/internal/lab/rehearse, desc: ui declares the interface that it needs}
        wiring:
          files: ["$all", "!$test", "!**/cmd/**", "!**/internal/app/**", "!**/internal/lab/rehearse/**", "!**/internal/lab/demo/**"]
          deny:
            - pkg: github.com/poolwatch/poolwatch/internal/app
              desc: app knows every part, and no part knows app

  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # A test's clean-up and load may fail without changing what it proves.
      - path: _test\.go
        linters: [errcheck]
        source: '^\s*(defer|go) '

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/poolwatch/poolwatch]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
