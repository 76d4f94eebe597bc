version: "2"
run:
  build-tags: [clp]
linters:
  default: standard
  enable: [errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam, usetesting]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
  exclusions:
    generated: strict
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
