version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gosec
    - intrange
    - misspell
    - nilerr
    - noctx
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    depguard:
      rules:
        product:
          files: ["!$test", "!**/internal/test*/*"]
          deny:
            - pkg: github.com/kubeseam/kubeseam/internal/test
              desc: it is for tests
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      enable-default-rules: true
      rules:
        - name: dot-imports
          arguments:
            - allowedPackages: [github.com/kubeseam/kubeseam/internal/testcluster, maragu.dev/gomponents/html]
    staticcheck:
      dot-import-whitelist: [github.com/kubeseam/kubeseam/internal/testcluster, maragu.dev/gomponents/html]
    gosec:
      excludes:
        - G304 # Opening the files that the user names is the job.
  exclusions:
    rules:
      # Tests start the programs under test, and need random numbers that repeat.
      - path: _test\.go
        linters: [gosec]
        text: "G(204|404|702|703|704)"
formatters:
  enable: [gofmt, golines]
  settings:
    golines:
      max-len: 130
      tab-len: 4
      reformat-tags: false
      chain-split-dots: true
