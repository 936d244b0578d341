name: kubeseam
description: Find where Kubernetes and AWS disagree, and put the report in the job summary
branding:
  icon: git-merge
  color: blue

inputs:
  paths:
    description: Files, folders or archives to check, one a line. With none, the current kubeconfig context is checked.
    default: ""
  flags:
    description: More flags of kubeseam check, such as --live --new-only. They are split at white space, and no shell reads them.
    default: ""
  sarif-file:
    description: Where to write the report as SARIF too. The check then runs twice.
    default: ""
  working-directory:
    description: The folder to run in.
    default: .

outputs:
  exit-code:
    description: That of kubeseam check, with which the step also ends.
    value: ${{ steps.check.outputs.exit-code }}
  markdown-file:
    description: The file that holds the report, as for a pull request comment.
    value: ${{ steps.check.outputs.markdown-file }}

runs:
  using: composite
  steps:
    # hashFiles sees only the workspace, which the action's checkout is outside of.
    - id: source
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/deploy/action/fingerprint"
    - id: cache
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/kubeseam-bin
        key: kubeseam-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.fingerprint }}
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/setup-go@v6
      with:
        go-version-file: ${{ github.action_path }}/go.mod
        cache: false
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: CGO_ENABLED=0 go -C "$GITHUB_ACTION_PATH" build -trimpath -ldflags '-s -w' -o "$RUNNER_TEMP/kubeseam-bin/" ./cmd/kubeseam
    # Saved now, since a cache is not saved at the end of a job that has failed.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/kubeseam-bin
        key: ${{ steps.cache.outputs.cache-primary-key }}
    - id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_FLAGS: ${{ inputs.flags }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
      run: PATH="$RUNNER_TEMP/kubeseam-bin:$PATH" bash "$GITHUB_ACTION_PATH/deploy/action/check"
