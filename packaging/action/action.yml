name: Install diewith
description: Put diewith in PATH on a Linux or macOS runner, so that a step's processes end with it.
inputs:
  version:
    description: A release, such as v1.2.3, or latest.
    default: latest
  from:
    description: The URL of a folder with a release's files, such as a mirror, in place of a version.
    default: ""
outputs:
  path:
    description: The binary's absolute path.
    value: ${{ steps.install.outputs.path }}
runs:
  using: composite
  steps:
    - id: install
      shell: bash
      env:
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_FROM: ${{ inputs.from }}
      run: bash "$GITHUB_ACTION_PATH/install"
