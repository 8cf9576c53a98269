version: "2"

run:
  allow-parallel-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - copyloopvar
    - depguard
    - errname
    - errorlint
    - exhaustive
    - forbidigo
    - gocritic
    - gocyclo
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    depguard:
      rules:
        library:
          files: ["**/internal/**", "!$test"]
          deny:
            - { pkg: github.com/diewith/diewith$, desc: imports run downwards }
        ebpf:
          files: ["!**/bpf/**"]
          deny:
            - { pkg: github.com/cilium/ebpf, desc: only package bpf may link it }
        static:
          files: ["!$test", "!**/test/**", "!**/examples/**", "!**/internal/sys/inspect/**"]
          deny:
            - { pkg: net$, desc: it makes a plain go install use cgo }
            - { pkg: os/user, desc: it makes a plain go install use cgo }
            - { pkg: github.com/prometheus/procfs, desc: it imports net }
        # Imports run down the table in docs/architecture.md.
        mcp:
          files: ["**/internal/mcp/**", "!$test"]
          deny:
            - { pkg: github.com/diewith/diewith/internal/role, desc: imports run downwards }
        survey:
          files: ["**/internal/survey/**", "!$test"]
          deny:
            - { pkg: github.com/diewith/diewith/internal/role, desc: imports run downwards }
            - { pkg: github.com/diewith/diewith/internal/mcp/, desc: imports run downwards }
        run:
          files: ["**/internal/run/**", "!$test"]
          deny:
            - { pkg: github.com/diewith/diewith/internal/role, desc: imports run downwards }
            - { pkg: github.com/diewith/diewith/internal/mcp/, desc: imports run downwards }
            - { pkg: github.com/diewith/diewith/internal/survey/, desc: imports run downwards }
        end:
          files: ["**/internal/end/**", "!$test"]
          deny:
            - { pkg: github.com/diewith/diewith/internal/role, desc: imports run downwards }
            - { pkg: github.com/diewith/diewith/internal/mcp/, desc: imports run downwards }
            - { pkg: github.com/diewith/diewith/internal/survey/, desc: imports run downwards }
            - { pkg: github.com/diewith/diewith/internal/run/, desc: imports run downwards }
        format:
          files: ["**/internal/format/**", "!$test"]
          deny:
            - { pkg: github.com/diewith/diewith/internal/role, desc: imports run downwards }
            - { pkg: github.com/diewith/diewith/internal/mcp/, desc: imports run downwards }
            - { pkg: github.com/diewith/diewith/internal/survey/, desc: imports run downwards }
            - { pkg: github.com/diewith/diewith/internal/run/, desc: imports run downwards }
            - { pkg: github.com/diewith/diewith/internal/end/, desc: imports run downwards }
        sys:
          files: ["**/internal/sys/**", "!$test"]
          deny:
            - { pkg: github.com/diewith/diewith/internal/role, desc: imports run downwards }
            - { pkg: github.com/diewith/diewith/internal/mcp/, desc: imports run downwards }
            - { pkg: github.com/diewith/diewith/internal/survey/, desc: imports run downwards }
            - { pkg: github.com/diewith/diewith/internal/run/, desc: imports run downwards }
            - { pkg: github.com/diewith/diewith/internal/end/, desc: imports run downwards }
            - { pkg: github.com/diewith/diewith/internal/format/, desc: imports run downwards }
        mechanisms:
          files: ["**/pidfd/*", "**/pdeath/*", "**/subreaper/*", "**/fallback/*", "**/bpf/*", "!$test"]
          list-mode: lax
          allow:
            - github.com/diewith/diewith/internal/sys/proc
            - github.com/diewith/diewith/internal/sys/kernel
            - github.com/diewith/diewith/internal/format/trace
          deny:
            - { pkg: github.com/diewith/diewith/internal/, desc: each must be usable alone }
    errcheck:
      # A failed close of something that was only read loses nothing.
      exclude-functions:
        - (*os.File).Close
        - (io.Closer).Close
        - golang.org/x/sys/unix.Close
        - (*github.com/diewith/diewith/pidfd.Handle).Close
        - os.RemoveAll
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    exhaustive:
      default-signifies-exhaustive: true
      ignore-enum-types: syscall\.(Signal|Errno)
    forbidigo:
      forbid:
        - { pattern: '^(unix|syscall)\.(Kill|Tgkill|Wait4)$|^subreaper\.Reap$', msg: "signal and reap through package tree, which checks identity" }
    gocyclo:
      min-complexity: 20
    nolintlint:
      require-explanation: true
      require-specific: true
      allow-unused: true
  exclusions:
    rules:
      # Below package tree, these calls are signal 0, a signal to oneself, or the mechanism itself.
      - { linters: [forbidigo], path: '_test\.go$|(^|/)(test|fallback|subreaper|internal/(end/tree|sys/(proc|signals|terminal)))/' }

formatters:
  enable:
    - gofmt
