package kube

import (
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/cmdline"
)

// OwnNodeName is what a flag holds where the kubelet will put the name of the pod's Node.
const OwnNodeName = "$(spec.nodeName)"

// A PodProxy is how a pod starts kube-proxy.
type PodProxy struct {
	Command machine.CommandLine `json:"Command"`
	// ConfigMap and ConfigKey say where the file of --config comes from. Both are "" if it is no ConfigMap's.
	ConfigMap string `json:"ConfigMap"`
	ConfigKey string `json:"ConfigKey"`
	// Tail is the field, args or command, to whose end a flag can be added. It is "" if a shell or a script is in between.
	Tail string `json:"Tail"`
}

var shellVariable = regexp.MustCompile(`\$\([^)]*\)|` + "`[^`]*`" + `|\$\{[^}]*\}|\$\w+`)

func convertProxy(c *corev1.Container, variables *variables, volumes []corev1.Volume, from fact.Origin) *PodProxy {
	words := slices.Concat(c.Command, c.Args)
	script := slices.Index(words, "-c") + 1
	inShell := script > 1 && script < len(words) && strings.HasSuffix(words[0], "sh")
	if inShell {
		words = cmdline.Fields(shellVariable.ReplaceAllStringFunc(words[script], func(use string) string {
			if found, _ := variables.lookup(strings.Trim(use, "$(){}")); found.isKnown {
				return found.value
			}
			return cmdline.Computed
		}))
	} else {
		for i, word := range words {
			words[i] = variables.expandOr(word, func(use string, isDefined bool) string {
				if isDefined || len(c.EnvFrom) > 0 {
					return cmdline.Computed
				}
				return use // the kubelet leaves a reference to a variable that the pod lacks as it is
			})
		}
	}
	proxy := &PodProxy{Command: *cmdline.Parse(words, from)}
	isProgram := func(word string) bool {
		return slices.Contains([]string{"kube-proxy", "hyperkube"}, cmdline.Program(word))
	}
	if len(c.Command) > 0 && !slices.ContainsFunc(words, isProgram) {
		proxy.Command.Open = true // a script of the image starts it
	}
	switch {
	case inShell || proxy.Command.Open:
	case len(c.Args) > 0:
		proxy.Tail = "args"
	case len(c.Command) > 0:
		proxy.Tail = "command"
	}
	if file, given := proxy.Command.Last("config"); given {
		proxy.ConfigMap, proxy.ConfigKey = mountedAt(file.Value, c.VolumeMounts, volumes)
	}
	return proxy
}

// mountedAt returns the ConfigMap and its key that a container sees as the file.
func mountedAt(file string, mounts []corev1.VolumeMount, volumes []corev1.Volume) (name, key string) {
	for _, mount := range mounts {
		key := path.Base(file)
		if path.Clean(mount.MountPath) == path.Clean(file) && mount.SubPath != "" {
			key = mount.SubPath
		} else if path.Clean(mount.MountPath) != path.Dir(file) {
			continue
		}
		for _, volume := range volumes {
			if volume.Name != mount.Name || volume.ConfigMap == nil {
				continue
			}
			if i := slices.IndexFunc(volume.ConfigMap.Items, func(item corev1.KeyToPath) bool {
				return item.Path == key
			}); i >= 0 {
				key = volume.ConfigMap.Items[i].Key
			}
			return volume.ConfigMap.Name, key
		}
	}
	return "", ""
}
