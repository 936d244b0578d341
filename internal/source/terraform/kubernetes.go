package terraform

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"sigs.k8s.io/yaml"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/kube"
	"github.com/kubeseam/kubeseam/internal/source/managed"
)

// providerKinds holds the apiVersion and kind of the Kubernetes provider's resources, less their prefix and version.
var providerKinds = map[string][2]string{
	"service": {"v1", "Service"}, "service_account": {"v1", "ServiceAccount"}, "config_map": {"v1", "ConfigMap"},
	"persistent_volume_claim": {"v1", "PersistentVolumeClaim"}, "storage_class": {"storage.k8s.io/v1", "StorageClass"},
	"stateful_set": {"apps/v1", "StatefulSet"}, "deployment": {"apps/v1", "Deployment"}, "daemonset": {"apps/v1", "DaemonSet"}, "daemon_set": {"apps/v1", "DaemonSet"},
	"ingress": {"networking.k8s.io/v1", "Ingress"}, "ingress_class": {"networking.k8s.io/v1", "IngressClass"},
	"cluster_role": {"rbac.authorization.k8s.io/v1", "ClusterRole"}, "cluster_role_binding": {"rbac.authorization.k8s.io/v1", "ClusterRoleBinding"},
	"csi_driver": {"storage.k8s.io/v1", "CSIDriver"}, "api_service": {"apiregistration.k8s.io/v1", "APIService"},
	"mutating_webhook_configuration":   {"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration"},
	"validating_webhook_configuration": {"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"},
}

// These edit objects that others own, or hold what is not converted.
var unreadKinds = []string{"annotations", "labels", "env", "node_taint", "persistent_volume"}

var providerAffixes = regexp.MustCompile(`^kubernetes_|_v\d\w*$`)

func convertKubernetes(v values) pieces {
	name := providerAffixes.ReplaceAllString(v.kind, "")
	if v.kind == "helm_release" || slices.Contains(unreadKinds, name) {
		return v.unread()
	}
	var object any
	unknown := v.unknown
	switch kind, isTyped := providerKinds[name]; {
	case v.kind == "kubectl_manifest":
		if yaml.Unmarshal([]byte(v.text("yaml_body")), &object) != nil || v.isUnknown("yaml_body") {
			return v.unread()
		}
		unknown = nil
	case v.kind == "kubernetes_manifest":
		object, unknown = v.get("manifest"), at(unknown, "manifest")
	case isTyped:
		if v.kind == "kubernetes_ingress" {
			kind[0] = "networking.k8s.io/v1beta1"
		}
		members := manifestOf(v.data, "")
		if members, ok := members.(map[string]any); ok {
			members["apiVersion"], members["kind"] = kind[0], kind[1]
		}
		// The provider leaves much else to the API server.
		metadata := at(at(unknown, "metadata"), 0)
		object, unknown = members, []any{at(metadata, "annotations"), at(metadata, "namespace"), at(unknown, "data"), at(unknown, "parameters")}
	default:
		return nil // a Secret, or another kind that no check uses
	}
	return v.objectPieces(object, holdsTrue(unknown))
}

func (v values) unread() pieces {
	if v.action == snapshot.Keep {
		return nil
	}
	if v.w.unread = append(v.w.unread, v.address); v.kind == "helm_release" || strings.HasSuffix(v.kind, "_manifest") {
		return managed.Unread(v.address)
	}
	return nil
}

func (v values) objectPieces(object any, isPending bool) pieces {
	apiVersion, _ := at(object, "apiVersion").(string)
	kind, _ := at(object, "kind").(string)
	resource := kube.Lookup(apiVersion, kind)
	if resource == nil && (kind != "" || !isPending) {
		return nil
	}
	metadata, _ := at(object, "metadata").(map[string]any)
	delete(metadata, "uid")
	delete(metadata, "resourceVersion")
	// A ConfigMap has no status, so the state shows all of it.
	if metadata != nil && !v.isAfter && kind == "ConfigMap" {
		metadata["resourceVersion"] = "0"
	}
	raw, err := json.Marshal(object)
	if err != nil || resource == nil {
		return v.unread()
	}
	record, err := resource.Decode(raw, kube.Place{Origin: v.from(), Namespace: v.known("override_namespace")})
	switch {
	case err != nil || record == nil:
		return v.unread()
	case isPending:
		return pieces{v.doubt(resource.Kind, "a part", record.Key())}
	}
	return pieces{whole(resource.Kind, record)}
}

// The provider's names that are not just those of Kubernetes in snake case. All blocks are lists there.
var (
	listNames = map[string]string{
		"port": "ports", "container": "containers", "init_container": "initContainers", "rule": "rules", "path": "paths", "toleration": "tolerations",
		"env": "env", "env_from": "envFrom", "tls": "tls", "subject": "subjects", "volume": "volumes", "volume_mount": "volumeMounts", "webhook": "webhooks",
		"match_expressions": "matchExpressions", "match_fields": "matchFields", "node_selector_term": "nodeSelectorTerms",
		"volume_claim_template": "volumeClaimTemplates", "allowed_topologies": "allowedTopologies", "match_label_expressions": "matchLabelExpressions",
	}
	otherNames = map[string]string{"storage_provisioner": "provisioner", "cluster_ip": "clusterIP", "cluster_ips": "clusterIPs"}
	// Their keys are the user's own.
	mapNames = []string{"labels", "annotations", "selector", "match_labels", "data", "parameters", "node_selector", "limits", "requests"}
)

// manifestOf turns the provider's attributes into the object's own JSON.
func manifestOf(value any, name string) any {
	members, isObject := value.(map[string]any)
	if !isObject || slices.Contains(mapNames, name) {
		if text, ok := value.(string); ok && (name == "target_port" || name == "service_port" || name == "port") {
			if number, err := strconv.Atoi(text); err == nil {
				return number
			}
		}
		return value
	}
	object := map[string]any{}
	for key, member := range members {
		list, isList := member.([]any)
		_, isBlock := at(member, 0).(map[string]any)
		switch {
		case key == "status" || member == nil || member == "" || (isList && len(list) == 0):
		case isBlock && listNames[key] != "" && name != "service": // the port of an Ingress's backend is one
			var all []any
			for _, block := range list {
				all = append(all, manifestOf(block, key))
			}
			object[listNames[key]] = all
		case isBlock && key == "selector":
			object[key] = manifestOf(list[0], "")
		case isBlock:
			object[camelCase(key)] = manifestOf(list[0], key)
		default:
			object[camelCase(key)] = manifestOf(member, key)
		}
	}
	return object
}

func camelCase(name string) string {
	if other := otherNames[name]; other != "" {
		return other
	}
	words := strings.Split(name, "_")
	for i := 1; i < len(words); i++ {
		words[i] = strings.ToUpper(words[i][:min(1, len(words[i]))]) + words[i][min(1, len(words[i])):]
	}
	return strings.Join(words, "")
}
