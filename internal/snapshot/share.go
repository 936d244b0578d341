package snapshot

import (
	"hash/maphash"
	"maps"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/memo"
)

const sharedSlots = 1 << 16

var (
	seed             = maphash.MakeSeed()
	sharedTexts      = memo.New[string](sharedSlots)
	sharedLabels     = memo.New[map[string]string](sharedSlots)
	sharedContainers = memo.New[[]Container](sharedSlots)
)

func shareText(text string) string {
	return sharedTexts.Share(maphash.String(seed, text), text, func(a, b string) bool { return a == b })
}

// Share makes a pod use the same memory as its replicas for what they have in common. None of that is ever changed.
func (p *Pod) Share() {
	p.Namespace, p.Node, p.ServiceAccount, p.Owner = shareText(p.Namespace), shareText(p.Node), shareText(p.ServiceAccount), shareText(p.Owner)
	var labels, containers uint64
	for key, value := range p.Labels {
		labels += maphash.Comparable(seed, [2]string{key, value})
	}
	for i := range p.Containers {
		containers += maphash.Comparable(seed, [3]string{p.Owner, p.Containers[i].Name, p.Containers[i].Image})
	}
	if len(p.Labels) > 0 {
		p.Labels = sharedLabels.Share(labels, p.Labels, maps.Equal)
	}
	if len(p.Containers) > 0 {
		p.Containers = sharedContainers.Share(containers, p.Containers, func(a, b []Container) bool { return slices.EqualFunc(a, b, isSameContainer) })
	}
}

func isSameContainer(a, b Container) bool {
	return a.Name == b.Name && a.Image == b.Image && a.EnvFrom == b.EnvFrom && a.Proxy == nil && b.Proxy == nil && ptr.Equal(a.Readiness, b.Readiness) &&
		maps.Equal(a.Flags, b.Flags) && maps.Equal(a.Env, b.Env) && slices.Equal(a.Ports, b.Ports)
}
