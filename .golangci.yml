version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - wastedassign
  settings:
    # Imports point only down the layers of docs/internals/architecture.md. Tests may reach up, to build what they test against.
    depguard:
      rules:
        door:
          files: ["**/internal/door/**", "!$test"]
          deny:
            - {pkg: "github.com/baton/baton/internal/cli", desc: "above this layer"}
        role:
          files: ["**/internal/role/**", "!$test"]
          deny:
            - {pkg: "github.com/baton/baton/internal/cli", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/door/", desc: "above this layer"}
        api:
          files: ["${base-path}/*.go", "${base-path}/guest/**", "!$test"]
          deny:
            - {pkg: "github.com/baton/baton/internal/cli", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/door/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/role/", desc: "above this layer"}
        session:
          files: ["**/internal/session/**", "!$test"]
          deny:
            - {pkg: "github.com/baton/baton/internal/cli", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/door/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/role/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton$", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/guest", desc: "above this layer"}
        log:
          files: ["**/internal/log/**", "!$test"]
          deny:
            - {pkg: "github.com/baton/baton/internal/cli", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/door/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/role/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton$", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/guest", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/session", desc: "above this layer"}
        run:
          files: ["**/internal/run/**", "!$test"]
          deny:
            - {pkg: "github.com/baton/baton/internal/cli", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/door/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/role/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton$", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/guest", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/session", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/log/", desc: "above this layer"}
        link:
          files: ["**/internal/link/**", "!$test"]
          deny:
            - {pkg: "github.com/baton/baton/internal/cli", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/door/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/role/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton$", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/guest", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/session", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/log/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/run/", desc: "above this layer"}
        disk:
          files: ["**/internal/disk/**", "!$test"]
          deny:
            - {pkg: "github.com/baton/baton/internal/cli", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/door/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/role/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton$", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/guest", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/session", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/log/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/run/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/link/", desc: "above this layer"}
        rules:
          files: ["**/internal/rules/**", "!$test"]
          deny:
            - {pkg: "github.com/baton/baton/internal/cli", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/door/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/role/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton$", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/guest", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/session", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/log/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/run/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/link/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/disk/", desc: "above this layer"}
            - {pkg: "os$", desc: "rules do no I/O, and get time and chance as arguments"}
            - {pkg: "net$", desc: "rules do no I/O, and get time and chance as arguments"}
            - {pkg: "log/slog", desc: "rules do no I/O, and get time and chance as arguments"}
            - {pkg: "math/rand", desc: "rules do no I/O, and get time and chance as arguments"}
        base:
          files: ["**/internal/base/**", "!$test"]
          deny:
            - {pkg: "github.com/baton/baton/internal/cli", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/door/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/role/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton$", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/guest", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/session", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/log/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/run/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/link/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/disk/", desc: "above this layer"}
            - {pkg: "github.com/baton/baton/internal/rules/", desc: "above this layer"}
    misspell:
      locale: ""
      ignore-rules: [mosquitto]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      - std-error-handling

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
