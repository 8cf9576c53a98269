# The binaries, the archives, the .deb and the .rpm. scripts/dist sets the variables,
# stages the files under .cache/dist, and puts its own list after each "targets:".
version: 2
project_name: diewith
dist: .cache/dist/goreleaser

# Every build is a snapshot, so that none can publish. The release workflow uploads what it has tested.
snapshot:
  version_template: "{{ .Env.PACKAGE_VERSION }}"

builds:
  - id: diewith
    targets: [ALL_TARGETS]
    main: ./cmd/diewith
    flags: &flags [-trimpath]
    ldflags: &ldflags ["-s -w -X main.release={{ .Env.VERSION }}"]
    mod_timestamp: "{{ .Env.SOURCE_DATE_EPOCH }}"
  - id: diewith-slim
    targets: [LINUX_TARGETS]
    skip: '{{ not (contains .Env.TARGETS "linux/") }}'
    tags: [nobpf]
    main: ./cmd/diewith
    flags: *flags
    ldflags: *ldflags
    mod_timestamp: "{{ .Env.SOURCE_DATE_EPOCH }}"

archives:
  - id: diewith
    ids: [diewith]
    name_template: 'diewith_{{ trimprefix .Env.VERSION "v" }}_{{ .Os }}_{{ .Arch }}'
    wrap_in_directory: true
    builds_info: &executable { mode: 0755, owner: root, group: root }
    files: &files
      - src: .cache/dist/*LICENSE*
        strip_parent: true
        info: &plain { mode: 0644, owner: root, group: root, mtime: "{{ .Env.SOURCE_DATE }}" }
      - { src: packaging/diewith.1, strip_parent: true, info: *plain }
      - { src: packaging/completions/*, dst: completions, info: *plain }
  - id: diewith-slim
    ids: [diewith-slim]
    name_template: 'diewith-slim_{{ trimprefix .Env.VERSION "v" }}_{{ .Os }}_{{ .Arch }}'
    wrap_in_directory: true
    builds_info: *executable
    files: *files

nfpms:
  - ids: [diewith]
    file_name_template: 'diewith_{{ trimprefix .Env.VERSION "v" }}_{{ .Os }}_{{ .Arch }}'
    formats: [deb, rpm]
    release: "1"
    mtime: "{{ .Env.SOURCE_DATE }}"
    section: utils
    priority: optional
    maintainer: The diewith authors
    license: MIT AND BSD-3-Clause AND Apache-2.0
    description: |-
      End a command's whole process tree when its launcher dies
      diewith runs a command and watches whatever launched it. When that dies, even
      by SIGKILL, every descendant gets SIGTERM, a grace period and then SIGKILL.
      Before you remove it, run "diewith setup --undo" and "diewith mcp unwrap".
    scripts:
      preremove: packaging/preremove
    rpm:
      # The default is the name of the machine, which would differ between builds.
      buildhost: localhost
    contents:
      - { src: .cache/dist/diewith.1.gz, dst: /usr/share/man/man1/diewith.1.gz }
      - { src: .cache/dist/completions/diewith.bash, dst: /usr/share/bash-completion/completions/diewith }
      - { src: .cache/dist/completions/diewith.fish, dst: /usr/share/fish/vendor_completions.d/diewith.fish }
      - { src: .cache/dist/completions/diewith.zsh, dst: /usr/share/zsh/vendor-completions/_diewith, packager: deb }
      - { src: .cache/dist/completions/diewith.zsh, dst: /usr/share/zsh/site-functions/_diewith, packager: rpm }
      - { src: .cache/dist/LICENSE, dst: /usr/share/doc/diewith/copyright, packager: deb }
      - { src: .cache/dist/THIRD_PARTY_LICENSES, dst: /usr/share/doc/diewith/THIRD_PARTY_LICENSES, packager: deb }
      - { dst: /usr/share/licenses/diewith, type: dir, packager: rpm }
      - { src: .cache/dist/LICENSE, dst: /usr/share/licenses/diewith/LICENSE, type: license, packager: rpm }
      - { src: .cache/dist/THIRD_PARTY_LICENSES, dst: /usr/share/licenses/diewith/THIRD_PARTY_LICENSES, type: license, packager: rpm }

# ./assemble sums these together with the other packages.
checksum:
  disable: true
