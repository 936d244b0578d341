//go:build policycontroller

// The controller's module needs one file taken out to compile here, which lab/run does.

package lab

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/aws/amazon-network-policy-controller-k8s/api/v1alpha1"
	"github.com/aws/amazon-network-policy-controller-k8s/pkg/resolvers"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeseam/kubeseam/internal/model/netpolicy"
	"github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A mixClient lists a mix's objects. The resolver asks for nothing else.
type mixClient struct {
	client.Client
	mix *testcluster.PolicyMix
}

func (c mixClient) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	asked := new(client.ListOptions).ApplyOptions(options)
	switch list := list.(type) {
	case *corev1.PodList:
		list.Items = listed(asked, c.mix.Pods)
	case *corev1.ServiceList:
		list.Items = listed(asked, c.mix.Services)
	case *corev1.NamespaceList:
		list.Items = listed(asked, xslices.Map(c.mix.Namespaces, func(n corev1.Namespace) *corev1.Namespace { return &n }))
	default:
		return fmt.Errorf("a mix has no %T", list)
	}
	return nil
}

func listed[T any, P interface {
	*T
	metav1.Object
}](asked *client.ListOptions, all []P) (items []T) {
	for _, object := range all {
		if (asked.Namespace == "" || asked.Namespace == object.GetNamespace()) &&
			(asked.LabelSelector == nil || asked.LabelSelector.Matches(labels.Set(object.GetLabels()))) {
			items = append(items, *object)
		}
	}
	return items
}

// askController has the real resolver list addresses and ports, and looks a packet up in them as the agent on the node would.
func askController(t *testing.T, mix *testcluster.PolicyMix, policies []*networkingv1.NetworkPolicy) policyAnswers {
	type end struct {
		address   string
		direction netpolicy.Direction
	}
	allowed := map[end][]v1alpha1.EndpointInfo{}
	for _, policy := range policies {
		ingress, egress, pods, err := resolvers.NewEndpointsResolver(mixClient{mix: mix}, logr.Discard()).
			Resolve(t.Context(), policy)
		must(0, err)(t)
		for _, pod := range pods {
			for _, direction := range policy.Spec.PolicyTypes {
				at := end{string(pod.PodIP), netpolicy.Direction(direction)}
				allowed[at] = append(
					allowed[at],
					map[bool][]v1alpha1.EndpointInfo{true: ingress, false: egress}[direction == "Ingress"]...)
			}
		}
	}
	return func(c netpolicy.Connection, d netpolicy.Direction) bool {
		own, address, port := c.To, c.From.Addresses[0].Addr(), c.Port.From
		if d == netpolicy.Egress {
			own, address = c.From, c.To.Addresses[0].Addr()
			if c.Service != nil && c.Service.ClusterIPs[0] != corev1.ClusterIPNone {
				address, port = netip.MustParseAddr(c.Service.ClusterIPs[0]), c.ServicePort.Port
			}
		}
		pod := podOfPeer(mix, own)
		entries, isIsolated := allowed[end{pod.Status.PodIP, d}]
		return !isIsolated || address.String() == pod.Status.HostIP ||
			slices.ContainsFunc(entries, func(e v1alpha1.EndpointInfo) bool {
				return entryAllows(e, address, corev1.Protocol(c.Port.Protocol.String()), port)
			})
	}
}

func entryAllows(entry v1alpha1.EndpointInfo, address netip.Addr, protocol corev1.Protocol, port int32) bool {
	holds := func(network v1alpha1.NetworkAddress) bool {
		if !strings.Contains(string(network), "/") {
			return string(network) == address.String()
		}
		return netip.MustParsePrefix(string(network)).Contains(address)
	}
	hasPort := func(p v1alpha1.Port) bool {
		return *p.Protocol == protocol &&
			(p.Port == nil || *p.Port == port || (p.EndPort != nil && *p.Port < port && port <= *p.EndPort))
	}
	return holds(entry.CIDR) && !slices.ContainsFunc(entry.Except, holds) &&
		(len(entry.Ports) == 0 || slices.ContainsFunc(entry.Ports, hasPort))
}

func TestPolicyGateAgreesWithTheControllerOfTheVPCCNI(t *testing.T) {
	t.Parallel()
	compareGate(t, testcluster.PoliciesByVPCCNI("true", "true"), askController).require(t, 100, gateOutcomes...)
}
