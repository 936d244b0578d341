name: release
on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  packages: write

jobs:
  release:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          cache: false
      - run: go test ./...
      - name: Draft the release
        uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          args: release --clean
        env:
          GITHUB_TOKEN: ${{ github.token }}
      # It signs in to ghcr.io, and points KO_DOCKER_REPO at this repository's package.
      - uses: ko-build/setup-ko@v0.9
      - name: Push the image
        run: ko build ./cmd/kubeseam --bare --tags "$GITHUB_REF_NAME"
