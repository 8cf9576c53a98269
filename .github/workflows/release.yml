# Pushing a tag such as v1.2.3 builds a release once, tests those files, and publishes them.
# packaging/README.md has what must be set up first.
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
  suite-linux:
    uses: ./.github/workflows/test.yml
    with: { only: linux }

  suite-macos:
    uses: ./.github/workflows/test.yml
    with: { only: macos }

  suite-freebsd:
    uses: ./.github/workflows/test.yml
    with: { only: freebsd }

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
        with: { name: built, path: dist, if-no-files-found: error }

  install-linux:
    needs: build
    runs-on: ubuntu-24.04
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
        with: { name: built, path: dist }
      - uses: ./packaging/action
        with:
          from: file://${{ github.workspace }}/dist
      - run: diewith doctor
      - run: |
          sudo apt-get update -qq && sudo apt-get install -y -qq qemu-user
          sudo env "PATH=$PATH" scripts/check-packages dist

  install-macos:
    needs: build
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
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: actions/download-artifact@v5
        with: { name: built, path: dist }
      - uses: ./packaging/action
        with:
          from: file://${{ github.workspace }}/dist
      - run: diewith doctor
      - run: scripts/rehearse dist
      - name: Install the formula, from the archives that are not yet published
        run: |
          brew tap-new --no-git local/check
          sed "s|https://.*/releases/download/[^/]*|file://$PWD/dist|" dist/homebrew/diewith.rb >"$(brew --repository local/check)/Formula/diewith.rb"
          brew install local/check/diewith
          brew test local/check/diewith

  # A failure on Linux stops the release. One on macOS or FreeBSD holds back only that system's files.
  # GitHub skips a job after any failure further up, so from here on each job states its own condition.
  choose:
    needs: [suite-linux, suite-macos, suite-freebsd, install-linux, install-macos]
    if: ${{ !cancelled() && needs.suite-linux.result == 'success' && needs.install-linux.result == 'success' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    env:
      HELD_BACK: >-
        ${{ (needs.suite-macos.result != 'success' || needs.install-macos.result != 'success') && 'darwin' || '' }}
        ${{ needs.suite-freebsd.result != 'success' && 'freebsd' || '' }}
    outputs:
      held-back: ${{ steps.choose.outputs.held-back }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: 1.26.x
          cache: false
      - uses: actions/download-artifact@v5
        with: { name: built, path: dist }
      - id: choose
        run: |
          read -ra systems <<<"$HELD_BACK"
          echo "held-back=${systems[*]}" >>"$GITHUB_OUTPUT"
          if [ ${#systems[@]} -gt 0 ]; then
            echo "::warning::This release has no files for: ${systems[*]}"
            go run -C packaging ./assemble "$PWD/dist" "${systems[@]}"
          fi
      - uses: actions/upload-artifact@v4
        with: { name: dist, path: dist, if-no-files-found: error, overwrite: true }

  # Each place has a job of its own, so that one which fails can be run again alone.
  github:
    needs: choose
    if: ${{ !cancelled() && needs.choose.result == 'success' }}
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with: { name: dist }
      - name: Upload SHA256SUMS, and exactly the files that it lists
        run: |
          sha256sum --check --strict SHA256SUMS
          mapfile -t files < <(awk '{ print $2 }' SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes \
            --notes "${HELD_BACK:+This release has no files for these systems, whose tests failed: $HELD_BACK.}" \
            --prerelease=${{ contains(github.ref_name, '-') }} SHA256SUMS "${files[@]}"
        env:
          HELD_BACK: ${{ needs.choose.outputs.held-back }}
          GH_TOKEN: ${{ github.token }}

  npm:
    needs: github
    if: ${{ !cancelled() && needs.github.result == 'success' }}
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: read
      id-token: write # for trusted publishing, which also adds the provenance
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 24 # trusted publishing needs npm 11.5.1, and Node 22 comes with npm 10
      - uses: actions/download-artifact@v5
        with: { name: dist, path: dist }
      - run: scripts/publish-npm dist

  pypi:
    needs: github
    if: ${{ !cancelled() && needs.github.result == 'success' }}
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
    if: ${{ !cancelled() && needs.github.result == 'success' }}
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
    needs: [choose, github]
    # Without macOS, the tap keeps the last formula that has it.
    if: >-
      ${{ !cancelled() && needs.github.result == 'success' &&
      !contains(github.ref_name, '-') && !contains(needs.choose.outputs.held-back, 'darwin') }}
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
