package hop

import "github.com/kubeseam/kubeseam/internal/subject"

const (
	// routing holds the hops between a client and the pods behind a load balancer. No pod or machine depends on them.
	routing = Owner | IngressClass | GatewayClass | Listener | Backend | ALBGroup | Subnets |
		References | Targets | BackendProtocol | Challenge
	// ofPodsAlone holds those that a pod may depend on, and a machine does not.
	ofPodsAlone = StorageClass | FileSystem | Hairpin
)

// offPath gives, for some types of subject, the hops whose findings are neither on such a subject nor the cause of anything on
// its path. A Service has none, since whatever stops its pods or their nodes breaks it too.
var offPath = map[subject.Type]Set{
	"pod":                   routing,
	"deployment":            routing,
	"daemonset":             routing,
	"statefulset":           routing,
	"serviceaccount":        routing,
	"persistentvolumeclaim": routing,
	"node":                  routing | ofPodsAlone,
	"instance":              routing | ofPodsAlone,
	"nodegroup":             routing | ofPodsAlone,
	"nodepool":              routing | ofPodsAlone,
	"nodeclaim":             routing | ofPodsAlone,
	"ec2nodeclass":          routing | ofPodsAlone,
	"fargateprofile":        routing | ofPodsAlone,
}

// BearsOn reports whether findings on the hops can have a say on the path of a subject of the type. Those on no hop always can.
func (s Set) BearsOn(t subject.Type) bool { return s == 0 || s&^offPath[t] != 0 }
