package kube

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

type flagForm int

const (
	valueFlag flagForm = iota + 1
	switchFlag
	listFlag // repeats add up
)

// flagsInUse are the only flags that are kept. None of them holds a secret.
var flagsInUse = map[string]flagForm{
	"aws-vpc-id":                                 valueFlag,
	"cloud-provider":                             valueFlag,
	"cluster-name":                               valueFlag,
	"default-load-balancer-scheme":               valueFlag,
	"default-target-type":                        valueFlag,
	"enable-manage-backend-security-group-rules": switchFlag,
	"feature-gates":                              listFlag,
	"ingress-class":                              valueFlag,
	"load-balancer-class":                        valueFlag,
	"localip":                                    valueFlag,
	"service-target-eni-security-group-tags":     listFlag,
	"watch-namespace":                            valueFlag,
}

func keptFlags(c *corev1.Container) map[string]string {
	words := slices.Concat(c.Command, c.Args)
	if i := slices.Index(words, "-c"); i > 0 && i+1 < len(words) && strings.HasSuffix(words[0], "sh") {
		words = strings.Fields(words[i+1]) // kops once started the control plane through a shell
	}
	var flags map[string]string
	for i, word := range words {
		name, value, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
		form := flagsInUse[name]
		switch {
		case form == 0 || !strings.HasPrefix(word, "-"):
			continue
		case !hasValue && form == switchFlag:
			value = "true"
		case !hasValue && i+1 < len(words):
			value = words[i+1]
		}
		value = expand(value, c.Env)
		if earlier := flags[name]; form == listFlag && earlier != "" {
			value = earlier + "," + value
		}
		if flags == nil {
			flags = map[string]string{}
		}
		flags[name] = value
	}
	return flags
}

// expand fills in $(NAME) as the kubelet does, where the pod spells the value out.
func expand(value string, env []corev1.EnvVar) string {
	if !strings.Contains(value, "$(") {
		return value
	}
	for _, variable := range env {
		if variable.ValueFrom == nil {
			value = strings.ReplaceAll(value, "$("+variable.Name+")", variable.Value)
		}
	}
	return value
}
