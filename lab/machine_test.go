package lab

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	kubeletConfigFile = "/var/lib/kubelet/config.yaml"
	kubeletKind       = "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n"
	// kubeletConfig lets a kubelet run where it may not touch cgroups, iptables or disks, and whatever room those have left.
	kubeletConfig = kubeletKind + `cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: [none]
failSwapOn: false
makeIPTablesUtilChains: false
localStorageCapacityIsolation: false
resolvConf: ""
evictionHard: {memory.available: 0%}
authentication: {x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}}
`
)

// A labMachine is a throw-away node on an instance of moto's. node/boot makes it.
type labMachine struct {
	*cluster
	instance ec2.Instance
	// name is its host name, and so that of its Node.
	name string
	// proc is the folder under /proc of a process in its namespaces.
	proc string
}

func (c *cluster) boot() *labMachine {
	t := c.t
	instance := must(c.ec2.RunInstances(t.Context(), c.instanceInput(1, "a")))(t).Instances[0]
	m := &labMachine{cluster: c, instance: instance, name: *instance.PrivateDnsName}
	// The API server will not pass a request on to 127.0.0.0/8.
	addAddress(t, *instance.PrivateIpAddress)

	cmd := exec.CommandContext(context.WithoutCancel(t.Context()), filepath.Join(os.Getenv("KUBESEAM_LAB_NODE"), "boot"), m.name)
	cmd.Stderr = os.Stderr
	power, console := must(cmd.StdinPipe())(t), must(cmd.StdoutPipe())(t)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	m.proc = fmt.Sprint("/proc/", cmd.Process.Pid)
	t.Cleanup(func() {
		if log, err := os.ReadFile(m.path("/var/log/kubelet.log")); err == nil && t.Failed() {
			t.Logf("the kubelet's log on %s ends:\n%s", m.name, lastLines(log))
		}
		_, _ = power.Close(), cmd.Wait() // the kernel ends all that runs on it
	})
	if _, err := bufio.NewReader(console).ReadString('\n'); err != nil {
		t.Fatal("the node did not boot")
	}
	serveRuntime(t, m.path("/run/containerd/containerd.sock"))
	m.setKubeletFlags()
	return m
}

// path returns where the test finds a file of the machine.
func (m *labMachine) path(name string) string { return filepath.Join(m.proc, "root", name) }

func (m *labMachine) write(name, text string) { writeFile(m.t, m.path(name), text) }

// command returns one that runs on the machine, with no kubeconfig and no keys.
func (m *labMachine) command(t testing.TB, args ...string) *exec.Cmd {
	enter := []string{
		"--mount=" + m.proc + "/ns/mnt",
		"--uts=" + m.proc + "/ns/uts",
		"--pid=" + m.proc + "/ns/pid_for_children",
		"--",
	}
	cmd := exec.CommandContext(t.Context(), "nsenter", append(enter, args...)...)
	cmd.Env = []string{
		"PATH=" + os.Getenv("KUBESEAM_LAB_NODE") + "/bin:" + os.Getenv("PATH"), "HOME=/run",
		"AWS_EC2_METADATA_DISABLED=true", "AWS_ENDPOINT_URL=" + os.Getenv("AWS_ENDPOINT_URL"),
	}
	return cmd
}

// sh runs a line on the machine.
func (m *labMachine) sh(t testing.TB, line string) outcome {
	t.Helper()
	return run(t, m.command(t, "bash", "-euc", line))
}

// setKubeletFlags adds flags to those that tie the kubelet to its instance, from its next start on.
func (m *labMachine) setKubeletFlags(flags ...string) {
	node := nodeOf(m.instance)
	m.write("/etc/default/kubelet", fmt.Sprintf("KUBELET_EXTRA_ARGS=\"--address=%[1]s --node-ip=%[1]s --provider-id=%s %s\"\n",
		*m.instance.PrivateIpAddress, node.Spec.ProviderID, strings.Join(flags, " ")))
}

// enrol gives the kubelet what a join would, but for its configuration.
func (m *labMachine) enrol() {
	sh(m.t, m.path("/etc"), fmt.Sprintf(`
		install -D "$KUBESEAM_LAB/ca.crt" kubernetes/pki/ca.crt
		openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -CA "$KUBESEAM_LAB/ca.crt" -CAkey "$KUBESEAM_LAB/ca.key" \
			-addext basicConstraints=CA:FALSE -subj /O=system:nodes/CN=system:node:%s -keyout client.key -out client.crt
		mkdir -p ../var/lib/kubelet/pki
		cat client.crt client.key > ../var/lib/kubelet/pki/kubelet-client-current.pem
		rm client.crt client.key`, m.name))
	m.write("/var/lib/kubelet/kubeadm-flags.env", "KUBELET_KUBEADM_ARGS=\"\"\n")
	m.write("/etc/kubernetes/kubelet.conf", fmt.Sprintf(`apiVersion: v1
kind: Config
clusters: [{name: lab, cluster: {server: %q, certificate-authority: /etc/kubernetes/pki/ca.crt}}]
users: [{name: node, user: {client-certificate: %[2]s, client-key: %[2]s}}]
contexts: [{name: lab, context: {cluster: lab, user: node}}]
current-context: lab
`, m.config.Host, "/var/lib/kubelet/pki/kubelet-client-current.pem"))
}

// restartKubelet returns the /configz of the new kubelet.
func (m *labMachine) restartKubelet(t testing.TB) (configz []byte) {
	t.Helper()
	m.sh(t, "systemctl restart kubelet").expect(t, 0)
	eventually(t, "the kubelet answers", func() bool {
		if !m.runsKubelet(t) {
			t.Fatal("the kubelet has ended")
		}
		var err error
		configz, err = m.kube.CoreV1().RESTClient().Get().AbsPath("/api/v1/nodes", m.name, "proxy/configz").DoRaw(t.Context())
		return err == nil
	})
	return configz
}

func (m *labMachine) runsKubelet(t testing.TB) bool {
	t.Helper()
	return m.sh(t, "systemctl is-active kubelet").code == 0
}

// startKubelet makes the machine a Ready node.
func (m *labMachine) startKubelet(clusterDNS string) {
	m.enrol()
	m.write(kubeletConfigFile, kubeletConfig+"clusterDNS: ["+clusterDNS+"]\n")
	m.restartKubelet(m.t)
	m.awaitReady(m.t)
}

func (m *labMachine) awaitReady(t testing.TB) {
	t.Helper()
	eventually(t, "the Node is Ready", func() bool {
		node, err := m.kube.CoreV1().Nodes().Get(t.Context(), m.name, metav1.GetOptions{})
		for _, condition := range node.Status.Conditions {
			if err == nil && condition.Type == corev1.NodeReady {
				return condition.Status == corev1.ConditionTrue
			}
		}
		return false
	})
}

// save returns a folder that mirrors the machine's root. The first tar may complain of a log that grows.
func (m *labMachine) save(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	sh(t, m.path("/"), "tar -c etc/{hostname,default,kubernetes,systemd} var/lib/kube* var/log | tar -x -C "+dir)
	return dir
}
