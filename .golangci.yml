version: "2"
run:
  build-tags: [scale, peers]
linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - gocyclo
    - lll
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    # Imports go one way. Each folder may use only the parts of the project that are listed for it.
    depguard:
      rules:
        change:
          files: ["**/change/*.go", "!$test"]
          list-mode: lax
          deny: &project
            - {pkg: github.com/plainrow/plainrow, desc: see docs/architecture.md}
        base:
          files: ["**/internal/base/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/plainrow/plainrow/internal/base
        external:
          files: ["**/internal/external/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/plainrow/plainrow/change
            - github.com/plainrow/plainrow/internal/base
            - github.com/plainrow/plainrow/internal/external
        observe:
          files: ["**/internal/observe/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/plainrow/plainrow/change
            - github.com/plainrow/plainrow/internal/base
            - github.com/plainrow/plainrow/internal/observe
        source:
          files: ["**/internal/source/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/plainrow/plainrow/change
            - github.com/plainrow/plainrow/internal/base
            - github.com/plainrow/plainrow/internal/external
            - github.com/plainrow/plainrow/internal/observe
            - github.com/plainrow/plainrow/internal/source
        format:
          files: ["**/internal/format/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/plainrow/plainrow/change
            - github.com/plainrow/plainrow/internal/base
            - github.com/plainrow/plainrow/internal/external/kafkaconnect
            - github.com/plainrow/plainrow/internal/format
        transform:
          files: ["**/internal/transform/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/plainrow/plainrow/change
            - github.com/plainrow/plainrow/internal/base
            - github.com/plainrow/plainrow/internal/external/kafkaconnect
            - github.com/plainrow/plainrow/internal/format
            - github.com/plainrow/plainrow/internal/transform
        sink:
          files: ["**/internal/sink/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/plainrow/plainrow/change
            - github.com/plainrow/plainrow/internal/base
            - github.com/plainrow/plainrow/internal/external
            - github.com/plainrow/plainrow/internal/observe
            - github.com/plainrow/plainrow/internal/format
            - github.com/plainrow/plainrow/internal/transform/decisions
            - github.com/plainrow/plainrow/internal/pipeline/state
            - github.com/plainrow/plainrow/internal/pipeline/settings
            - github.com/plainrow/plainrow/internal/sink
        pipeline:
          files: ["**/internal/pipeline/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/plainrow/plainrow/change
            - github.com/plainrow/plainrow/internal/base
            - github.com/plainrow/plainrow/internal/observe
            - github.com/plainrow/plainrow/internal/source$
            - github.com/plainrow/plainrow/internal/transform
            - github.com/plainrow/plainrow/internal/sink$
            - github.com/plainrow/plainrow/internal/pipeline
        inspect:
          files: ["**/internal/inspect/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/plainrow/plainrow/change
            - github.com/plainrow/plainrow/internal/base
            - github.com/plainrow/plainrow/internal/external
            - github.com/plainrow/plainrow/internal/observe
            - github.com/plainrow/plainrow/internal/source
            - github.com/plainrow/plainrow/internal/transform
            - github.com/plainrow/plainrow/internal/format
            - github.com/plainrow/plainrow/internal/sink$
            - github.com/plainrow/plainrow/internal/sink/files
            - github.com/plainrow/plainrow/internal/pipeline
            - github.com/plainrow/plainrow/internal/inspect
        engine:
          files: ["**/internal/engine/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/plainrow/plainrow/change
            - github.com/plainrow/plainrow/internal/base
            - github.com/plainrow/plainrow/internal/external
            - github.com/plainrow/plainrow/internal/observe
            - github.com/plainrow/plainrow/internal/source
            - github.com/plainrow/plainrow/internal/transform
            - github.com/plainrow/plainrow/internal/format
            - github.com/plainrow/plainrow/internal/sink
            - github.com/plainrow/plainrow/internal/pipeline
            - github.com/plainrow/plainrow/internal/inspect
            - github.com/plainrow/plainrow/internal/engine
        importer:
          files: ["**/internal/importer/**", "!$test"]
          list-mode: lax
          deny: *project
          allow:
            - github.com/plainrow/plainrow/internal/base
            - github.com/plainrow/plainrow/internal/transform
            - github.com/plainrow/plainrow/internal/source/mysql/gtid
            - github.com/plainrow/plainrow/internal/importer
        product:
          files: ["**/internal/cli/**", "**/cmd/**", "**/examples/**", "${base-path}/*.go", "!$test"]
          deny:
            - {pkg: github.com/plainrow/plainrow/internal/testenv, desc: only tests and the benchmark start servers}
    gocyclo:
      min-complexity: 25
    lll:
      tab-width: 4
    nolintlint:
      require-explanation: true
  exclusions:
    rules:
      # Tests quote records and SQL whole.
      - {path: _test\.go, linters: [lll]}
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/plainrow/plainrow]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
