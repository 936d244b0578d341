// Command kubeseam finds the places where Kubernetes and AWS disagree.
package main

import (
	"os"

	"github.com/kubeseam/kubeseam/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
