package loadbalancer

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func tagSubnets(s *snapshot.Snapshot, ids []string, key string, to edit.Value) (edits []edit.Edit) {
	for _, id := range ids {
		if subnet, ok := aws.Subnets.Find(s, id); ok {
			edits = append(edits, edit.SetTag(edit.SubnetTag, &subnet.Resource, key, to))
		}
	}
	return edits
}

func tagGroup(group *aws.SecurityGroup, key string, to edit.Value) edit.Edit {
	return edit.SetTag(edit.SecurityGroupTag, &group.Resource, key, to)
}

const replaces = "it replaces the load balancer"

var shared = edit.To("shared")

func kindOf(r *lbowner.Request) (kind snapshot.Kind, prefix string) {
	if r.Service != nil {
		return kube.Services, lbannotation.ServicePrefix
	}
	if r.Gateway != nil {
		return kube.Gateways, "" // no annotation configures it
	}
	return kube.Ingresses, lbannotation.IngressPrefix
}

// annotate returns the step that sets an annotation, in the cluster or, for a manifest, in its file.
func annotate(s *snapshot.Snapshot, text string, kind snapshot.Kind, objects []*kube.Meta, key, value string) check.Remedy {
	var edits []edit.Edit
	var manifests []string
	for _, object := range objects {
		if object.Proposed {
			manifests = append(manifests, object.From.String())
		} else {
			edits = append(edits, edit.Annotate(edit.Annotation, kind, object, key, value))
		}
	}
	step := check.Edit(s, text, edits...)
	if len(manifests) > 0 {
		step[0].Text = strings.TrimSuffix(text, ":") + ". In " + prose.List(manifests) + ", under metadata.annotations, set " +
			key + ": " + shell.JSON(value)
	}
	return step
}

// resync returns the step that makes the cloud controller, which watches nothing in AWS, look again.
func resync(s *snapshot.Snapshot, r *lbowner.Request) check.Remedy {
	objects := r.Objects()
	if len(objects) == 0 || !objects[0].Exists() || objects[0].Proposed {
		return nil
	}
	kind, _ := kindOf(r)
	return check.Edit(s, "Then make the controller look again, which a change in AWS does not:", edit.Nudge(kind, objects[0]))
}

// retagSteps returns the tag changes after which discovery finds the zones, as tried on the model.
func retagSteps(s *snapshot.Snapshot, q subnets.Query, plan subnets.Retagging, lead string) check.Remedy {
	var steps check.Remedy
	role := subnets.RoleKey(q.Scheme)
	tags := check.Edit(s, lead, slices.Concat(tagSubnets(s, plan.Role, role, edit.To("1")),
		tagSubnets(s, plan.Cluster, aws.ClusterKey(q.Cluster), shared), tagSubnets(s, plan.Unrole, role, edit.None))...)
	if plan.Works && len(tags.Commands()) > 0 {
		steps.Add(tags)
		if len(plan.Hidden) > 0 {
			steps.Add(
				check.Do(
					"If other clusters use these subnets, add their cluster tags too: they pass over a subnet that has only this one's.",
				),
			)
		}
	}
	return append(steps, lackingSteps(q, plan.Lacking)...)
}

func lackingSteps(q subnets.Query, zones []string) check.Remedy {
	if len(zones) == 0 {
		return nil
	}
	kind := "private subnet"
	if q.Scheme == aws.InternetFacing {
		kind = "subnet with a default route to an internet gateway and"
	} else {
		kind += " with"
	}
	return check.Do("No subnet in " + prose.List(zones) + " is suitable. Make a " + kind +
		" at least 8 free addresses there, tagged " + subnets.RoleKey(q.Scheme) + "=1, or keep the targets out of there.")
}

// needsLegacyTag reports whether the cloud controller knows only the tag that makes kops delete a subnet.
func needsLegacyTag(r *lbowner.Request) bool {
	return r.Owner == lbowner.Cloud && !r.Controller.Version.AtLeast(1, 6)
}

const legacyTagWarning = "Do not add the tag KubernetesCluster, the only one that this version reads: it makes kops delete cluster delete the subnet. " +
	"Upgrade to Kubernetes 1.6 or later, where the cluster's tag valued shared is enough."
