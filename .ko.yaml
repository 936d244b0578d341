# It holds the certificates that AWS's endpoints need, and a user that is not root.
defaultBaseImage: gcr.io/distroless/static-debian12:nonroot
defaultPlatforms: [linux/amd64, linux/arm64]
builds:
  - id: kubeseam
    main: ./cmd/kubeseam
    flags: [-buildvcs=true]
    ldflags: [-s -w]
