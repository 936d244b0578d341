package lab

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
)

// The range of incident 3, and the address that its script guessed.
const customRange, customDNS, guessedDNS = "10.109.16.0/20", "10.109.16.10", "172.20.0.10"

func standIn(name string) string {
	return filepath.Join(os.Getenv("KUBESEAM_LAB_NODE"), "..", "images", name)
}

func encodedCA(t testing.TB) string {
	return base64.StdEncoding.EncodeToString(must(os.ReadFile(filepath.Join(os.Getenv("KUBESEAM_LAB"), "ca.crt")))(t))
}

// addClusterIn adds a cluster of EKS with a service range, and returns its endpoint.
func (a *account) addClusterIn(name, serviceRange string) string {
	return strings.TrimSuffix(*must(a.eks.CreateCluster(a.t.Context(), &eks.CreateClusterInput{
		Name: &name, Version: new("1.34"), RoleArn: new("arn:aws:iam::123456789012:role/cluster"),
		ResourcesVpcConfig:      &ekstypes.VpcConfigRequest{SubnetIds: a.allSubnets()},
		KubernetesNetworkConfig: &ekstypes.KubernetesNetworkConfigRequest{ServiceIpv4Cidr: &serviceRange},
	}))(a.t).Cluster.Endpoint, "/")
}

// asEKS returns the variable for a moto whose clusters are as EKS describes them. Its own have random
// letters for a CA, and cannot be given the IPv6 range that EKS would pick, so that comes in the IPv4 field.
func asEKS(t testing.TB, intercept func(http.ResponseWriter, []byte) (answered bool)) string {
	moto, ca := os.Getenv("AWS_ENDPOINT_URL"), encodedCA(t)
	return awsProxy(t, func(w http.ResponseWriter, r *http.Request, body []byte) bool {
		if intercept != nil && intercept(w, body) {
			return true
		} else if r.Method != http.MethodGet || filepath.Dir(r.URL.Path) != "/clusters" {
			return false
		}
		request, _ := http.NewRequestWithContext(r.Context(), r.Method, moto+r.URL.Path, nil)
		request.Header.Set("Authorization", r.Header.Get("Authorization"))
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			return false
		}
		defer func() { _ = reply.Body.Close() }()
		var described map[string]map[string]any
		if json.NewDecoder(reply.Body).Decode(&described) != nil || described["cluster"] == nil {
			return false
		}
		cluster := described["cluster"]
		cluster["certificateAuthority"] = map[string]string{"data": ca}
		if given := cluster["kubernetesNetworkConfig"].(map[string]any)["serviceIpv4Cidr"].(string); strings.Contains(given,
			":") {
			cluster["kubernetesNetworkConfig"] = map[string]string{"ipFamily": "ipv6", "serviceIpv6Cidr": given}
		}
		return json.NewEncoder(w).Encode(described) == nil
	})
}

// An image is a throw-away root with stand-ins for an EKS image's programs, on an instance of moto's.
type image struct {
	*testing.T
	root, id, name, endpoint string
	// variables lead to moto and to the instance's metadata.
	variables []string
}

const kubeconfigTemplate = `apiVersion: v1
kind: Config
clusters: [{name: kubernetes, cluster: {server: "MASTER_ENDPOINT", certificate-authority: '/etc/kubernetes/pki/ca.crt'}}]
contexts: [{name: kubelet, context: {cluster: kubernetes, user: kubelet}}]
current-context: kubelet
users: [{name: kubelet, user: {exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: aws-iam-authenticator, args: [token, -i, CLUSTER_NAME]}}}]
`

// newImage returns a fresh instance of a system, beside the cluster of incident 3. Its metadata has the bare host name of
// incident 1.
func newImage(t *testing.T, system string) *image {
	a := newAccount(t)
	instance := must(a.ec2.RunInstances(t.Context(), a.instanceInput(1, "a")))(t).Instances[0]
	i := &image{
		T:        t,
		root:     t.TempDir(),
		id:       *instance.InstanceId,
		name:     *instance.PrivateDnsName,
		endpoint: a.addClusterIn(clusterName, customRange),
	}
	a.addClusterIn("other", "10.100.0.0/16")
	metadata := httptest.NewServer(http.HandlerFunc(i.serveMetadata))
	t.Cleanup(metadata.Close)
	i.variables = []string{
		"KUBECONFIG=/dev/null",
		"AWS_EC2_METADATA_DISABLED=false",
		"AWS_EC2_METADATA_SERVICE_ENDPOINT=" + metadata.URL,
		asEKS(t, nil),
	}

	i.write("/etc/hostname", i.bareName()+"\n")
	i.write("/var/lib/cloud/data/instance-id", i.id+"\n")
	i.write("/var/tmp/private-dns-name", i.name)
	i.write("/var/tmp/template", kubeconfigTemplate)
	i.write("/var/tmp/calls", "")
	switch system {
	case "windows":
		i.install("/Windows/System32/sc.exe", "/Windows/System32/WindowsPowerShell/v1.0/powershell.exe", windowsScript)
	case "al2023":
		i.write("/etc/os-release", "PRETTY_NAME=\"Amazon Linux 2023.9.20251208\"\n")
		i.install("/usr/bin/systemctl", "/usr/bin/nodeadm")
		i.write("/var/tmp/launched-with", "")
		i.writeUnit("kubelet", "EnvironmentFile=/etc/eks/kubelet/environment\nExecStart=/usr/bin/kubelet $NODEADM_KUBELET_ARGS")
		i.writeUnit("nodeadm-config", "ExecStart=/usr/bin/nodeadm init --skip run --config-source imds://user-data")
		i.writeUnit(
			"nodeadm-run",
			"ExecStart=/usr/bin/nodeadm init --skip config --config-source imds://user-data --config-source file:///etc/eks/nodeadm.d/",
		)
	default:
		i.write(
			"/etc/os-release",
			map[string]string{"al2": "PRETTY_NAME=\"Amazon Linux 2\"\n", "ubuntu": "PRETTY_NAME=\"Ubuntu 20.04.3 LTS\"\n"}[system],
		)
		i.write("/var/lib/kubelet/kubeconfig", kubeconfigTemplate)
		i.install(linuxScript, map[string]string{"al2": "/usr/bin/systemctl", "ubuntu": "/usr/bin/snap"}[system])
	}
	return i
}

