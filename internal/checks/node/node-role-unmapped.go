package node

import (
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/credentials"
	"github.com/kubeseam/kubeseam/internal/model/hosts"
	"github.com/kubeseam/kubeseam/internal/model/nodename"
	"github.com/kubeseam/kubeseam/internal/model/signin"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var roleUnmapped = &check.Check{
	Name:       "node-role-unmapped",
	Title:      "The cluster does not take a node's IAM role for a node",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{hosts.Needs, signin.Needs, kube.AutoNodeClasses},
	Hops:       hop.SignIn,
	AffectedBy: []edit.Kind{edit.AccessEntry, edit.AuthLine},
	Lines: check.Explains(`NodeCreationFailure: Instances failed to join the kubernetes cluster`, notJoined...).
		Or(`"Unable to register node with API server" err="Unauthorized"`, `Unable to register node with API server`, `(?:kubelet|nodelease|csi_plugin|reflector).*Unauthorized`).
		Or("no serving certificate available for the kubelet").
		OrVaguely("waiting for EKS Node Group (prod:workers) create: unexpected state 'CREATE_FAILED'", groupFailed).
		Or(`kubelet: "Error getting node" err="node "ip-10-0-1-5.ec2.internal" not found"`, ownNodeMissing),
	Terraform: check.InTerraform(`keep an entry of type EC2_LINUX or EC2_WINDOWS for the nodes' role.`, "aws_eks_access_entry").
		Or(`keep the nodes' role in mapRoles, or give it an access entry first.`, "kubernetes_config_map", "kubernetes_config_map_v1", "kubernetes_config_map_v1_data").
		InModule(`give the nodes' role an entry in {access_entries} first, or keep aws-auth with the submodule aws-auth.`).
		Since(20, "manage_aws_auth_configmap", `The cause is a new default: since version 20 the module no longer manages aws-auth.`).
		Or(`if the role is made again, replace its access entry with it.`, "aws_iam_role").
		Or(`give the nodes' role an aws_eks_access_entry of type EC2_LINUX, or keep authentication_mode at API_AND_CONFIG_MAP.`, "aws_eks_cluster").
		InModule(`give the nodes' role an entry of type EC2_LINUX in {access_entries}.`),
	Applies: controllers.MayBeEKS,
	Run:     check.Each(hostsWithRoles, judgeRole),
}

// hostsWithRoles adds the instances and the pools of Auto Mode.
func hostsWithRoles(p *check.Pass) check.Subjects[*hosts.Host] {
	list := allHosts(p)
	list.All = append(list.All, xslices.Filter(hosts.Managed(p.Snapshot), func(h *hosts.Host) bool {
		return h.Compute == hosts.AutoMode
	})...)
	if p.AutoMode && !hosts.IsPlanned(p.Snapshot) {
		list.Rest.Add(check.Unlisted(kube.NodePools.Unlisted(p.Snapshot)))
	}
	return list
}

func judgeRole(s *snapshot.Snapshot, h *hosts.Host) check.Verdict {
	if h.Compute == hosts.AutoMode && h.Next {
		return judgeAutoPool(s, h)
	}
	if h.Role.IsAbsent() && controllers.IsEKS(s).Is(true) {
		return check.Fail(check.Fault{
			Cause: "no role " + h.Group, Summary: "These nodes cannot sign in: they have no IAM role.",
			Evidence: fact.EvidenceList{fact.Shows("role in their instance profile", "none", h.Role.From())},
			Why:      "Deleting a role takes it out of its instance profile, and making it again does not put it back.",
			Remedy:   check.Do("Add the node role to the instance profile with aws iam add-role-to-instance-profile."),
		})
	}
	found := signin.OfHost(s, h)
	m, isMapped := found.Get()
	role, hasRole := h.Role.Get()
	if !hasRole || found.IsAbsent() {
		return unlessAutoModeWorks(s, h, found.Gap())
	}
	principal := signin.PrincipalOf(s, role)
	described, gap := signin.Described(s, principal).Unpack()
	switch {
	case described != nil && refusesEC2(described):
		return check.Fail(wrongRoleFault(h, described)).Despite(hosts.ShowReady(h))
	case !isMapped:
		return unlessAutoModeWorks(s, h, found.Gap())
	case m.Flaw != signin.NoFlaw || !m.MakesNode():
		return check.Fail(roleFault(s, h, principal, m)).Despite(hosts.ShowReady(h))
	// An entry can be older than its role, unless a node shows that it works.
	case m.Entry == nil || workingRoles(s)[role.Name]:
		return check.OK()
	}
	return check.OK().Unless(gap)
}

// unlessAutoModeWorks returns the gap as a verdict, unless a node of Auto Mode is Ready and nothing is about to change.
func unlessAutoModeWorks(s *snapshot.Snapshot, h *hosts.Host, gap *fact.Gap) check.Verdict {
	if h.Compute == hosts.AutoMode && h.IsReady() && s.Before == nil {
		return check.OK()
	}
	return check.Unknown(gap)
}

// refusesEC2 reports whether a role's trust policy names EC2 in no statement, so that no instance gets its credentials.
func refusesEC2(role *aws.Role) bool {
	return credentials.OmitsService(role, "ec2.amazonaws.com") && credentials.OmitsService(role, "ec2.amazonaws.com.cn")
}

func wrongRoleFault(h *hosts.Host, role *aws.Role) check.Fault {
	place := "their launch settings"
	switch {
	case h.Class != nil && h.Class.Role != "":
		place = "spec.role of " + h.Source
	case h.Source != "":
		place = h.Source
	}
	return check.Fault{
		Cause:   role.ID,
		Summary: "Nodes with the role " + role.ID + " cannot join: EC2 may not assume it, so they get no credentials.",
		Evidence: fact.EvidenceList{
			fact.Shows("node role", role.ARN, h.Role.From()).About(aws.RoleRef(role.ARN)),
			fact.Shows("its trust policy", "does not name ec2.amazonaws.com", role.From),
		},
		Why: "A role that trusts only pods or people is not one for nodes. Mapping it in the cluster would not help.",
		Remedy: check.Do(
			"Name the nodes' own role in " + place + ". If this one is meant for nodes, let it trust ec2.amazonaws.com.",
		),
	}
}

// rolesOf returns the names of the roles of the hosts that pass a test.
func rolesOf(test func(*hosts.Host) bool) func(*snapshot.Snapshot) map[string]bool {
	return snapshot.Derive(func(s *snapshot.Snapshot) map[string]bool {
		roles := map[string]bool{}
		for _, h := range slices.Concat(hosts.All(s), hosts.Managed(s)) {
			if role, ok := h.Role.Get(); ok && test(h) {
				roles[role.Name] = true
			}
		}
		return roles
	})
}

var workingRoles = rolesOf((*hosts.Host).IsReady)

func roleEvidence(h *hosts.Host, role signin.Principal, m signin.Mapping) fact.EvidenceList {
	shown := fact.Shows("node role", role.ARN(), h.Role.From()).About(aws.RoleRef(role.ARN()), aws.AccessEntries.Ref(role.ARN()))
	return append(fact.EvidenceList{shown}, m.Steps...)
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

func roleFault(s *snapshot.Snapshot, h *hosts.Host, principal signin.Principal, m signin.Mapping) check.Fault {
	fault := check.Fault{
		Cause: principal.Name,
		Why:   roleFlaws[m.Flaw],
		Summary: "Nodes with the role " + principal.Name +
			" cannot join, or stay joined: the API server refuses their kubelets.",
		Evidence: roleEvidence(h, principal, m),
		Remedy:   withAutoModePolicy(s, h, principal, mapAsNode(s, h, principal, m)),
	}
	if refusal, ok := h.Setting(machine.LoggedRefusal); ok {
		fault.Examples.Show(string(machine.LoggedRefusal), refusal.Value, refusal.From)
	}
	switch {
	case m.Flaw == signin.NoFlaw && m.Entry != nil:
		fault.Why = "STANDARD, the default type, is for people and pipelines. It overrides any line in aws-auth, and cannot be changed."
	case m.Flaw == signin.Unparsable:
		fault.Cause, fault.Summary = "mapRoles", "Nodes that only aws-auth maps cannot join, or stay joined: the API server refuses their kubelets."
		fault.Remedy = check.Do("Correct the YAML under mapRoles:", editAWSAuth(s))
	}
	return fault
}

func editAWSAuth(s *snapshot.Snapshot) shell.Command {
	return s.Kubectl("kube-system", "edit", "configmap", "aws-auth")
}

// windowsRoles holds the roles of Windows hosts. A role has one mapping, and that for Windows serves Linux too.
var windowsRoles = rolesOf((*hosts.Host).IsWindows)

// mapAsNode returns the steps that give a host's role the mapping that it needs, in the place that decides today.
func mapAsNode(s *snapshot.Snapshot, h *hosts.Host, principal signin.Principal, m signin.Mapping) check.Remedy {
	cluster := s.Name.Or("")
	entryType, username := "EC2_LINUX", "{{EC2PrivateDNSName}}"
	groups := "system:bootstrappers, system:nodes"
	if windowsRoles(s)[principal.Name] {
		entryType, groups = "EC2_WINDOWS", groups+", "+signin.WindowsProxyGroup
	} else if name := nodename.Kubelet(s, h).Or(nodename.Name{}); h.Compute == hosts.AutoMode || name.Scheme == nodename.InstanceID ||
		(name.Text != "" && name.Text == h.InstanceID()) {
		entryType, username = "EC2", "{{SessionName}}"
	}
	if signin.Mode(s).Is(aws.ConfigMapMode) {
		line := fmt.Sprintf(`- {rolearn: "%s", username: "system:node:%s", groups: [%s]}`, principal.Bare().ARN(), username,
			groups)
		add := edit.Edit{
			Kind:   edit.AuthLine,
			Target: kube.ConfigMaps.Ref(kube.AWSAuthMap),
			Field:  principal.Bare().ARN(),
			New:    edit.To(line),
		}
		found := kube.ConfigMaps.Get(s, kube.AWSAuthMap)
		switch auth, exists := found.Get(); {
		case found.IsAbsent():
			add.Base = edit.NoMap
			return check.Edit(s, "Create aws-auth:", add)
		case slices.Contains([]signin.Flaw{signin.NotMapped, signin.OnlyWithPath, signin.OnlyItsProfile}, m.Flaw) && exists &&
			!auth.Proposed:
			return check.Edit(s, "Add a line for the role to mapRoles in aws-auth:", add)
		}
		return check.Do("Under mapRoles in aws-auth, make this the only line for the role: "+line, editAWSAuth(s))
	}
	create := check.Edit(s, "Give the role an access entry:", edit.Edit{
		Kind: edit.AccessEntry, Target: aws.EKSClusters.Ref(cluster), Field: principal.ARN(), New: edit.To(entryType),
	})
	if m.Entry == nil {
		return create
	}
	return check.Do("Replace the access entry. Whatever else signs in with the role is refused in between:",
		s.AWS("eks", "delete-access-entry", "--cluster-name", cluster, "--principal-arn", m.Entry.ID),
		create.Commands()[0]).ManualIf(true, "it deletes an access entry")
}
