package api

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/apiaddress"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/signin"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

//go:embed admin-lockout.md
var adminLockoutPage string

var adminLockout = &check.Check{
	Name:     "admin-lockout",
	Topic:    topic,
	Title:    "Nobody but the hidden creator is an admin of an EKS cluster, or the caller has no access",
	Severity: check.Warning,
	Needs: []snapshot.Kind{
		kube.ServerVersions, kube.ConfigMaps, kube.RoleBindings, kube.ClusterRoles, machine.Kubeconfigs,
		aws.Callers, aws.Roles, aws.InstanceProfiles, aws.Principals, aws.AccessEntries, aws.AccessPolicies,
	},
	Terraform: adminSettings,
	Lines: []check.Line{
		check.Explains(`error: You must be logged in to the server (Unauthorized)`, `You must be logged in to the server`, `^(?:error: )?Unauthorized`, `the server has asked for the client to provide credentials`),
		check.Explains(`Your current IAM principal doesn't have access to Kubernetes objects on this cluster`, `have access to Kubernetes objects on this cluster`),
	},
	Installers: check.Fields{
		Eksctl: "add under accessConfig.accessEntries a role that will last, with AmazonEKSClusterAdminPolicy and the accessScope cluster.",
	},
	Overlooks: isAnotherCaller,
	Page:      adminLockoutPage,
	Run:       checkAdmins,
}

func checkAdmins(p *check.Pass) {
	s := p.Snapshot
	mode := signin.Mode(s)
	if eks := controllers.IsEKS(s); eks.Is(false) || p.Lacks(nil, mode.Gap()) {
		return
	}
	if judgeNewCluster(p, mode) {
		return
	}
	subjects := []string{"cluster/" + s.Cluster.Name.Or("")}
	judgeCreatorEntry(p)
	judgeModeChange(p, mode, subjects)
	switch admins, gap := signin.Admins(s); {
	case len(admins) > 0:
		p.OK()
	case !p.Lacks(subjects, gap):
		fault := noAdminFault(p, mode, subjects)
		blameChange(s, &fault)
		p.Fail(fault)
	}
	// A kubeconfig that has just listed the Nodes has access, whoever read AWS.
	nodes := kube.Nodes.Of(s).In(snapshot.Everywhere)
	for _, caller := range aws.Callers.Of(s).Seen() {
		if !nodes.IsKnown() || !nodes.From().Live || (s.Before != nil && signin.IsAdmin(s.Before, signin.Parse(caller.ARN)).Is(true)) {
			judgeCaller(p, caller)
		}
	}
}

func noAdminFault(p *check.Pass, mode fact.Fact[aws.AuthMode], subjects []string) check.Fault {
	s := p.Snapshot
	fault := check.Fault{
		Cause: "no admin", Subjects: subjects, Evidence: []fact.Evidence{fact.Shows("authentication mode", string(mode.Value()), mode.From())},
		Summary: "No IAM principal has admin access.",
		Why:     "Neither an access policy, nor system:masters, nor a binding to cluster-admin reaches any principal that is mapped.",
		Remedy:  grantAdmin(p, "With ADMIN_ARN set to a role that will last", `"$ADMIN_ARN"`, nil),
	}
	if mode.Is(aws.ConfigMapMode) {
		fault.Summary = "Only the principal that created the cluster has admin access, and no API shows which that is."
		fault.Why += " If the creator is deleted, nobody can edit aws-auth."
	} else {
		fault.Evidence = append(fault.Evidence, fact.Lacks("admins among the access entries", "none", aws.Principals.Of(s).In(snapshot.Everywhere).From()))
	}
	if auth := kube.ConfigMaps.Of(s).Get(kube.AWSAuthMap); !mode.Is(aws.APIMode) {
		fault.Evidence = append(fault.Evidence, fact.Shows("admins in aws-auth", "none", auth.From()))
	}
	return fault
}

// signsInAs returns the ARN that the cluster sees: the role that the current kubeconfig assumes, or else the caller's own.
func signsInAs(s *snapshot.Snapshot, caller *aws.Caller) (string, fact.Origin) {
	for _, k := range machine.Kubeconfigs.Of(s).Seen() {
		if k.Current && k.Role != "" && apiaddress.IsForCluster(s, k) {
			return k.Role, k.From
		}
	}
	return caller.ARN, caller.From
}

