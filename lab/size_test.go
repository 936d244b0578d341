package lab

import (
	"os"
	"os/exec"
	"testing"
)

// One library that calls methods by name, as text/template does, has the linker keep every operation of the AWS SDK.
// go build -ldflags=-dumpdep marks the caller with <ReflectMethod>.
func TestTheStrippedBinaryStaysSmall(t *testing.T) {
	const mostMiB = 80
	size := float64(must(os.Stat(must(exec.LookPath("kubeseam"))(t)))(t).Size()) / (1 << 20)
	if t.Logf("%.1f MiB", size); size > mostMiB {
		t.Errorf("want at most %d MiB", mostMiB)
	}
}
