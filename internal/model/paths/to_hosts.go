package paths

import (
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// ToHosts returns a TCP port on the first interfaces of some machines.
func ToHosts(s *snapshot.Snapshot, port int32, all ...*hosts.Host) Destination {
	return Destination{Target{Port: port, Protocol: inet.TCP}, toEnds(OfHosts(s, all...), dialling{port: port})}
}