func nameAndSubject(principal signin.Principal) (name, subject string) {
	name = cmp.Or(principal.Name, principal.Kind) // the root user has none
	return name, principal.Kind + "/" + name
}

func isAnotherCaller(s *snapshot.Snapshot, subject string) bool {
	kind, _, _ := strings.Cut(subject, "/")
	return slices.Contains([]string{"role", "user", "federated-user", "root"}, kind) && !slices.ContainsFunc(aws.Callers.Of(s).Seen(), func(caller *aws.Caller) bool {
		arn, _ := signsInAs(s, caller)
		_, own := nameAndSubject(signin.Parse(arn))
		return own == subject
	})
}

func judgeCaller(p *check.Pass, caller *aws.Caller) {
	s := p.Snapshot
	arn, from := signsInAs(s, caller)
	principal := signin.Parse(arn)
	name, subject := nameAndSubject(principal)
	subjects := []string{subject}
	found := signin.Of(s, signin.Query{Principal: principal})
	switch m := found.Value(); {
	case p.Lacks(subjects, found.Gap()):
	case m.Flaw == signin.NoFlaw || m.Flaw == signin.LinesDisagree:
		p.OK()
	case signin.Mode(s).Is(aws.ConfigMapMode):
		p.Unknown(&fact.Gap{Needs: "to know whether the caller, whom aws-auth does not map, created the cluster", Kubectl: []string{"auth", "can-i", "*", "*"}}, subjects...)
	default:
		p.Fail(check.Fault{
			Cause: "caller " + name, Subjects: subjects, IfIntroduced: check.Error,
			Summary:  "The cluster does not know " + name + ", so kubectl and Terraform get Unauthorized with it.",
			Evidence: append([]fact.Evidence{fact.Shows("caller", arn, from)}, m.Steps...),
			Why:      "IAM permissions give no access to Kubernetes. A cluster starts with its creator alone, so one that is made again from elsewhere locks out those who ran the last.",
			Remedy:   grantAdmin(p, "If it should be an admin", arnOf(p, principal), m.Entry),
		})
	}
}

// arnOf returns a principal's ARN as a shell word. A session does not show its role's path, which an access entry needs.
func arnOf(p *check.Pass, principal signin.Principal) string {
	if principal.Kind != "role" || principal.Path != "" {
		return shell.Quote(principal.ARN())
	}
	return `"$(` + p.AWS("iam", "get-role", "--role-name", principal.Name, "--query", "Role.Arn", "--output", "text") + `)"`
}

// grantAdmin takes the principal as a shell word, and its entry that no longer works, if it has one.
func grantAdmin(p *check.Pass, condition, principal string, stale *aws.AccessEntry) (steps []check.Step) {
	eks, _ := aws.EKS(p.Snapshot)
	if eks.AuthMode == aws.ConfigMapMode {
		steps = append(steps, check.Do("Turn access entries on, which takes only IAM permissions and shows the creator. It cannot be undone:",
			p.AWS("eks", "update-cluster-config", "--name", eks.ID, "--access-config", "authenticationMode=API_AND_CONFIG_MAP"),
			p.AWS("eks", "wait", "cluster-active", "--name", eks.ID)))
	}
	var commands []string
	if stale != nil {
		commands = append(commands, p.AWS("eks", "delete-access-entry", "--cluster-name", eks.ID, "--principal-arn", stale.ID))
	}
	policy := "arn:" + cmp.Or(signin.Parse(eks.ARN).Partition, "aws") + ":eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"
	return append(steps, check.Do(condition+", give it an entry and the policy:", append(commands,
		p.AWS("eks", "create-access-entry", "--cluster-name", eks.ID)+" --principal-arn "+principal,
		p.AWS("eks", "associate-access-policy", "--cluster-name", eks.ID, "--policy-arn", policy, "--access-scope", "type=cluster")+" --principal-arn "+principal)...))
}
