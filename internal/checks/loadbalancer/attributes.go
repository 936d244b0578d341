package loadbalancer

import (
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// setAttribute returns the step that turns one of a backend's attributes the other way, in the place that decides it.
// lead is a sentence without its end.
func setAttribute(s *snapshot.Snapshot, b *lbowner.Backend, name string, now targets.Attribute, lead string) check.Remedy {
	r, value := b.Request, strconv.FormatBool(!now.IsOn)
	switch {
	case b.Route != nil:
		where := "a TargetGroupConfiguration for Service " + b.ServiceKey
		if layer, isSet := b.Settings.Setter(func(t kube.TargetSettings) bool { return t.Attributes[name] != "" }); isSet {
			where = "TargetGroupConfiguration " + layer.Config.Key()
		}
		return check.Do(
			lead + ": in " + where + ", give targetGroupAttributes the entry {key: " + name + `, value: "` + value + `"}.`,
		)
	case now.Annotation == targets.HeaderAnnotation && now.IsOn:
		return annotateByHand(s, lead, r.Service, now.Annotation, "")
	case now.Annotation == targets.HeaderAnnotation:
		return annotateByHand(s, lead, r.Service, now.Annotation, "*")
	case now.Annotation != "" && now.Annotation != targets.AttributesAnnotation: // these speak of single ports
		return check.Do(
			lead + " for port " + b.Port.String() + ", in the annotation " + now.Annotation + " of " + b.ServiceKey + ".",
		)
	case targets.IsSetByAnnotations(b):
		others := xslices.Without(lbannotation.SplitList(r.Service.Annotations[targets.AttributesAnnotation]),
			func(pair string) bool { return strings.HasPrefix(pair, name+"=") })
		return annotateByHand(s, lead, r.Service, targets.AttributesAnnotation, strings.Join(append(others, name+"="+value), ","))
	}
	group, exists := targets.GroupOf(s, b).Get()
	if !exists {
		return check.Do(
			lead + " on the target group once it exists. This release of " + ownerName(r) + " has no annotation for it.",
		)
	}
	command := s.AWS("elbv2", "modify-target-group-attributes", "--target-group-arn", group,
		"--attributes", "Key="+name+",Value="+value)
	return check.Do(lead+", also in any code that defines the target group:", command).About(aws.TargetGroups.Ref(group))
}

// annotateByHand is for a change that fix must not make, since something else has to change with it. "" removes the key.
func annotateByHand(s *snapshot.Snapshot, lead string, service *kube.Service, key, value string) check.Remedy {
	change, word := "set "+key+": "+shell.JSON(value), key+"="+value
	if value == "" {
		change, word = "remove "+key, key+"-"
	}
	if service.Proposed {
		return check.Do(lead + ": in " + service.From.String() + ", under metadata.annotations, " + change + ".")
	}
	return check.Do(lead+":", s.Kubectl(service.Namespace, "annotate", "--overwrite", "service", service.Name, word))
}
