package bootstrap

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Kubelet is what the user asks of the kubelet. Bootstrappers paste its flags into units and
// command lines as they are, so only what ParseKubelet has let through may be in it.
type Kubelet struct {
	labels  map[string]string
	taints  []corev1.Taint
	maxPods int32
}

// ParseKubelet reads labels of the form KEY=VALUE and taints of the form KEY[=VALUE]:EFFECT. No maxPods leaves the image's own
// limit.
func ParseKubelet(labels, taints []string, maxPods int32) (Kubelet, error) {
	k := Kubelet{labels: map[string]string{}, maxPods: maxPods}
	for _, label := range labels {
		if err := k.addLabel(label); err != nil {
			return Kubelet{}, fmt.Errorf("--label %q: %w", label, err)
		}
	}
	for _, taint := range taints {
		if err := k.addTaint(taint); err != nil {
			return Kubelet{}, fmt.Errorf("--taint %q: %w", taint, err)
		}
	}
	return k, nil
}

func validatePair(key, value string) error {
	if len(content.IsLabelKey(key)) > 0 {
		return fmt.Errorf("the key %q is not [DOMAIN/]NAME, where NAME is %s", key, nameRule)
	}
	if len(content.IsLabelValue(value)) > 0 {
		return fmt.Errorf("the value %q is not %s", value, nameRule)
	}
	return nil
}

const nameRule = "up to 63 letters, digits, -, _ and dots, with a letter or digit at each end"

func (k *Kubelet) addLabel(label string) error {
	key, value, hasValue := strings.Cut(label, "=")
	if err := validatePair(key, value); err != nil {
		return err
	}
	switch earlier, repeated := k.labels[key]; {
	case machine.IsReservedLabel(key):
		return fmt.Errorf("the kubelet may not set %s, and would not start; use a domain of your own, or kubectl label", key)
	case !hasValue:
		return fmt.Errorf("it is not KEY=VALUE; for an empty value write %s=", key)
	case repeated && earlier != value:
		return fmt.Errorf("%s already has the value %q", key, earlier)
	}
	k.labels[key] = value
	return nil
}

func (k *Kubelet) addTaint(text string) error {
	pair, effect, _ := strings.Cut(text, ":")
	key, value, _ := strings.Cut(pair, "=")
	if err := validatePair(key, value); err != nil {
		return err
	}
	taint := corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffect(effect)}
	effects := []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute}
	switch {
	case !slices.Contains(effects, taint.Effect):
		return fmt.Errorf("it does not end in :%s, :%s or :%s", effects[0], effects[1], effects[2])
	case slices.ContainsFunc(k.taints, func(other corev1.Taint) bool { return other.MatchTaint(&taint) }):
		return fmt.Errorf("%s already has the effect %s, and the API server would refuse the Node", key, effect)
	}
	k.taints = append(k.taints, taint)
	return nil
}

// IsZero reports whether nothing is asked.
func (k Kubelet) IsZero() bool { return len(k.flags("")) == 0 }

// flags returns the kubelet's flags, with the node's name unless that is "".
func (k Kubelet) flags(nodeName string) (flags []string) {
	var labels, taints []string
	for key, value := range xslices.InKeyOrder(k.labels) {
		labels = append(labels, key+"="+value)
	}
	for _, taint := range k.taints {
		taints = append(taints, taint.ToString())
	}
	add := func(flag, value string) {
		if value != "" {
			flags = append(flags, flag+value)
		}
	}
	add(NameFlag, nodeName)
	add("--node-labels=", strings.Join(labels, ","))
	add("--register-with-taints=", strings.Join(taints, ","))
	if k.maxPods > 0 {
		add("--max-pods=", fmt.Sprint(k.maxPods))
	}
	return flags
}

// NameFlag comes before the node's name, for the kubelet and kube-proxy alike.
const NameFlag = "--hostname-override="
