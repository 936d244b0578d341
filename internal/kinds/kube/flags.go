package kube

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

type flagForm int

const (
	valueFlag flagForm = iota + 1
	switchFlag
	urlFlag   // only its scheme, host and port are kept
	listFlag  // repeats add up
	seenFlag  // only that it is set is kept
	tagsFlag  // a list of KEY=VALUE, of which only the keys are kept
	wordsFlag // the same with spaces between them, and colons
)

// flagsInUse are kept of any container. None of them holds a secret.
var flagsInUse = map[string]flagForm{
	"aws-region":                   valueFlag,
	"aws-vpc-id":                   valueFlag,
	"aws-vpc-tags":                 listFlag,
	"cloud-config":                 valueFlag,
	"cloud-provider":               valueFlag,
	"cluster-name":                 valueFlag,
	"controller-class":             valueFlag,
	"default-load-balancer-scheme": valueFlag,
	"default-target-type":          valueFlag,
	"enable-manage-backend-security-group-rules": switchFlag,
	"extra-create-metadata":                      switchFlag,
	"feature-gates":                              listFlag,
	"ingress-class":                              valueFlag,
	"load-balancer-class":                        valueFlag,
	"localip":                                    valueFlag,
	"service-target-eni-security-group-tags":     listFlag,
	"watch-namespace":                            valueFlag,
}

// flagsOfSoftware have names that other programs may use for a secret.
var flagsOfSoftware = map[Software]map[string]flagForm{
	Autoscaler: {"nodes": listFlag, "node-group-auto-discovery": listFlag},
	IngressNginx: {
		"configmap": valueFlag, "ingress-class-by-name": switchFlag, "watch-ingress-without-class": switchFlag,
		"validating-webhook": valueFlag, "watch-namespace-selector": valueFlag,
	},
	LoadBalancerController: {
		"allowed-certificate-authority-arns":    seenFlag,
		"tolerate-non-existent-backend-service": switchFlag,
		"tolerate-non-existent-backend-action":  switchFlag,
		"default-tags":                          tagsFlag,
		"enable-shield":                         switchFlag,
		"enable-waf":                            switchFlag,
		"enable-wafv2":                          switchFlag,
	},
	CertManager: {"config": valueFlag},
	ExternalDNS: {
		"provider":              valueFlag,
		"aws-assume-role":       valueFlag,
		"aws-zone-tags":         tagsFlag,
		"zone-id-filter":        listFlag,
		"dry-run":               switchFlag,
		"source":                listFlag,
		"crd-source-kind":       seenFlag,
		"crd-source-apiversion": seenFlag,
	},
	EBSDriver: {
		"metadata-sources":   valueFlag,
		"extra-tags":         tagsFlag,
		"extra-volume-tags":  tagsFlag,
		"k8s-tag-cluster-id": valueFlag,
	},
	EFSDriver: {"tags": wordsFlag},
	Karpenter: {
		"cluster-endpoint":   urlFlag,
		"eks-control-plane":  switchFlag,
		"interruption-queue": valueFlag,
		"isolated-vpc":       switchFlag,
	},
	ControlPlane: {
		"service-cluster-ip-range": valueFlag, "cluster-cidr": valueFlag, "secure-port": valueFlag,
		"egress-selector-config-file": seenFlag,
	},
	PolicyAgent:   {"enable-network-policy": switchFlag},
	MetricsServer: {"kubelet-port": valueFlag, "kubelet-use-node-status-port": switchFlag, "node-selector": seenFlag},
}

// An older release exits on a newer one's flags, so it is kept that each of those is set.
func init() {
	for name := range compat.LoadBalancerController.Flags {
		if flagsInUse[name] == 0 {
			flagsOfSoftware[LoadBalancerController][name] = seenFlag
		}
	}
}

// MoreFlags is the key in Container.Flags that says that a variable which was not read may hold whole flags.
const MoreFlags = "*"

