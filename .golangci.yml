version: "2"

run:
  build-tags: [clp]

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  exclusions:
    presets: [std-error-handling]
  settings:
    depguard:
      # The import order of the packages, from the bottom up. Tests are exempt.
      # A rule that denies the whole module lists all that its files may import from it.
      rules:
        internal:
          list-mode: lax
          files: ["${base-path}/internal/**", "!$test"]
          allow:
            - github.com/reins/reins/internal/
          deny:
            - {pkg: github.com/reins/reins/, desc: plumbing and linear algebra come first}
        conic:
          list-mode: lax
          files: ["${base-path}/backends/conic/*.go", "!$test"]
          allow:
            - github.com/reins/reins/internal/
          deny:
            - {pkg: github.com/reins/reins/, desc: the canonical form comes before backends}
        contract:
          list-mode: lax
          files: ["${base-path}/backends/*.go", "!$test"]
          allow:
            - github.com/reins/reins/backends/conic
            - github.com/reins/reins/backends/internal/memory
            - github.com/reins/reins/backends/internal/reform
            - github.com/reins/reins/internal/
          deny:
            - {pkg: github.com/reins/reins/, desc: the contract names no backend}
        backends:
          list-mode: lax
          files: ["${base-path}/backends/*/**", "!$test"]
          allow:
            - github.com/reins/reins/backends
            - github.com/reins/reins/internal/
          deny:
            - {pkg: github.com/reins/reins/, desc: backends come before plugins and models}
        plugins:
          list-mode: lax
          files: ["${base-path}/plugins/**", "!$test"]
          allow:
            - github.com/reins/reins/backends
            - github.com/reins/reins/internal/
            - github.com/reins/reins/plugins
          deny:
            - {pkg: github.com/reins/reins/, desc: plugins come before models}
        modeling:
          list-mode: lax
          files: ["${base-path}/modeling/**", "!$test"]
          allow:
            - github.com/reins/reins/backends$
            - github.com/reins/reins/backends/builtin
            - github.com/reins/reins/backends/conic
            - github.com/reins/reins/internal/
            - github.com/reins/reins/modeling
          deny:
            - {pkg: github.com/reins/reins/, desc: modeling names no backend and comes before ren}
        ren:
          list-mode: lax
          files: ["${base-path}/ren/**", "!$test"]
          allow:
            - github.com/reins/reins/backends$
            - github.com/reins/reins/backends/builtin
            - github.com/reins/reins/backends/conic
            - github.com/reins/reins/internal/
            - github.com/reins/reins/modeling
            - github.com/reins/reins/ren
          deny:
            - {pkg: github.com/reins/reins/, desc: ren names no backend and no command}
        ren-model:
          list-mode: lax
          files: ["${base-path}/ren/*.go", "!$test"]
          allow:
            - github.com/reins/reins/ren/internal/
          deny:
            - {pkg: github.com/reins/reins/ren/, desc: the model comes before its uses}
        ren-data:
          list-mode: lax
          files: ["${base-path}/ren/plant/**", "${base-path}/ren/dataset/**", "${base-path}/ren/network/**", "!$test"]
          deny:
            - {pkg: github.com/reins/reins/ren/qc, desc: data comes first}
            - {pkg: github.com/reins/reins/ren/verify, desc: data comes first}
            - {pkg: github.com/reins/reins/ren/param, desc: data comes first}
            - {pkg: github.com/reins/reins/ren/train, desc: data comes first}
            - {pkg: github.com/reins/reins/ren/mpc, desc: data comes first}
        ren-verification:
          list-mode: lax
          files: ["${base-path}/ren/internal/ball/**", "${base-path}/ren/internal/lmi/**", "${base-path}/ren/qc/**", "${base-path}/ren/verify/**", "!$test"]
          deny:
            - {pkg: github.com/reins/reins/ren/param, desc: verification comes first}
            - {pkg: github.com/reins/reins/ren/train, desc: verification comes first}
        ren-proofs:
          list-mode: lax
          files: ["${base-path}/ren/internal/**", "${base-path}/ren/qc/**", "${base-path}/ren/verify/*/**", "!$test"]
          deny:
            - {pkg: github.com/reins/reins/ren/mpc, desc: "only ren/verify itself reads a control task"}
        ren-training:
          list-mode: lax
          files: ["${base-path}/ren/param/**", "${base-path}/ren/train/**", "!$test"]
          deny:
            - {pkg: github.com/reins/reins/ren/mpc, desc: training comes before control}
        report:
          list-mode: lax
          files: ["${base-path}/cmd/internal/report/**", "${base-path}/cmd/internal/experiment/**", "!$test"]
          deny:
            - {pkg: github.com/reins/reins/cmd/internal/cli, desc: the commands come last}
        viper:
          list-mode: lax
          files: ["**/*.go", "!${base-path}/plugins/config/*.go", "!$test"]
          deny:
            - {pkg: github.com/spf13/viper, desc: only plugins/config reads configuration}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
