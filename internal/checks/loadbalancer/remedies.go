package loadbalancer

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// tagArgument returns a tag as the AWS CLI takes it. Its shorthand gives commas and brackets a meaning.
func tagArgument(key, value string) string {
	if shell.Quote(key+value) != key+value || strings.ContainsAny(key+value, ",=@") {
		tag := map[string]string{"Key": key}
		if value != "" {
			tag["Value"] = value
		}
		list, _ := json.Marshal([]map[string]string{tag}) // strings always marshal
		return string(list)
	}
	if value == "" {
		return "Key=" + key
	}
	return "Key=" + key + ",Value=" + value
}

func createTag(p *check.Pass, ids []string, key, value string) string {
	return p.AWS(slices.Concat([]string{"ec2", "create-tags", "--resources"}, ids, []string{"--tags", tagArgument(key, value)})...)
}

func deleteTag(p *check.Pass, ids []string, key string) string {
	return p.AWS(slices.Concat([]string{"ec2", "delete-tags", "--resources"}, ids, []string{"--tags", tagArgument(key, "")})...)
}

func kindOf(r *lbowner.Request) (kind, prefix string) {
	if r.Service != nil {
		return "service", lbowner.ServicePrefix
	}
	return "ingress", lbowner.IngressPrefix
}

// annotate returns the step that sets an annotation, in the cluster or, for a manifest, in its file.
func annotate(p *check.Pass, text, kind string, objects []*snapshot.Meta, key, value string) check.Step {
	step := check.Do(text)
	var manifests []string
	for _, object := range objects {
		if object.Proposed {
			manifests = append(manifests, object.From.String())
		} else {
			step.Commands = append(step.Commands, p.Kubectl(object.Namespace, "annotate", "--overwrite", kind, object.Name, key+"="+value))
		}
	}
	if len(manifests) > 0 {
		quoted, _ := json.Marshal(value) // a string always marshals, and YAML takes the result
		step.Text = strings.TrimSuffix(text, ":") + ". In " + prose.List(manifests) + ", under metadata.annotations, set " + key + ": " + string(quoted)
	}
	return step
}

// resync returns the step that makes the cloud controller, which watches nothing in AWS, look again.
func resync(p *check.Pass, r *lbowner.Request) []check.Step {
	objects := r.Objects()
	if len(objects) == 0 || !objects[0].Exists() || objects[0].Proposed {
		return nil
	}
	kind, _ := kindOf(r)
	// Any changed annotation will do, and the resource version differs every time.
	return []check.Step{annotate(p, "Then make the controller look again, which a change in AWS does not:", kind, objects[:1],
		"kubeseam.io/resync", cmp.Or(objects[0].ResourceVersion, "1"))}
}

// retagSteps returns the tag changes after which discovery finds the zones, as tried on the model.
func retagSteps(p *check.Pass, q subnets.Query, plan subnets.Retagging, lead string) []check.Step {
	var steps []check.Step
	tags := check.Do(lead)
	if len(plan.Role) > 0 {
		tags.Commands = append(tags.Commands, createTag(p, plan.Role, subnets.RoleKey(q.Scheme), "1"))
	}
	if len(plan.Cluster) > 0 {
		tags.Commands = append(tags.Commands, createTag(p, plan.Cluster, snapshot.ClusterKey(q.Cluster), "shared"))
	}
	if len(plan.Unrole) > 0 {
		tags.Commands = append(tags.Commands, deleteTag(p, plan.Unrole, subnets.RoleKey(q.Scheme)))
	}
	if plan.Works && len(tags.Commands) > 0 {
		steps = append(steps, tags)
		if len(plan.Hidden) > 0 {
			steps = append(steps, check.Do("If other clusters use these subnets, add their cluster tags too: they pass over a subnet that has only this one's."))
		}
	}
	return append(steps, lackingSteps(q, plan.Lacking)...)
}

func lackingSteps(q subnets.Query, zones []string) []check.Step {
	if len(zones) == 0 {
		return nil
	}
	kind := "private subnet"
	if q.Scheme == snapshot.InternetFacing {
		kind = "subnet with a default route to an internet gateway and"
	} else {
		kind += " with"
	}
	return []check.Step{check.Do("No subnet in " + prose.List(zones) + " is suitable. Make a " + kind +
		" at least 8 free addresses there, tagged " + subnets.RoleKey(q.Scheme) + "=1, or keep the targets out of there.")}
}

// needsLegacyTag reports whether the cloud controller knows only the tag that makes kops delete a subnet.
func needsLegacyTag(r *lbowner.Request) bool {
	return r.Owner == lbowner.Cloud && !r.Controller.Version.AtLeast(1, 6)
}

const legacyTagWarning = "Do not add the tag KubernetesCluster, the only one that this version reads: it makes kops delete cluster delete the subnet. " +
	"Upgrade to Kubernetes 1.6 or later, where the cluster's tag valued shared is enough."
