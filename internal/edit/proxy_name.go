package edit

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const (
	// nameVariable is kubeseam's own, so that no variable of the pod is overwritten.
	nameVariable = "OWN_NODE_NAME"
	// NameFlag comes last, and so wins over any other.
	NameFlag = "--hostname-override=$(" + nameVariable + ")"
)

// ProxyName passes kube-proxy its Node's name. Its Field is the container, and its Base the
// JSON pointer, within the containers, to the list that takes the flag, such as 0/args.
var ProxyName = define(spec{
	ID: "proxy-name", Noun: "added flag of container", Targets: targets{kube.DaemonSets}, Rights: getAndUpdate, IsShared: true,
	Prepare: func(c snapshot.Cluster, e Edit) shell.Command {
		pod := fields{"spec": fields{"containers": []fields{{"name": e.Field, "env": []fields{nameSource()}}}}}
		return c.Kubectl(e.Target.Namespace, "patch", "daemonset", e.Target.Name, "-p",
			shell.JSON(fields{"spec": fields{"template": pod}}))
	},
	Command: func(c snapshot.Cluster, e Edit) shell.Command {
		flag := fields{"op": "add", "path": "/spec/template/spec/containers/" + e.Base + "/-", "value": NameFlag}
		return c.Kubectl(e.Target.Namespace, "patch", "daemonset", e.Target.Name, "--type=json", "-p", shell.JSON([]fields{flag}))
	},
	Apply: rollOutProxy,
	Risk:  always("it restarts kube-proxy on every node"),
	Get: func(o *Object, e Edit) Value {
		container, list := proxyContainer(o, e)
		switch words, _ := container[list].([]any); {
		case len(words) == 0:
			return To("in a container that is started otherwise")
		case slices.Contains(words, any(NameFlag)):
			return e.New
		}
		return None
	},
	Set: func(o *Object, e Edit, to Value) error {
		container, list := proxyContainer(o, e)
		words, _ := container[list].([]any)
		variables, _ := container["env"].([]any)
		words = slices.DeleteFunc(words, func(word any) bool { return word == NameFlag })
		variables = slices.DeleteFunc(variables, func(variable any) bool { return Walk(variable, "name") == nameVariable })
		if to.IsSet { // a strategic merge, as in the printed command, puts a new variable first
			words, variables = append(words, NameFlag), slices.Insert(variables, 0, any(nameSource()))
		}
		container[list], container["env"] = words, variables
		return nil
	},
})

func nameSource() fields {
	return fields{"name": nameVariable, "valueFrom": fields{"fieldRef": fields{"fieldPath": "spec.nodeName"}}}
}

// proxyContainer returns the container, or nil, and the key of its list that takes the flag.
func proxyContainer(o *Object, e Edit) (container fields, list string) {
	index, list, _ := strings.Cut(e.Base, "/")
	container, _ = Walk(o.Object, "spec", "template", "spec", "containers", index).(fields)
	if container["name"] != e.Field {
		return nil, ""
	}
	return container, list
}

// rollOutProxy gives the DaemonSet and its pods the flag. What the old pods logged goes with them.
func rollOutProxy(d *snapshot.Draft, e Edit) {
	if set, ok := kube.DaemonSets.Edit(d, e.Key()); ok {
		passOwnName(set.Containers, e.Field)
	}
	for _, pod := range kube.Pods.SeenIn(d.Base, e.Target.Namespace) {
		if pod.Owner == kube.DaemonSets.Ref(e.Target.Name) {
			pod, _ = kube.Pods.Edit(d, pod.Key())
			passOwnName(pod.Containers, e.Field)
		}
	}
	for _, files := range machine.Machines.Seen(d.Base) {
		if strings.HasPrefix(files.Pod, e.Key()+"-") {
			d.Forget(machine.Machines, files.Key())
		}
	}
}

func passOwnName(containers []kube.Container, name string) {
	for i, c := range containers {
		if c.Name == name && c.Proxy != nil {
			proxy, value := *c.Proxy, machine.Setting{Value: kube.OwnNodeName, From: trialOrigin}
			proxy.Command.Flags = append(slices.Clip(proxy.Command.Flags), machine.Flag{
				Name: "hostname-override", Setting: value,
			})
			containers[i].Proxy = &proxy
		}
	}
}
