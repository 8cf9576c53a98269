# The .deb and the .rpm. scripts/dist runs nfpm in an archive's staged directory.
name: diewith
arch: ${PACKAGE_ARCH}
platform: linux
version: ${PACKAGE_VERSION}
version_schema: none
release: "1"
section: utils
priority: optional
maintainer: The diewith authors
license: MIT AND BSD-3-Clause AND Apache-2.0
description: |-
  End a command's whole process tree when its launcher dies
  diewith runs a command and watches whatever launched it. When that dies, even
  by SIGKILL, every descendant gets SIGTERM, a grace period and then SIGKILL.
rpm:
  # The default is the name of the machine, which would differ between builds.
  buildhost: localhost
contents:
  - { src: diewith, dst: /usr/bin/diewith }
  - { src: diewith.1.gz, dst: /usr/share/man/man1/diewith.1.gz }
  - { src: completions/diewith.bash, dst: /usr/share/bash-completion/completions/diewith }
  - { src: completions/diewith.fish, dst: /usr/share/fish/vendor_completions.d/diewith.fish }
  - { src: completions/diewith.zsh, dst: /usr/share/zsh/vendor-completions/_diewith, packager: deb }
  - { src: completions/diewith.zsh, dst: /usr/share/zsh/site-functions/_diewith, packager: rpm }
  - { src: LICENSE, dst: /usr/share/doc/diewith/copyright, packager: deb }
  - { src: THIRD_PARTY_LICENSES, dst: /usr/share/doc/diewith/THIRD_PARTY_LICENSES, packager: deb }
  - { dst: /usr/share/licenses/diewith, type: dir, packager: rpm }
  - { src: LICENSE, dst: /usr/share/licenses/diewith/LICENSE, type: license, packager: rpm }
  - { src: THIRD_PARTY_LICENSES, dst: /usr/share/licenses/diewith/THIRD_PARTY_LICENSES, type: license, packager: rpm }
