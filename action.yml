name: compat
description: Check that an ML project's packages work together, before anything is installed
inputs:
  files:
    description: Files or folders to check, one a line. Empty checks the installed environment.
    default: .
  python-version:
    description: The Pythons that the files are for, separated by spaces.
    default: ""
  platform:
    description: The platforms that the files are for, separated by spaces.
    default: ""
  fail-on:
    description: error, warning or never.
    default: error
  args:
    description: Further arguments of compat check, one a line, such as --gpu=RTX 4090.
    default: ""
runs:
  using: composite
  steps:
    - id: restored
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/compat-cache
        key: compat-${{ runner.os }}-${{ github.job }}-${{ hashFiles('**/*requirements*', '**/*.lock', '**/pylock*.toml', '**/pyproject.toml') }}
        restore-keys: compat-${{ runner.os }}-
    # Inputs reach the script as variables, so that none of their text is ever run.
    - shell: bash
      env:
        COMPAT_CACHE_DIR: ${{ runner.temp }}/compat-cache
        FILES: ${{ inputs.files }}
        PYTHONS: ${{ inputs.python-version }}
        PLATFORMS: ${{ inputs.platform }}
        FAIL_ON: ${{ inputs.fail-on }}
        ARGS: ${{ inputs.args }}
      run: bash "$GITHUB_ACTION_PATH/scripts/github_action.sh"
    # Saved apart, since actions/cache would save nothing after a check that found errors.
    - if: ${{ !cancelled() && steps.restored.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/compat-cache
        key: ${{ steps.restored.outputs.cache-primary-key }}