// commandOf returns the words of a container's command line. One that is a variable as a whole is filled in, if that is known.
func commandOf(c *corev1.Container, variables *variables) []string {
	words := slices.Concat(c.Command, c.Args)
	i := slices.Index(words, "-c")
	isScript := i > 0 && i+1 < len(words) && strings.HasSuffix(words[0], "sh")
	if isScript { // kops once started the control plane through a shell
		words = strings.Fields(shellVariable.ReplaceAllStringFunc(words[i+1], asReference))
	}
	if !slices.ContainsFunc(words, isVariable) {
		return words
	}
	return xslices.FlatMap(words, func(word string) []string {
		switch {
		case !isVariable(word):
			return []string{word}
		case isScript:
			return strings.Fields(variables.expand(strings.Trim(word, `"`)))
		}
		return []string{variables.expand(word)}
	})
}

// asReference spells what a shell would fill in as the kubelet's variables are spelt.
func asReference(use string) string {
	return "$(" + strings.Join(strings.Fields(strings.Trim(use, "$(){}`")), "-") + ")"
}

func isVariable(word string) bool { return strings.HasPrefix(strings.TrimPrefix(word, `"`), "$(") }

// hasHiddenFlags reports whether a variable stands where a flag could, and not as the value of the one before it.
func hasHiddenFlags(words []string) bool {
	for i, word := range words {
		isValue := i > 0 && strings.HasPrefix(words[i-1], "-") && !strings.Contains(words[i-1], "=")
		if isVariable(word) && !isValue {
			return true
		}
	}
	return false
}

// keepAllFlags gives a container the flags that models read.
func keepAllFlags(into *Container, c *corev1.Container, variables *variables) {
	words := commandOf(c, variables)
	keepFlags(into, words, variables, flagsInUse)
	keepFlags(into, words, variables, flagsOfSoftware[into.Software()])
	if hasHiddenFlags(words) && (into.Software() != "" || strings.HasSuffix(into.Program(), "controller-manager")) {
		into.setFlag(MoreFlags, redact.SetElsewhere)
	}
}

func (c *Container) setFlag(name, value string) {
	if c.Flags == nil {
		c.Flags = map[string]string{}
	}
	c.Flags[name] = value
}

// keepFlags adds the flags that forms names.
func keepFlags(into *Container, words []string, variables *variables, forms map[string]flagForm) {
	values := map[string][]string{}
	for i, word := range words {
		name, value, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
		form := forms[name]
		switch {
		case form == 0 || !strings.HasPrefix(word, "-"):
			continue
		case !hasValue && (form == switchFlag || form == seenFlag):
			value = "true"
		case !hasValue && i+1 < len(words):
			value = words[i+1]
		}
		if (form != listFlag && form != tagsFlag) || (len(values[name]) == 1 && values[name][0] == "") {
			delete(values, name)
		}
		values[name] = append(values[name], form.reduce(variables.expand(value)))
	}
	for name, all := range values {
		into.setFlag(name, strings.Join(all, ","))
	}
}

// reduce returns what is kept of a value. For tags that is their keys with commas between them, since a value can hold anything.
func (form flagForm) reduce(value string) string {
	pairs, sign := strings.Split(value, ","), "="
	switch {
	case form == urlFlag && len(VariablesIn(value)) == 1 && isVariable(value) && strings.HasSuffix(value, ")"):
		return value
	case form == urlFlag && !strings.Contains(value, "$("):
		return keptEndpoint(value)
	case (form < seenFlag && form != urlFlag) || value == "":
		return value
	case strings.Contains(value, "$("):
		return "$(" + redact.Cut + ")"
	case form == seenFlag:
		return redact.IsSet
	case form == wordsFlag:
		pairs, sign = strings.Fields(value), ":"
	}
	return strings.Join(xslices.Map(pairs, func(pair string) string {
		// What has no sign may be the rest of a value, and a backslash hides a sign.
		if key, _, isPair := strings.Cut(pair, sign); isPair && !strings.ContainsAny(key, `\,`) {
			return strings.TrimSpace(key)
		}
		return redact.Cut
	}), ",")
}

