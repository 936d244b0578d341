package dependencies

import (
	"strconv"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
)

// Address returns the host, with the port if one is given.
func (d Dependency) Address() string {
	if d.Port == 0 {
		return d.Host
	}
	return d.Host + ":" + strconv.Itoa(int(d.Port))
}

func (r *reader) evidence(v source, name string, d Dependency) fact.Evidence {
	owner := r.pod.Lasting()
	if v.configMap == "" {
		return fact.Shows("host in "+name+" of "+owner.Key(), d.Address(), v.from).About(owner)
	}
	key := r.pod.Namespace + "/" + v.configMap
	return fact.Shows("host in "+v.key+" of ConfigMap "+key, d.Address(), v.from).About(owner, kube.ConfigMaps.Ref(key))
}
