name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call: # from release.yml, which needs each system's result apart
    inputs:
      only:
        description: The one job to run.
        type: string
        required: true

permissions:
  contents: read

jobs:
  linux:
    if: ${{ !inputs.only || inputs.only == 'linux' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the version comes from the tags
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      # The checks need root, and Debian 12's compiler and kernel packages.
      # Debian's Node is too old for the hosts that they install, so the runner's is copied in.
      - name: Run every check
        run: >-
          sudo docker run --rm --init --privileged --env CI=true --volume "$PWD:/checkout:ro"
          --volume "$(dirname "$(command -v node)")/..:/node:ro" golang:1.26-bookworm
          sh -c 'cp -RP /node/bin /node/lib /usr/local && cp -R /checkout /src && cd /src && .ci/run'

  macos:
    if: ${{ !inputs.only || inputs.only == 'macos' }}
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: npm ci --prefix test/mcp
      # With CI set, a test that lacks root or a tool fails instead of skipping.
      - run: env -u CI make test demo

  freebsd:
    if: ${{ !inputs.only || inputs.only == 'freebsd' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: vmactions/freebsd-vm@v1
        with:
          usesh: true
          copyback: false
          prepare: pkg install -y bash git gmake go npm
          # The files belong to another user here, so git would refuse to stamp a build.
          run: |
            set -e
            npm ci --prefix test/mcp
            env -u CI GOTOOLCHAIN=auto GOFLAGS=-buildvcs=false gmake test demo
