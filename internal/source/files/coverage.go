package files

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A savedList is a Kubernetes list, which does not say whether kubectl was given -A or -n.
type savedList struct {
	kind       *snapshot.Kind
	namespaces []string // those that its items are in
	continues  bool
}

const systemNamespace = "kube-system"

// Every cluster has some of these in kube-system, so a list that shows none there was made with -n.
var systemKinds = []*snapshot.Kind{
	snapshot.Pods, snapshot.Services, snapshot.Endpoints, snapshot.EndpointSlices, snapshot.Deployments, snapshot.DaemonSets, snapshot.ConfigMaps,
	snapshot.ServiceAccounts,
}

// settleCoverage decides which namespaces each saved list speaks for.
func settleCoverage(files []*file) {
	known := map[string]bool{"default": true, systemNamespace: true, "kube-public": true, "kube-node-lease": true}
	for _, f := range files {
		for _, list := range f.lists {
			for _, namespace := range list.namespaces {
				known[namespace] = true
			}
		}
	}
	for _, f := range files {
		for _, list := range f.lists {
			f.read.Lists = append(f.read.Lists, snapshot.List{
				Kind: list.kind, Continues: list.continues, Scopes: list.scopes(namespaceInPath(f.read.Source, known)),
			})
		}
	}
}

// scopes returns the namespaces that the list covers, or nil for all.
func (l savedList) scopes(inPath string) []string {
	switch {
	case !l.kind.Namespaced:
		return nil
	case len(l.namespaces) == 0 && inPath != "":
		return []string{inPath}
	case len(l.namespaces) == 1 && l.namespaces[0] == inPath:
		return l.namespaces
	case len(l.namespaces) == 0 || !slices.Contains(systemKinds, l.kind):
		return nil
	case len(l.namespaces) > 1 && (slices.Contains(l.namespaces, systemNamespace) || !provesAbsenceInSystem(l.kind)):
		return nil
	}
	return l.namespaces
}

func provesAbsenceInSystem(kind *snapshot.Kind) bool {
	return kind == snapshot.ConfigMaps || kind == snapshot.Pods || kind == snapshot.Deployments || kind == snapshot.DaemonSets
}

// namespaceInPath returns the namespace that a dump with one list for each has named a file or its folder after.
func namespaceInPath(path string, known map[string]bool) string {
	name := filepath.Base(path)
	for _, part := range []string{strings.TrimSuffix(name, filepath.Ext(name)), filepath.Base(filepath.Dir(path))} {
		if known[part] {
			return part
		}
	}
	return ""
}
