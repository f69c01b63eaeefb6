version: "2"
run:
  build-tags: [scale, peers]
linters:
  default: standard
  enable:
    - errorlint
    - gocritic
    - gocyclo
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    gocyclo:
      min-complexity: 25
    nolintlint:
      require-explanation: true
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/plainrow/plainrow]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
