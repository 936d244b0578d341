package lab

import (
	"os/exec"
	"slices"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
)

func TestAddressOutsideTheCertificate(t *testing.T) {
	c := newCluster(t)
	c.forward(secondAddress)
	c.forward(uncertifiedAddress)
	probe := func(address string) (outcome, string) {
		kubeconfig := t.TempDir() + "/kubeconfig"
		writeFile(t, kubeconfig, kubeconfigFor(t, address))
		return kubeseam(t, "check", "--live", "--probe", "--only", "api", "-o", "json", kubeconfig), kubeconfig
	}

	o, kubeconfig := probe(uncertifiedAddress)
	run(
		t,
		exec.CommandContext(t.Context(), "kubectl", "get", "--raw", "/version", "--kubeconfig", kubeconfig),
	).expect(t, 1, "x509", "not 10.30.0.3")
	found := o.expect(t, 1).finding(t, "api-cert-name-missing")
	if !shows(found, "10.30.0.3") ||
		!slices.ContainsFunc(found.Evidence, func(e check.Evidence) bool {
			return e.Source == "handshake with "+uncertifiedAddress
		}) {
		t.Errorf("want the address and the handshake, got %+v", found)
	}
	o, _ = probe(secondAddress)
	o.expectSilence(t, "api-cert-name-missing")
}
