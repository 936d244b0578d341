package compat

import (
	"strings"
	"time"
)

// The sources of this file's tables.
var (
	KubeletSource = Source{"What the kubelet refuses", "the kubelet's flags and release notes", Name(Newest)}
	SkewSource    = Source{
		"How far nodes and runtimes may trail",
		"the version skew policy, and EKS's version notes",
		Name(Newest),
	}
	ImageSource   = Source{"Image families", "Karpenter's pkg/providers/amifamily", Name(Newest)}
	SupportSource = Source{"EKS's standard support", "the EKS user guide", Name(newestWithSupportDate)}
)

// The first minor versions that have each change.
const (
	// LabelsRestrictedIn refuses reserved labels, where earlier ones only warn.
	LabelsRestrictedIn = 16
	// EBSMigratedIn hands in-tree EBS volumes to the CSI driver by default.
	EBSMigratedIn = 23
	// EBSMigrationLockedIn always does.
	EBSMigrationLockedIn = 25
	// GitRepoOffIn mounts gitRepo volumes only with the feature gate GitRepoVolumeDriver.
	GitRepoOffIn = 33
	// GitRepoRemovedIn mounts none.
	GitRepoRemovedIn = 36
	// CgroupV1RefusedIn does not start on cgroup v1, unless failCgroupV1 is false.
	CgroupV1RefusedIn = 35
	// Containerd1UnsupportedIn asks for containerd 2 on EKS. Up to 1.37 the kubelet still runs on containerd 1.
	Containerd1UnsupportedIn = 36
)

// The minor versions for which EKS has images of a family.
const (
	LastWithAL2          = 32
	FirstWithWindows2025 = 35
)

// MostBehind returns by how many minor versions a kubelet or a kube-proxy of the given one may trail an API server.
func MostBehind(minor int) int {
	if minor < 25 {
		return 2
	}
	return 3
}

// removedFlags holds, for each minor version, the flags that its kubelet is the first to refuse.
var removedFlags = map[int]string{
	8:  "api-servers",
	12: "cadvisor-port",
	15: "allow-privileged host-ipc-sources host-network-sources host-pid-sources",
	16: "containerized",
	17: "require-kubeconfig",
	20: "bootstrap-checkpoint-path",
	21: "enable-cadvisor-json-endpoints",
	22: "chaos-chance redirect-container-streaming",
	23: "experimental-bootstrap-kubeconfig seccomp-profile-root",
	24: "cni-bin-dir cni-cache-dir cni-conf-dir docker docker-endpoint docker-env-metadata-whitelist docker-only docker-root " +
		"docker-tls docker-tls-ca docker-tls-cert docker-tls-key dynamic-config-dir experimental-check-node-capabilities-before-mount " +
		"experimental-dockershim-root-directory experimental-logging-sanitization image-pull-progress-deadline network-plugin " +
		"network-plugin-mtu non-masquerade-cidr really-crash-for-testing",
	25: "experimental-kernel-memcg-notification",
	26: "add-dir-header alsologtostderr log-backtrace-at log-dir log-file log-file-max-size logtostderr one-output skip-headers " +
		"skip-log-headers stderrthreshold",
	27: "container-runtime master-service-namespace",
	30: "azure-container-registry-config",
	31: "iptables-drop-bit iptables-masquerade-bit keep-terminated-pod-volumes",
	34: "cloud-config register-schedulable",
	35: "pod-infra-container-image",
	37: "application-metrics-count-limit boot-id-file container-hints containerd containerd-namespace enable-load-reader " +
		"event-storage-age-limit event-storage-event-limit global-housekeeping-interval log-cadvisor-usage machine-id-file " +
		"storage-driver-buffer-duration storage-driver-db storage-driver-host storage-driver-password storage-driver-secure " +
		"storage-driver-table storage-driver-user",
}

// FlagRemovedIn gives the first minor version that refuses a flag which earlier kubelets took.
var FlagRemovedIn = func() map[string]int {
	byFlag := map[string]int{}
	for minor, flags := range removedFlags {
		for flag := range strings.FieldsSeq(flags) {
			byFlag[flag] = minor
		}
	}
	return byFlag
}()

// RemovesFlags reports whether any flag goes after one minor version and up to another.
func RemovesFlags(after, upTo int) bool {
	for minor := range removedFlags {
		if after < minor && minor <= upTo {
			return true
		}
	}
	return false
}

// FlagThatKubeadmDrops is taken out of kubeadm-flags.env by the upgrade that removes it.
const FlagThatKubeadmDrops = "pod-infra-container-image"

const oldestWithSupportDate, newestWithSupportDate = 28, 35

var standardSupportEnds = []string{
	"2024-11-26", "2025-03-23", "2025-07-23", "2025-11-26", "2026-03-23", "2026-07-29", "2026-12-02", "2027-03-27",
}

// StandardSupportEnds returns the day on which a minor version passes into EKS's extended support, if the table has it.
func StandardSupportEnds(minor int) (time.Time, bool) {
	if minor < oldestWithSupportDate || minor > newestWithSupportDate {
		return time.Time{}, false
	}
	day, err := time.Parse(time.DateOnly, standardSupportEnds[minor-oldestWithSupportDate])
	return day, err == nil
}
