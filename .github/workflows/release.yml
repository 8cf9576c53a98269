# Pushing a tag such as v1.2.3 builds a release once, tests those files, and publishes them.
# A tag with a hyphen, such as v1.2.3-rc.1, is published as a prerelease, and not to Homebrew.
#
# The environment "release" needs NPM_TOKEN, for diewith and the scope @diewith, and TAP_TOKEN,
# which may write to the owner's repository homebrew-tap. PyPI must trust this workflow.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  suite:
    uses: ./.github/workflows/test.yml

  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      # Other tags have no spelling that Go, npm and PyPI all accept.
      - run: '[[ $GITHUB_REF_NAME =~ ^v[01]\.[0-9]+\.[0-9]+(-(alpha|beta|rc)\.[0-9]+)?$ ]]'
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          cache: false
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: v2.11.2 # as in scripts/dist
          install-only: true
      - run: VERSION=$GITHUB_REF_NAME make dist
      - uses: actions/upload-artifact@v4
        with: { name: dist, path: dist, if-no-files-found: error }

  install:
    needs: build
    strategy:
      matrix:
        os: [ubuntu-24.04, macos-15]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v5
        with: { name: dist, path: dist }
      - uses: ./packaging/action
        with:
          from: file://${{ github.workspace }}/dist
      - run: diewith doctor
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update -qq && sudo apt-get install -y -qq qemu-user
          sudo env "PATH=$PATH" scripts/check-packages dist
      - if: runner.os == 'macOS'
        run: scripts/check-packages dist
      - name: Install the formula, from the archives that are not yet published
        if: runner.os == 'macOS'
        run: |
          brew tap-new --no-git local/check
          sed "s|https://.*/releases/download/[^/]*|file://$PWD/dist|" dist/homebrew/diewith.rb >"$(brew --repository local/check)/Formula/diewith.rb"
          brew install local/check/diewith
          brew test local/check/diewith

  # Each place has a job of its own, so that one which fails can be run again alone.
  github:
    needs: [suite, install]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with: { name: dist }
      - run: >-
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
          --prerelease=${{ contains(github.ref_name, '-') }} diewith* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}

  npm:
    needs: github
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write # for provenance
    steps:
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/download-artifact@v5
        with: { name: dist }
      - name: Publish the binaries, and then the package that names them
        run: |
          registry=$(npm config get registry)
          npm config set "${registry#*:}:_authToken" "$NPM_TOKEN"
          for tarball in ./npm/diewith-[a-z]*.tgz ./npm/diewith-[0-9]*.tgz; do
            package=$(tar -xzOf "$tarball" package/package.json | jq -r '.name + "@" + .version')
            [ -n "$(npm view "$package" version 2>/dev/null)" ] || npm publish "$tarball" --access public --provenance --tag "$TAG"
          done
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
          TAG: ${{ contains(github.ref_name, '-') && 'next' || 'latest' }}

  pypi:
    needs: github
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      id-token: write # for trusted publishing
    steps:
      - uses: actions/download-artifact@v5
        with: { name: dist }
      - run: mkdir wheels && mv ./*.whl wheels
      - uses: pypa/gh-action-pypi-publish@release/v1
        with: { packages-dir: wheels, skip-existing: true }

  image:
    needs: github
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      packages: write
    steps:
      - uses: actions/download-artifact@v5
        with: { name: dist }
      - run: |
          skopeo login --username "$GITHUB_ACTOR" --password-stdin ghcr.io <<<"$TOKEN"
          for tag in "$GITHUB_REF_NAME" $LATEST; do
            skopeo copy --all --preserve-digests oci:oci "docker://ghcr.io/${GITHUB_REPOSITORY,,}:$tag"
          done
        env:
          TOKEN: ${{ github.token }}
          LATEST: ${{ !contains(github.ref_name, '-') && 'latest' || '' }}

  homebrew:
    needs: github
    if: ${{ !contains(github.ref_name, '-') }}
    runs-on: ubuntu-24.04
    environment: release
    steps:
      - uses: actions/checkout@v5
        with:
          repository: ${{ github.repository_owner }}/homebrew-tap
          token: ${{ secrets.TAP_TOKEN }}
      - uses: actions/download-artifact@v5
        with: { name: dist, path: "${{ runner.temp }}/dist" }
      - run: |
          install -D -m 644 "$RUNNER_TEMP/dist/homebrew/diewith.rb" Formula/diewith.rb
          git add Formula/diewith.rb
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' commit -m "diewith $GITHUB_REF_NAME"
          git push
