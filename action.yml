name: procmem
description: Show a pull request's changes to agent memory in the job summary and in one comment, and annotate warnings.
inputs:
  token:
    description: A token that may comment on the pull request.
    default: ${{ github.token }}
  comment:
    description: Whether to keep a comment on the pull request.
    default: "true"
  strict:
    description: Whether a warning fails the job.
    default: "false"
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false
    - name: Install procmem
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/procmem"
        "$RUNNER_TEMP/procmem/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - name: Report on the memory
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        COMMENT: ${{ inputs.comment }}
        STRICT: ${{ inputs.strict }}
      run: |
        options=()
        if [ "$COMMENT" != true ]; then options+=(--no-comment); fi
        if [ "$STRICT" = true ]; then options+=(--strict); fi
        "$RUNNER_TEMP/procmem/bin/procmem" pr "${options[@]}"
