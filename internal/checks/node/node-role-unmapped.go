package node

import (
	_ "embed"
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/nodename"
	"github.com/kubeseam/kubeseam/internal/model/signin"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed node-role-unmapped.md
var roleUnmappedPage string

var signInNeeds = needs(aws.InstanceProfiles, aws.Roles, aws.Principals, aws.AccessEntries)

var roleUnmapped = &check.Check{
	Name:     "node-role-unmapped",
	Topic:    topic,
	Title:    "The cluster does not take a node's IAM role for a node",
	Severity: check.Error,
	Needs:    signInNeeds,
	Lines: []check.Line{
		check.Explains(`NodeCreationFailure: Instances failed to join the kubernetes cluster`, `NodeCreationFailure`, `failed to join the kubernetes cluster`),
		check.Explains(`"Unable to register node with API server" err="Unauthorized"`, `Unable to register node with API server`, `(?:kubelet|nodelease|csi_plugin|reflector).*Unauthorized`),
	},
	Terraform: []check.Setting{
		{
			Types:  "aws_eks_access_entry",
			Advice: `keep an entry of type EC2_LINUX or EC2_WINDOWS for the nodes' role.`,
		},
		{
			Types:      "kubernetes_config_map kubernetes_config_map_v1 kubernetes_config_map_v1_data",
			Advice:     `keep the nodes' role in mapRoles, or give it an access entry first.`,
			InModule:   `give the nodes' role an entry in {access_entries} first, or keep aws-auth with the submodule aws-auth.`,
			NewDefault: `The cause is a new default: since version 20 the module no longer manages aws-auth.`, Since: 20, Input: "manage_aws_auth_configmap",
		},
		{
			Types:  "aws_iam_role",
			Advice: `if the role is made again, replace its access entry with it.`,
		},
		{
			Types:    "aws_eks_cluster",
			Advice:   `give the nodes' role an aws_eks_access_entry of type EC2_LINUX, or keep authentication_mode at API_AND_CONFIG_MAP.`,
			InModule: `give the nodes' role an entry of type EC2_LINUX in {access_entries}.`,
		},
	},
	Page: roleUnmappedPage,
	Run:  checkRoles,
}

func checkRoles(p *check.Pass) {
	s := p.Snapshot
	if eks := controllers.IsEKS(s); eks.Is(false) {
		return
	}
	all, working := allHosts(p), map[string]bool{}
	for _, h := range all {
		working[h.Role.Value().Name] = working[h.Role.Value().Name] || h.IsReady()
	}
	for _, h := range all {
		found := signin.OfHost(s, h)
		m, role := found.Value(), h.Role.Value()
		switch {
		case h.Role.IsAbsent() && controllers.IsEKS(s).Is(true):
			p.Fail(check.Fault{
				Cause: "no role " + h.Group, Subjects: about(h), Summary: "These nodes cannot sign in: they have no IAM role.",
				Evidence: []fact.Evidence{fact.Shows("role in their instance profile", "none", h.Role.From())},
				Why:      "Deleting a role takes it out of its instance profile, and making it again does not put it back.",
				Remedy:   []check.Step{check.Do("Add the node role to the instance profile with aws iam add-role-to-instance-profile.")},
			})
		case found.IsAbsent() || p.Lacks(about(h), found.Gap()):
		case m.Flaw != signin.NoFlaw || !m.MakesNode():
			p.Fail(roleFault(p, h, m))
		// An entry can be older than its role, unless a node shows that it works.
		case m.Entry == nil || working[role.Name] || !p.Lacks(about(h), signin.Described(s, signin.PrincipalOf(s, role)).Gap()):
			p.OK()
		}
	}
}

var roleFlaws = map[signin.Flaw]string{
	signin.NoFlaw:         "A node needs a user name that begins with system:node:, and the group system:nodes.",
	signin.NotMapped:      "EKS maps the role of a managed node group by itself, and no other. It also removes that mapping when the group is deleted.",
	signin.OnlyIgnored:    "The role is mapped in aws-auth, which the mode API does not read.",
	signin.OnlyWithPath:   "The authenticator sees a role's ARN without its path, so a line that has the path never matches.",
	signin.OnlyItsProfile: "aws-auth names the instance profile, while a node signs in with the role inside it.",
	signin.EntryTooOld:    "The role was made again after its access entry. An entry is tied to the role's id, which is new although the ARN is the same.",
	signin.LinesDisagree:  "aws-auth has several lines for the role that disagree, and only one of them counts.",
	signin.Unparsable:     "When mapRoles does not parse, the authenticator maps no role at all.",
}

func roleFault(p *check.Pass, h *hosts.Host, m signin.Mapping) check.Fault {
	principal := signin.PrincipalOf(p.Snapshot, h.Role.Value())
	fault := check.Fault{
		Cause: principal.Name, Subjects: about(h), Why: roleFlaws[m.Flaw],
		Summary:  "Nodes with the role " + principal.Name + " cannot join, or stay joined: the API server refuses their kubelets.",
		Evidence: append([]fact.Evidence{fact.Shows("node role", principal.ARN(), h.Role.From())}, m.Steps...),
		Remedy:   mapAsNode(p, h, m),
	}
	if refusal, ok := h.Setting(machine.LoggedRefusal); ok {
		fault.Examples = []fact.Evidence{fact.Shows(string(machine.LoggedRefusal), refusal.Value, refusal.From)}
	}
	switch {
	case m.Flaw == signin.NoFlaw && m.Entry != nil:
		fault.Why = "STANDARD, the default type, is for people and pipelines. It overrides any line in aws-auth, and cannot be changed."
	case m.Flaw == signin.Unparsable:
		fault.Cause, fault.Summary = "mapRoles", "Nodes that only aws-auth maps cannot join, or stay joined: the API server refuses their kubelets."
		fault.Remedy = []check.Step{check.Do("Correct the YAML under mapRoles:", editAWSAuth(p))}
	}
	return fault
}

func editAWSAuth(p *check.Pass) string {
	return p.Kubectl("kube-system", "edit", "configmap", "aws-auth")
}

// windowsRoles holds the roles of Windows hosts. A role has one mapping, and that for Windows serves Linux too.
var windowsRoles = snapshot.Derive(func(s *snapshot.Snapshot) map[string]bool {
	roles := map[string]bool{}
	for _, h := range hosts.All(s) {
		if h.IsWindows() {
			roles[h.Role.Value().Name] = true
		}
	}
	return roles
})

// mapAsNode returns the steps that give a host's role the mapping that it needs, in the place that decides today.
func mapAsNode(p *check.Pass, h *hosts.Host, m signin.Mapping) []check.Step {
	s := p.Snapshot
	principal, cluster := signin.PrincipalOf(s, h.Role.Value()), s.Cluster.Name.Or("")
	entryType, username, groups := "EC2_LINUX", "{{EC2PrivateDNSName}}", "system:bootstrappers, system:nodes"
	if windowsRoles(s)[principal.Name] {
		entryType, groups = "EC2_WINDOWS", groups+", "+signin.WindowsProxyGroup
	} else if name := nodename.Kubelet(s, h).Value(); name.Scheme == nodename.InstanceID || (name.Text != "" && name.Text == h.InstanceID()) {
		entryType, username = "EC2", "{{SessionName}}"
	}
	if signin.Mode(s).Is(aws.ConfigMapMode) {
		line := fmt.Sprintf(`- {rolearn: "%s", username: "system:node:%s", groups: [%s]}`, principal.Bare().ARN(), username, groups)
		add := edit.Edit{Kind: edit.AuthLine, Target: "configmap/" + kube.AWSAuthMap, Field: principal.Bare().ARN(), New: edit.To(line)}
		switch auth := kube.ConfigMaps.Of(s).Get(kube.AWSAuthMap); {
		case auth.IsAbsent():
			add.Base = edit.NoMap
			return []check.Step{p.Edit("Create aws-auth:", add)}
		case slices.Contains([]signin.Flaw{signin.NotMapped, signin.OnlyWithPath, signin.OnlyItsProfile}, m.Flaw) && auth.IsKnown() && !auth.Value().Proposed:
			return []check.Step{p.Edit("Add a line for the role to mapRoles in aws-auth:", add)}
		}
		return []check.Step{check.Do("Under mapRoles in aws-auth, make this the only line for the role: "+line, editAWSAuth(p))}
	}
	create := p.Edit("Give the role an access entry:", edit.Edit{Kind: edit.AccessEntry, Target: "cluster/" + cluster, Field: principal.ARN(), New: edit.To(entryType)})
	if m.Entry == nil {
		return []check.Step{create}
	}
	return []check.Step{check.Do("Replace the access entry. Whatever else signs in with the role is refused in between:",
		p.AWS("eks", "delete-access-entry", "--cluster-name", cluster, "--principal-arn", m.Entry.ID), create.Commands[0]).ManualIf(true, "it deletes an access entry")}
}
