package teardown

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var balancersByName = snapshot.Index(aws.AllBalancers, func(b *aws.Balancer) string { return b.Name })

func balancerNamed(s *snapshot.Snapshot, name string) (*aws.Balancer, bool) {
	return xslices.First(balancersByName(s, name))
}

// ownersByName holds the objects whose status shows a load balancer, by its name. Its host name begins with that and a number.
var ownersByName = snapshot.Derive(func(s *snapshot.Snapshot) map[string]subject.Refs {
	owners := map[string]subject.Refs{}
	add := func(ref subject.Ref, hosts []string) {
		for _, host := range hosts {
			label, _, _ := strings.Cut(strings.TrimPrefix(host, "internal-"), ".")
			name := strings.ToLower(label[:max(strings.LastIndexByte(label, '-'), 0)])
			owners[name] = append(owners[name], ref)
		}
	}
	for _, service := range kube.Services.Seen(s) {
		add(kube.Services.Ref(service.Key()), service.Addresses)
	}
	for _, ingress := range kube.Ingresses.Seen(s) {
		add(kube.Ingresses.Ref(ingress.Key()), ingress.Addresses)
	}
	for _, gateway := range kube.Gateways.Seen(s) {
		add(gateway.Subject(), gateway.Addresses)
	}
	return owners
})

// stackTags gives the kind of the object whose key a controller puts into each tag. That of an Ingress group is its name.
var stackTags = map[string]snapshot.Kind{
	"gateway.k8s.aws.alb/stack":       kube.Gateways,
	"gateway.k8s.aws.nlb/stack":       kube.Gateways,
	"ingress.eks.amazonaws.com/stack": kube.Ingresses,
	"ingress.k8s.aws/stack":           kube.Ingresses,
	"kubernetes.io/service-name":      kube.Services,
	"service.eks.amazonaws.com/stack": kube.Services,
	"service.k8s.aws/stack":           kube.Services,
}

// ownersOf returns the objects for which a controller has made a load balancer.
func ownersOf(s *snapshot.Snapshot, name string, tags aws.Tags) subject.Refs {
	for key, kind := range xslices.InKeyOrder(stackTags) {
		if strings.Contains(tags[key], "/") {
			return subject.List(kind.Ref(tags[key]))
		}
	}
	// A proxy copies the address of its Service into the Ingresses and Gateways that it serves.
	owners := ownersByName(s)[strings.ToLower(name)]
	if i := slices.IndexFunc(owners, func(ref subject.Ref) bool { return ref.Type == kube.Services.Spec().Subject }); i >= 0 {
		return owners[i : i+1]
	}
	return owners
}
