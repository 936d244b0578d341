package snapshot

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/shell"
)

// AWS returns an AWS CLI command for the cluster's region and profile.
func (c Cluster) AWS(words ...string) string {
	return shell.Join(slices.Concat([]string{"aws"}, words, c.awsFlags())...)
}

func (c Cluster) awsFlags() []string {
	return slices.Concat(flag("--region", c.Region), flag("--profile", c.Access.Profile))
}

// Kubectl returns a kubectl command for the cluster, in a namespace unless that is "".
func (c Cluster) Kubectl(namespace string, words ...string) string {
	access := slices.Concat(flag("--kubeconfig", c.Access.Kubeconfig), flag("--context", c.Access.Context))
	return shell.Join(slices.Concat([]string{"kubectl"}, flag("-n", namespace), words, access)...)
}

func flag(name, value string) []string {
	if value == "" {
		return nil
	}
	return []string{name, value}
}

// Hint returns what supplies a gap: advice, or one line of commands that runs as it is.
// Keys are those of further records that are wanted of the gap's kind.
func (c Cluster) Hint(gap *fact.Gap, keys ...string) string {
	var command string
	if kind := KindNamed(gap.Kind); kind != nil {
		command = c.Save(kind, append(slices.Clip(keys), gap.Key)...)
	} else if len(gap.Kubectl) > 0 {
		command = into(c.Kubectl("", gap.Kubectl...), gap.SaveAs)
	}
	return strings.TrimSpace(gap.Get + " " + command)
}

func into(command, file string) string {
	if file == "" {
		return command
	}
	return command + " > " + shell.Quote(file)
}

// Save returns the commands that save a kind as input. With keys, they may be for those records alone.
func (c Cluster) Save(kind *Kind, keys ...string) string {
	var commands []string
	switch {
	case kind == ServerVersions:
		return into(c.Kubectl("", "version", "-o", "json"), "version.json")
	case kind == ConfigMaps:
		for _, namespace := range []string{"kube-system", "kube-public"} {
			commands = append(commands, into(c.Kubectl(namespace, "get", "configmaps", "-o", "json"), "configmaps-"+namespace+".json"))
		}
	case kind.Resource != "":
		words := []string{"get", kind.KubectlName()}
		if kind.Namespaced {
			words = append(words, "-A")
		}
		return into(c.Kubectl("", append(words, "-o", "json")...), kind.KubectlName()+".json")
	case !kind.FromAWS():
		return kind.Advice
	}
	for _, call := range kind.calls {
		commands = append(commands, call.line(c, keys))
	}
	return strings.Join(commands, "; ")
}

// KubectlName returns the resource's name, with its group where kubectl would otherwise pick another's.
func (k *Kind) KubectlName() string {
	if k.Group == AutoModeParams.Group {
		return k.Resource + "." + k.Group
	}
	return k.Resource
}