const linuxScript, windowsScript = "/etc/eks/bootstrap.sh", "/Program Files/Amazon/EKS/Start-EKSBootstrap.ps1"

func (i *image) bareName() string { return strings.Split(i.name, ".")[0] }

func (i *image) serveMetadata(w http.ResponseWriter, r *http.Request) {
	launchedWith, _ := os.ReadFile(i.root + "/var/tmp/launched-with")
	answer := map[string]string{
		"/latest/api/token":                          "token",
		"/latest/dynamic/instance-identity/document": fmt.Sprintf(`{"instanceId": %q, "region": %q}`, i.id, region),
		"/latest/meta-data/local-hostname":           i.bareName(),
		"/latest/user-data":                          string(launchedWith),
	}[r.URL.Path]
	if answer == "" {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "300")
	_, _ = fmt.Fprint(w, answer)
}

func (i *image) write(name, text string) { writeFile(i, i.root+name, text) }

func (i *image) writeUnit(name, lines string) {
	i.write("/etc/systemd/system/"+name+".service", "[Service]\n"+lines+"\n")
}

func (i *image) read(name string) string { return string(must(os.ReadFile(i.root + name))(i)) }

func (i *image) remove(name string) {
	if err := os.Remove(i.root + name); err != nil {
		i.Fatal(err)
	}
}

func (i *image) install(programs ...string) {
	for _, program := range programs {
		run(i, exec.CommandContext(i.Context(), "install", "-D", standIn(filepath.Base(program)), i.root+program)).expect(i, 0)
	}
}

func (i *image) beside(words ...string) outcome {
	i.Helper()
	cmd := exec.CommandContext(i.Context(), standIn("enter"), append([]string{i.root}, words...)...)
	cmd.Env = append(os.Environ(), i.variables...)
	return run(i, cmd)
}

// run runs a program of the image, which has to succeed.
func (i *image) run(words ...string) {
	i.Helper()
	i.beside(append([]string{"chroot", i.root}, words...)...).expect(i, 0)
}

func (i *image) bootstrap(flags ...string) outcome {
	i.Helper()
	return i.beside(
		append([]string{"kubeseam", "node", "bootstrap", "--cluster-name", clusterName, "--root", i.root}, flags...)...)
}

// check checks the root beside what AWS says of the cluster and the instance.
func (i *image) check() outcome {
	i.Helper()
	saved := i.TempDir()
	sh(
		i,
		saved,
		fmt.Sprintf("export %s; aws eks describe-cluster --name %s > cluster.json; aws ec2 describe-instances > instances.json",
			i.variables[3], clusterName),
	)
	return kubeseam(i, "check", "-o", "json", i.root, saved)
}

// files returns each file's content and time. The stand-ins note their calls in one, so a command shows too.
func (i *image) files() map[string]string {
	all := map[string]string{}
	err := fs.WalkDir(os.DirFS(i.root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			all[name] = fmt.Sprint(must(entry.Info())(i).ModTime(), i.read("/"+name))
		}
		return err
	})
	return must(all, err)(i)
}

// unchangedBy requires that something leaves the root as it is.
func (i *image) unchangedBy(action func()) {
	i.Helper()
	before := i.files()
	action()
	after := i.files()
	for name, text := range after {
		if before[name] != text {
			i.Errorf("%s was written: %s", name, text)
		}
	}
	if len(after) != len(before) {
		i.Errorf("%d files became %d", len(before), len(after))
	}
}

func (i *image) expectIn(name string, words ...string) {
	i.Helper()
	outcome{stdout: i.read(name)}.expect(i, 0, words...)
}
