package lab

import (
	"os"
	"slices"
	"testing"

	"github.com/kubeseam/kubeseam/internal/subject"
)

const dnsCheck, argsCheck = "cluster-dns-mismatch", "kubelet-args-rejected"

func TestCheckOnTheNode(t *testing.T) {
	const wrongDNS, alone = "172.20.0.10", "kubeseam check --node -o json"
	withAccess := "KUBECONFIG=" + os.Getenv("KUBECONFIG") + " AWS_ACCESS_KEY_ID=lab AWS_SECRET_ACCESS_KEY=lab AWS_REGION=" +
		region + " " + alone
	c := newCluster(t)
	c.tagRoles()
	m := c.boot()
	m.startKubelet(wrongDNS)

	// By itself the node cannot know the right address.
	o := m.sh(t, alone).expect(t, 3, "no kubeconfig was found", "no AWS credentials were found")
	o.expectSound(t, argsCheck)
	if read := sources(o.report(t)); !slices.Contains(read, kubeletConfigFile) || !slices.Contains(read, "/proc") ||
		slices.Contains(read, "list nodes") {
		t.Errorf("want the kubelet's file and process, and no list, got %v", read)
	}

	found := m.sh(t, withAccess).expect(t, 1).finding(t, dnsCheck)
	if !shows(found, wrongDNS, dnsAddress) || !slices.Equal(subject.Strings(found.Subjects), []string{"node/" + m.name}) {
		t.Errorf("want the Node and both addresses, got %+v", found)
	}

	// What runs counts, so a new flag mends nothing before the restart.
	m.setKubeletFlags("--cluster-dns", dnsAddress)
	m.sh(t, withAccess).expect(t, 1).finding(t, dnsCheck)
	m.restartKubelet(t)
	m.sh(t, withAccess).expectSilence(t, dnsCheck)

	// A kubelet that refuses to start has no process, and its unit is read in place of one.
	m.refuse(t, "--node-labels=node-role.kubernetes.io/worker=")
	if found := m.sh(t, alone).expect(t, 1).finding(t, argsCheck); !shows(found, "node-role.kubernetes.io/worker") {
		t.Errorf("want the label, got %+v", found)
	}
	// No file here tells the kubelet's version, so only its log shows that it has lost a flag.
	m.refuse(t, "--network-plugin=cni")
	if found := m.sh(t, alone+" /var/log/kubelet.log").expect(t, 1).finding(t, argsCheck); !shows(found, "--network-plugin") {
		t.Errorf("want the flag, got %+v", found)
	}
}

// refuse restarts the kubelet with a flag that makes it exit.
func (m *labMachine) refuse(t *testing.T, flag string) {
	t.Helper()
	m.setKubeletFlags(flag)
	m.sh(t, "systemctl restart kubelet").expect(t, 0)
	eventually(t, "the kubelet gives up", func() bool { return !m.runsKubelet(t) })
}
