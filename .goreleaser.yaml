# The image is not built here, but by ko from .ko.yaml: GoReleaser's snapshots would need a Docker engine for it.
version: 2
project_name: kubeseam

env: [CGO_ENABLED=0]

before:
  hooks:
    - mkdir -p completions
    - sh -c 'for shell in bash zsh fish powershell; do go run -trimpath ./cmd/kubeseam completion $shell >completions/kubeseam.$shell || exit; done'

builds:
  - main: ./cmd/kubeseam
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    # --version prints what Go records from git.
    flags: [-trimpath, -buildvcs=true]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, README.md, completions/*, deploy/iam-policy.json]

checksum:
  name_template: checksums.txt

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    description: &summary Find where Kubernetes and AWS disagree
    homepage: &homepage https://github.com/kubeseam/kubeseam
    maintainer: The kubeseam authors
    license: Apache-2.0
    section: admin
    contents:
      - {src: kubeseam, dst: /usr/bin/kubectl-seam, type: symlink, file_info: {mode: 0777}}
      - {src: kubeseam, dst: /usr/bin/kubectl_complete-seam, type: symlink, file_info: {mode: 0777}}
      - {src: completions/kubeseam.bash, dst: /usr/share/bash-completion/completions/kubeseam}
      - {src: completions/kubeseam.fish, dst: /usr/share/fish/vendor_completions.d/kubeseam.fish}
      - {src: completions/kubeseam.zsh, dst: /usr/share/zsh/vendor-completions/_kubeseam, packager: deb}
      - {src: completions/kubeseam.zsh, dst: /usr/share/zsh/site-functions/_kubeseam, packager: rpm}
      - {src: LICENSE, dst: /usr/share/doc/kubeseam/copyright, packager: deb}
      - {src: LICENSE, dst: /usr/share/licenses/kubeseam/LICENSE, packager: rpm, type: license}

krews:
  - name: seam
    short_description: *summary
    description: |
      Reads a Kubernetes cluster and its AWS account, works out what the
      controllers will decide, and names the two facts that disagree, with
      the remedy. Checking changes nothing, and reads no Secret.
    homepage: *homepage
    # The manifest goes with the release, for whoever submits it to an index.
    skip_upload: true
    repository: {owner: kubeseam, name: kubeseam}

release:
  github: {owner: kubeseam, name: kubeseam}
  draft: true
  prerelease: auto
  extra_files:
    - glob: dist/krew/seam.yaml
