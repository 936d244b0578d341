package kubelet

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/machine"
)

// removals holds, for each minor version, the flags that it is the first to refuse.
var removals = map[int]string{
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

// RemovedIn gives the first minor version that refuses a flag which earlier ones took.
var RemovedIn = func() map[string]int {
	byFlag := map[string]int{}
	for minor, flags := range removals {
		for flag := range strings.FieldsSeq(flags) {
			byFlag[flag] = minor
		}
	}
	return byFlag
}()

// IsScriptOption reports whether a flag is an option of bootstrap.sh that no kubelet ever had.
func IsScriptOption(flag string) bool {
	return RemovedIn[flag] == 0 && slices.Contains(machine.ScriptOptions, flag)
}

// LabelsRestrictedIn is the first minor version that refuses labels, where earlier ones only warn.
const LabelsRestrictedIn = 16
