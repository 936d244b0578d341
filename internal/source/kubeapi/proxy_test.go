package kubeapi

import (
	"testing"

	"k8s.io/client-go/rest"

	"github.com/kubeseam/kubeseam/internal/kinds/machine"
)

func TestHintsHoldNoPassword(t *testing.T) {
	for host, want := range map[string]string{"https://me:p%ss/w@api:6443": "https://api:6443", "me:pass@api": "api", "https://api/k8s": "https://api/k8s"} {
		if got := hintsFrom(&rest.Config{Host: host}, &machine.Kubeconfig{}).Server; got != want {
			t.Errorf("%s: got %s", host, got)
		}
	}
}
