package edit

import (
	"regexp"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Server changes the API address in the kubeconfig that a ConfigMap holds.
var Server = define(spec{
	ID: "server", Noun: "server", Targets: targets{kube.ConfigMaps},
	Rights: getAndUpdate, OnlyNames: []string{"cluster-info", "kube-proxy"},
	Command: func(c snapshot.Cluster, e Edit) shell.Command {
		return throughFilter(c, e, e.Target.Name, "yaml", "replace", "sed",
			"s|server: https://[][A-Za-z0-9_.:/-]*|server: "+e.New.Text+"|")
	},
	Apply: func(d *snapshot.Draft, e Edit) {
		if m, ok := kube.ConfigMaps.Edit(d, e.Key()); ok {
			m.Kubeconfig = new(*m.Kubeconfig)
			m.Kubeconfig.Server = inet.ParseAddress(e.New.Text, "")
		}
	},
	Risk: always("nodes will use another API address"),
	Same: func(a, b string) bool { return inet.ParseAddress(a, "").Is(inet.ParseAddress(b, "")) },
	Get: func(o *Object, _ Edit) Value {
		if matches := serverLine.FindAllStringSubmatch(kubeconfigIn(o).get(o).Text, -1); len(matches) == 1 {
			return To(matches[0][1])
		}
		return None
	},
	Set: func(o *Object, _ Edit, to Value) error {
		path := kubeconfigIn(o)
		return path.set(o, To(serverLine.ReplaceAllLiteralString(path.get(o).Text, "server: "+to.Text)))
	},
})

var serverLine = regexp.MustCompile(`server: (https://[\]\[A-Za-z0-9_.:/-]*)`)

func kubeconfigIn(o *Object) textPath {
	if path := (textPath{"data", "kubeconfig.conf"}); path.get(o).IsSet {
		return path
	}
	return textPath{"data", "kubeconfig"}
}
