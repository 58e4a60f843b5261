# goreleaser release --snapshot --clean builds everything into dist/ and publishes nothing.
version: 2
project_name: toolpost

before:
  hooks:
    - go run ./packaging/manuals build {{ .Version }}
    - gzip -9nkr build/man

builds:
  - main: ./cmd/toolpost
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/toolpost/toolpost/internal/version.Number={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    wrap_in_directory: true
    files:
      - README.md
      - CHANGELOG.md
      - LICENSE
      - docs/*.md
      - docs/dashboard.png
      - { src: build/completions/*, dst: completions, strip_parent: true }
      - { src: build/man/*.1, dst: man, strip_parent: true }
      - { src: packaging/toolpost.service, dst: ., strip_parent: true }

nfpms:
  - formats: [deb]
    description: |-
      MCP servers for every agent, script and program
      Declare a server once and sign in once. Every coding agent, shell script and
      Go program on the machine then uses it, under one policy and one audit trail.
    maintainer: The toolpost authors
    license: MIT
    section: devel
    recommends: [ca-certificates]
    contents:
      - { src: build/completions/toolpost.bash, dst: /usr/share/bash-completion/completions/toolpost }
      - { src: build/completions/_toolpost, dst: /usr/share/zsh/vendor-completions/_toolpost }
      - { src: build/completions/toolpost.fish, dst: /usr/share/fish/vendor_completions.d/toolpost.fish }
      - { src: build/man/*.1.gz, dst: /usr/share/man/man1/ }
      - { src: packaging/toolpost.service, dst: /usr/lib/systemd/user/toolpost.service }
      - { src: README.md, dst: /usr/share/doc/toolpost/README.md }
      - { src: LICENSE, dst: /usr/share/doc/toolpost/copyright }
      - { src: docs/*.md, dst: /usr/share/doc/toolpost/docs/ }
      - { src: docs/dashboard.png, dst: /usr/share/doc/toolpost/docs/dashboard.png }

snapshot:
  version_template: "{{ .Version }}-dev.{{ .ShortCommit }}"

changelog:
  disable: true
