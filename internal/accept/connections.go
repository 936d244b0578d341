package accept

import (
	"cmp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/paths"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// addConnections adds one for each source, target, protocol and cluster of an entry.
func (p *parser) addConnections(given map[string][]string, origin fact.Origin) error {
	var targets []paths.Target
	for _, word := range orAny(given["protocol"]) {
		protocol, err := paths.ParseProtocol(word)
		if err != nil {
			return err
		}
		for _, text := range given["reach"] {
			to, err := paths.ParseTarget(text, protocol)
			if err = cmp.Or(err, checkEnd(to, kube.Services)); err != nil {
				return err
			}
			if targets = append(targets, to); len(targets) > mostNeeds {
				return errTooManyNeeds
			}
		}
	}
	if len(targets) == 0 {
		return nil
	}
	for _, text := range given["from"] {
		from, err := paths.ParseEnd(text)
		if err = cmp.Or(err, checkEnd(from)); err != nil {
			return err
		}
		for _, to := range targets {
			to.Namespace = from.Subject.Namespace
			for _, cluster := range orAny(given["cluster"]) {
				p.Connections = append(p.Connections, paths.Need{From: from, To: to, Cluster: cluster, Origin: origin})
			}
			if len(p.Connections) > mostNeeds {
				return errTooManyNeeds
			}
		}
	}
	return nil
}

// checkEnd takes an object only in the form that findings have, which means the same in every run.
func checkEnd(end paths.Target, more ...snapshot.Kind) error {
	if end.Subject.IsZero() || end.Subject.Type == paths.BalancerType {
		return nil
	}
	return checkKind(end.Subject, slices.Concat(paths.Kinds, more), "a host name, an address")
}