var (
	variablesInUse = setOf(`AWS_REGION AWS_DEFAULT_REGION AWS_ROLE_ARN
		AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG AWS_VPC_K8S_CNI_EXTERNALSNAT ENABLE_PREFIX_DELEGATION ENABLE_POD_ENI ENABLE_IPv6
		ENABLE_SUBNET_DISCOVERY ENI_CONFIG_LABEL_DEF ENI_CONFIG_ANNOTATION_DEF MAX_ENI MINIMUM_IP_TARGET WARM_ENI_TARGET WARM_IP_TARGET
		WARM_PREFIX_TARGET CALICO_NETWORKING_BACKEND CALICO_IPV4POOL_CIDR CALICO_IPV4POOL_IPIP CALICO_IPV4POOL_VXLAN IPALLOC_RANGE`)
	// Of these only that they are set is kept.
	variablesSeen = setOf(`AWS_ACCESS_KEY_ID AWS_SHARED_CREDENTIALS_FILE AWS_CONFIG_FILE AWS_PROFILE AWS_WEB_IDENTITY_TOKEN_FILE
		AWS_CONTAINER_CREDENTIALS_FULL_URI CSI_NODE_NAME NODENAME KARPENTER_SERVICE HTTPS_PROXY https_proxy
		ADDITIONAL_ENI_TAGS CLUSTER_ENDPOINT EXTERNAL_DNS_AWS_ZONE_TAGS`)
	// variablesOfSoftware have names that other programs may use for a secret.
	variablesOfSoftware = map[Software]map[string]bool{
		Karpenter: setOf("CLUSTER_ENDPOINT CLUSTER_NAME EKS_CONTROL_PLANE FEATURE_GATES INTERRUPTION_QUEUE ISOLATED_VPC"),
		VPCCNI: setOf(`CLUSTER_NAME AWS_VPC_K8S_CNI_EXCLUDE_SNAT_CIDRS NETWORK_POLICY_ENFORCING_MODE
			POD_SECURITY_GROUP_ENFORCING_MODE`),
		ExternalDNS: setOf(
			"EXTERNAL_DNS_AWS_ASSUME_ROLE EXTERNAL_DNS_DRY_RUN EXTERNAL_DNS_PROVIDER EXTERNAL_DNS_SOURCE EXTERNAL_DNS_ZONE_ID_FILTER",
		),
	}
)

// KeptVariables returns those of the VPC CNI's variables that a model reads.
func KeptVariables(env map[string]string) map[string]string {
	var c corev1.Container
	for name, value := range env {
		c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: value})
	}
	return keptVariables(&variables{container: &c, budget: new(mostExpanded)}, VPCCNI)
}

func keptVariables(all *variables, software Software) (kept map[string]string) {
	for _, variable := range all.container.Env {
		value := variable.Value
		switch {
		case !variablesInUse[variable.Name] && !variablesSeen[variable.Name] && !variablesOfSoftware[software][variable.Name],
			value == "" && variable.ValueFrom == nil:
			continue
		case variable.ValueFrom != nil:
			value = redact.SetElsewhere
			if secret := variable.ValueFrom.SecretKeyRef; secret != nil && secret.Optional != nil && *secret.Optional {
				value = redact.PerhapsSet
			}
		case software == Karpenter && variable.Name == "CLUSTER_ENDPOINT":
			value = redact.SetElsewhere
			if found, _ := all.lookup(variable.Name); found.isKnown {
				value = keptEndpoint(found.value)
			}
		case variablesSeen[variable.Name]:
			value = redact.IsSet
		case strings.Contains(value, "$("):
			value = redact.SetElsewhere
			if found, _ := all.lookup(variable.Name); found.isKnown {
				value = found.value
			}
		}
		if kept == nil {
			kept = map[string]string{}
		}
		kept[variable.Name] = value
	}
	return kept
}
