package kube

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"sigs.k8s.io/yaml"

	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

func init() {
	for _, t := range types {
		if t.Terraform != "" {
			terraform.Register("kubernetes_"+t.Terraform, t.Kind, t.fromPlan)
		}
	}
	terraform.Register("kubernetes_daemonset", DaemonSets, TypeOf(DaemonSets).fromPlan) // its name before version 1
	terraform.Register("kubernetes_manifest", nil, manifestFromPlan)
	terraform.Register("kubectl_manifest", nil, yamlFromPlan)
	terraform.Register(terraform.HelmRelease, nil, releaseFromPlan)
	for _, name := range []string{"cron_job", "horizontal_pod_autoscaler", "pod_security_policy"} {
		terraform.Register("kubernetes_"+name, nil, otherFromPlan)
	}
	// These edit objects that others own.
	for _, name := range []string{"annotations", "labels", "env", "node_taint"} {
		terraform.Register("kubernetes_"+name, nil, unread)
	}
}

// inOldVersions holds the provider's resources that write a version which Kubernetes has removed.
var inOldVersions = map[string]struct{ api, kind string }{
	"kubernetes_cron_job":                          {"batch/v1beta1", "CronJob"},
	"kubernetes_horizontal_pod_autoscaler_v2beta2": {"autoscaling/v2beta2", "HorizontalPodAutoscaler"},
	"kubernetes_ingress":                           {"extensions/v1beta1", "Ingress"},
	"kubernetes_pod_disruption_budget":             {"policy/v1beta1", "PodDisruptionBudget"},
	"kubernetes_pod_security_policy":               {"policy/v1beta1", "PodSecurityPolicy"},
	"kubernetes_pod_security_policy_v1beta1":       {"policy/v1beta1", "PodSecurityPolicy"},
}

// otherFromPlan converts a typed resource of which only the version is read.
func otherFromPlan(v terraform.Values) snapshot.Pieces {
	old, ok := inOldVersions[v.Type]
	if !ok || !v.IsAfter {
		return nil
	}
	metadata := manifestOf(terraform.At(v.Get("metadata"), 0), "metadata")
	return objectPieces(v, map[string]any{"apiVersion": old.api, "kind": old.kind, "metadata": metadata}, false)
}

// fromPlan converts one of the provider's typed resources.
func (t *Type) fromPlan(v terraform.Values) snapshot.Pieces {
	api := t.Versions[0].APIs[0]
	if old, ok := inOldVersions[v.Type]; ok {
		api = old.api
	}
	object := manifestOf(v.Data, "")
	if members, ok := object.(map[string]any); ok {
		members["apiVersion"] = api
		members["kind"] = t.Object
	}
	// The provider leaves much else to the API server, so only these count as not known yet.
	metadata := terraform.At(terraform.At(v.Unknown, "metadata"), 0)
	decisive := []any{
		terraform.At(metadata, "annotations"), terraform.At(metadata, "namespace"),
		terraform.At(v.Unknown, "data"), terraform.At(v.Unknown, "parameters"),
	}
	if t.Kind == NetworkPolicies || t.Kind == Budgets {
		decisive = append(decisive, terraform.At(v.Unknown, "spec"))
	}
	return objectPieces(v, object, terraform.HoldsTrue(decisive))
}

func manifestFromPlan(v terraform.Values) snapshot.Pieces {
	return objectPieces(v, v.Get("manifest"), terraform.HoldsTrue(terraform.At(v.Unknown, "manifest")))
}

func yamlFromPlan(v terraform.Values) snapshot.Pieces {
	var object any
	if yaml.Unmarshal([]byte(v.Text("yaml_body")), &object) != nil || v.IsUnknown("yaml_body") {
		return unread(v)
	}
	return objectPieces(v, object, false)
}

func unread(v terraform.Values) snapshot.Pieces {
	if v.Action == terraform.Keep {
		return nil
	}
	v.MarkUnread()
	if strings.HasSuffix(v.Type, "_manifest") {
		return append(Unread(v.Address), Unseen{Gap: unreadObjects(v.Address)})
	}
	return nil
}

