package machine

import "github.com/kubeseam/kubeseam/internal/fact"

// What user data tells a bootstrapper.
const (
	ClusterName  Key = "cluster name"
	APIEndpoint  Key = "API endpoint"
	ClusterCA    Key = "cluster CA" // its fingerprints, as in Authority
	DNSAddress   Key = "DNS address"
	ServiceRange Key = "service range"
	IPFamily     Key = "IP family"
	// RangeOption is set if bootstrap.sh has its service range only from that option, which old releases pass over.
	RangeOption Key = "option --service-ipv4-cidr"
	// NodeName is a name that is spelt out. NameByInstanceID is "true" if the instance's id is to be the name.
	NodeName         Key = "node name"
	NameByInstanceID Key = "naming by instance id"
	// StrayWord is an option that bootstrap.sh does not know, or that is joined to its value by an equals sign.
	StrayWord Key = "option that bootstrap.sh passes over"
)

// ScriptOptions are the options of bootstrap.sh, without their dashes.
var ScriptOptions = []string{
	"apiserver-endpoint", "aws-api-retry-attempts", "b64-cluster-ca", "cluster-id", "container-runtime", "containerd-config-file",
	"dns-cluster-ip", "docker-config-json", "enable-docker-bridge", "enable-local-outpost", "ip-family", "kubelet-extra-args",
	"local-disks", "mount-bpf-fs", "pause-container-account", "pause-container-version", "service-ipv4-cidr", "service-ipv6-cidr",
	"use-max-pods",
}

// A Bootstrapper turns a fresh instance into a node. Its text is how findings speak of it.
type Bootstrapper string

// IsScript reports whether user data calls it, where the others read user data by themselves.
func (b Bootstrapper) IsScript() bool { return b == BootstrapScript || b == WindowsScript }

// The values of Bootstrapper.
const (
	BootstrapScript Bootstrapper = "bootstrap.sh"
	Nodeadm         Bootstrapper = "NodeConfig"
	Bottlerocket    Bootstrapper = "Bottlerocket settings"
	WindowsScript   Bootstrapper = "Start-EKSBootstrap.ps1"
)

// A Format is the outer form of user data. Its text is how findings speak of it.
type Format string

// The values of Format.
const (
	NoUserData   Format = "empty"
	ShellScript  Format = "a shell script"
	Multipart    Format = "MIME multipart"
	CloudConfig  Format = "cloud-config"
	NodeConfig   Format = "a bare NodeConfig"
	TOML         Format = "TOML"
	PowerShell   Format = "PowerShell"
	Unrecognised Format = "in no known format"
)

// UserData is what checks use of an instance's user data. Its text is not kept.
type UserData struct {
	Format     Format       `json:"Format"`
	Bootstraps []*Bootstrap `json:"Bootstraps"`
	// Unseen says what it runs that could not be followed, such as a script that it fetches, or is "".
	Unseen string `json:"Unseen"`
	// Edits is set if it changes the kubelet's files or the bootstrapper itself, so that the options do not tell all.
	Edits bool `json:"Edits"`
	// SetsHostname is set if the host name may not follow instance metadata.
	SetsHostname bool `json:"SetsHostname"`
	// UsesProxy is set if it speaks of an HTTPS proxy.
	UsesProxy bool `json:"UsesProxy"`
	// Ignored says why the node will not use a NodeConfig or its TOML, or is "".
	Ignored string `json:"Ignored"`
	// PassedOver is set if the node goes on without that part, where otherwise it stops.
	PassedOver bool `json:"PassedOver"`
	// Packed is set if its text lies under gzip, or under more than the base64 that EC2 adds.
	Packed bool `json:"Packed"`
	// HasBootstrapLine is set if exactly one line of its text begins with the path of bootstrap.sh.
	HasBootstrapLine bool `json:"HasBootstrapLine"`
	// SpeltOnce holds those of its DNS addresses and service ranges that stand in its text just once, and so mean nothing else
	// there.
	SpeltOnce []string    `json:"SpeltOnce"`
	From      fact.Origin `json:"From"`
}

// A Bootstrap is one call of a bootstrapper, or all the documents that one will merge.
type Bootstrap struct {
	By       Bootstrapper `json:"By"`
	Settings Settings     `json:"Settings"`
	// Open is set if options that are worked out at boot may add to Settings.
	Open bool `json:"Open"`
	// Conditional is set if the script may not reach the call.
	Conditional bool `json:"Conditional"`
	// KubeletConfig is what it lays over the bootstrapper's own KubeletConfiguration.
	KubeletConfig Settings    `json:"KubeletConfig"`
	KubeletFlags  CommandLine `json:"KubeletFlags"`
	ProxyFlags    CommandLine `json:"ProxyFlags"`
	From          fact.Origin `json:"From"`
}
