// Package machine declares the kinds that a node's own files, logs and certificates give, and the settings in them.
package machine

import (
	"path"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Machines are the nodes whose files were read.
var Machines = snapshot.Define[*Machine](snapshot.Spec{
	ID: "machines", Name: "a node's files", Scope: snapshot.InCluster,
	Save: snapshot.Advice(HowToRead),
})

// HowToRead is the advice that supplies a Machine.
const HowToRead = "on the node: sudo kubeseam check --node"

// A Machine is what was saved on one node, or asked of it.
type Machine struct {
	// Root is the folder, archive, file or call that it came from.
	Root string `json:"Root"`
	// Titles are the names of its folder and loose files, which may name its Node.
	Titles []string `json:"Titles"`
	// Pod is the key of the pod whose log it is, and Node the name of the Node that was asked.
	Pod  string `json:"Pod"`
	Node string `json:"Node"`

	Windows      bool `json:"Windows"`
	ControlPlane bool `json:"ControlPlane"`
	// Local is set if it was read on the node itself, and Whole if a file that is missing then does not exist.
	Local    bool     `json:"Local"`
	Whole    bool     `json:"Whole"`
	Settings Settings `json:"Settings"`

	Kubelet Program `json:"Kubelet"`
	Proxy   Program `json:"Proxy"`
	// Served is the kubelet's own account of its configuration, from /configz.
	Served   Settings             `json:"Served"`
	UserData *UserData            `json:"UserData"`
	Boot     snapshot.Added[Boot] `json:"Boot"`
	From     fact.Origin          `json:"From"`
}

// Key returns the root.
func (m *Machine) Key() string { return m.Root }

// SetUp returns what its logs say of its set-up, which is nothing in an older snapshot.
func (m *Machine) SetUp() Boot { return m.Boot.Fact(m.From).Or(Boot{}) }

// IsOnlyUserData reports whether it is a lone file of user data, which is no one machine's.
func (m *Machine) IsOnlyUserData() bool {
	return m.UserData != nil && len(m.Settings) == 0 && m.Kubelet.Command == nil && m.Kubelet.Configs == nil
}

// What a machine's files and logs tell.
const (
	InstanceID       Key = "instance id"
	OwnAddress       Key = "address"
	OwnZone          Key = "zone"
	Hostname         Key = "host name"
	MetadataHostname Key = "local-hostname in instance metadata"
	CLIVersion       Key = "AWS CLI on the node"
	KubeletVersion   Key = "kubelet version"
	// CgroupVersion is 1 or 2, as the kubelet has logged it.
	CgroupVersion Key = "cgroup version in the kubelet's log"
	// CertifiedName is the node in the subject of the kubelet's client certificate.
	CertifiedName Key = "name in the kubelet's client certificate"
	// PluginDNS is the copy of the DNS address that the CNI plugin of Windows has.
	PluginDNS Key = "dns.nameservers of the CNI plugin"
	// ProxiedDNS is the address that kube-proxy's rules hold for the DNS Service.
	ProxiedDNS Key = "kube-dns in the node's iptables rules"

	// LoggedName is the name under which the kubelet last tried to register.
	LoggedName Key = "the kubelet's name in its log"
	// LoggedIdentity is the node that the API server took the kubelet for, when it refused LoggedName.
	LoggedIdentity Key = "the kubelet's identity in its log"
	// LoggedRefusal is set if the API server did not know the kubelet at all.
	LoggedRefusal  Key = "the kubelet's log"
	KubeletLogDate Key = "date of the last known line in the kubelet log"
	ProxyLogDate   Key = "date of the last known line in the kube-proxy log"
	// LoggedFlag and LoggedLabels are what the kubelet last refused to start with.
	LoggedFlag   Key = "flag that the kubelet's log calls unknown"
	LoggedLabels Key = "labels that the kubelet's log refuses"
	// ProxyMissed is the Node that kube-proxy last looked for in vain, and ProxyFound the address of the one that it found.
	ProxyMissed Key = "Node that kube-proxy did not find"
	ProxyFound  Key = "address that kube-proxy found for its Node"
)

// What a KubeletConfiguration or a KubeProxyConfiguration sets. A list is joined
// with commas, and an empty value takes the field back to its default.
const (
	ClusterDNS   Key = "clusterDNS"
	MaxPods      Key = "maxPods"
	FailCgroupV1 Key = "failCgroupV1"
	NameOverride Key = "hostnameOverride"
)

// A Program is how the kubelet or kube-proxy is started.
type Program struct {
	// Command is nil if it was not read.
	Command *CommandLine `json:"Command"`
	// AtRest is the command line in its files, which it gets at its next start. It is nil if they were not read.
	AtRest     *CommandLine  `json:"AtRest"`
	Configs    []*ConfigFile `json:"Configs"`
	Kubeconfig *Kubeconfig   `json:"Kubeconfig"`
}

// A ConfigFile is a KubeletConfiguration or a KubeProxyConfiguration.
type ConfigFile struct {
	// Path is where the node has it, with slashes and no drive. For a copy
	// that was saved elsewhere it is relative, and only its end says anything.
	Path     string      `json:"Path"`
	Settings Settings    `json:"Settings"`
	From     fact.Origin `json:"From"`
}

// NodePath returns a path in the form in which two can be compared. Windows has drives, backslashes and no case.
func NodePath(name string) string {
	name = strings.ReplaceAll(name, `\`, "/")
	if len(name) > 1 && name[1] == ':' {
		name = name[2:]
	}
	return strings.ToLower(path.Clean(name))
}