func objectPieces(v terraform.Values, object any, isPending bool) snapshot.Pieces {
	apiVersion, _ := terraform.At(object, "apiVersion").(string)
	kind, _ := terraform.At(object, "kind").(string)
	resource := Lookup(apiVersion, kind)
	at := Place{Origin: v.From(), API: apiVersion, Namespace: v.Known("override_namespace")}
	metadata, _ := terraform.At(object, "metadata").(map[string]any)
	delete(metadata, "uid")
	delete(metadata, "resourceVersion")
	if resource == nil && (kind != "" || !isPending) {
		return otherPieces(object, kind, at)
	}
	// A ConfigMap has no status, so the state shows all of it.
	if metadata != nil && !v.IsAfter && kind == "ConfigMap" {
		metadata["resourceVersion"] = "0"
	}
	raw, err := json.Marshal(object)
	if err != nil || resource == nil {
		return unread(v)
	}
	record, err := resource.Decode(raw, at)
	switch {
	case err != nil || record == nil:
		return unread(v)
	case isPending:
		return snapshot.Pieces{v.UnresolvedIn(resource.Kind, "a part", record.Key())}
	}
	return snapshot.Pieces{snapshot.Whole{Kind: resource.Kind, Record: record}}
}

// otherPieces returns the piece for an object that is in an old version, and of a kind that is not read.
func otherPieces(object any, kind string, at Place) snapshot.Pieces {
	raw, _ := json.Marshal(map[string]any{"metadata": terraform.At(object, "metadata")}) // it was decoded from JSON or YAML
	if other := OtherObjectIn(raw, kind, at); other != nil {
		return snapshot.Pieces{OtherObjects.Whole(other)}
	}
	return nil
}

// The provider's names that are not just those of Kubernetes in snake case. All blocks are lists there.
var (
	listNames = map[string]string{
		"port":                    "ports",
		"container":               "containers",
		"init_container":          "initContainers",
		"rule":                    "rules",
		"path":                    "paths",
		"toleration":              "tolerations",
		"env":                     "env",
		"env_from":                "envFrom",
		"tls":                     "tls",
		"subject":                 "subjects",
		"volume":                  "volumes",
		"volume_mount":            "volumeMounts",
		"webhook":                 "webhooks",
		"match_expressions":       "matchExpressions",
		"match_fields":            "matchFields",
		"node_selector_term":      "nodeSelectorTerms",
		"volume_claim_template":   "volumeClaimTemplates",
		"allowed_topologies":      "allowedTopologies",
		"match_label_expressions": "matchLabelExpressions",
		"ingress":                 "ingress",
		"egress":                  "egress",
		"from":                    "from",
		"to":                      "to",
		"ports":                   "ports",
	}
	// An empty one of these blocks means "all", and a state has null for it.
	meantEmpty = []string{"ingress", "egress", "ports", "pod_selector", "namespace_selector"}
	otherNames = map[string]string{"storage_provisioner": "provisioner", "cluster_ip": "clusterIP", "cluster_ips": "clusterIPs"}
	// The provider has text for these, where Kubernetes tells a number from a name or a percentage.
	numberOrText = []string{"target_port", "service_port", "port", "min_available", "max_unavailable"}
	// Their keys are the user's own.
	mapNames = []string{
		"labels",
		"annotations",
		"selector",
		"match_labels",
		"data",
		"parameters",
		"node_selector",
		"limits",
		"requests",
	}
)

// manifestOf turns the provider's attributes into the object's own JSON.
func manifestOf(value any, name string) any {
	if value == nil && slices.Contains(meantEmpty, name) {
		return map[string]any{}
	}
	members, isObject := value.(map[string]any)
	if !isObject || slices.Contains(mapNames, name) {
		if text, ok := value.(string); ok && slices.Contains(numberOrText, name) {
			if number, err := strconv.Atoi(text); err == nil {
				return number
			}
		}
		return value
	}
	object := map[string]any{}
	for key, member := range members {
		list, isList := member.([]any)
		_, isBlock := terraform.At(member, 0).(map[string]any)
		isBlock = isBlock || (isList && slices.Contains(meantEmpty, key))
		switch {
		case key == "status" || member == nil || member == "" || (isList && len(list) == 0):
		case isBlock && listNames[key] != "" && name != "service": // the port of an Ingress's backend is one
			all := xslices.Map(list, func(block any) any { return manifestOf(block, key) })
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
