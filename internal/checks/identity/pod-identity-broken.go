package identity

import (
	"cmp"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/credentials"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

var podIdentityBroken = &check.Check{
	Name:     "pod-identity-broken",
	Title:    "The pods of a Pod Identity association get no credentials from it",
	Severity: check.Error,
	Needs:    snapshot.Inputs{credentials.Needs, aws.Roles},
	Hops:     hop.PodIdentity,
	Lines: noCredentials.
		Or("dial tcp 169.254.170.23:80: connect: connection refused", `169\.254\.170\.23`, `fd00:ec2::23`).
		Or("Error when retrieving credentials from container-role").
		Or("EKS does not have permissions to assume the associated role", `permissions? to assume the associated role`, `AssumeRoleForPodIdentity`).
		Or("is not authorized to perform: sts:TagSession", `not authorized to perform:? sts:TagSession`),
	Terraform: check.InTerraform(`let assume_role_policy allow pods.eks.amazonaws.com both sts:AssumeRole and sts:TagSession.`, "aws_iam_role").
		Or(`add an aws_eks_addon named eks-pod-identity-agent.`, "aws_eks_cluster").
		InModule(`add eks-pod-identity-agent = {} to {addons}.`),
	Applies: controllers.MayBeEKS,
	Run:     check.Each(accounts(aws.Associations), judgePodIdentity),
}

var noCredentials = check.Explains("Unable to locate credentials", `Unable to (?:locate|load) credentials`,
	`NoCredentialProviders`)

func judgePodIdentity(s *snapshot.Snapshot, account *credentials.Account) check.Verdict {
	association, gap := credentials.AssociationOf(s, account.Key).Unpack()
	if association != nil {
		return judgeAssociation(s, account, association)
	}
	if pods := account.PodsWith(credentials.Agent); len(pods) > 0 {
		return check.Unknown(gap, credentials.NoAssociation).About(subjectsOf(account, pods)...)
	}
	return check.Skip()
}

func judgeAssociation(s *snapshot.Snapshot, account *credentials.Account, association *aws.Association) check.Verdict {
	verdict := check.OK().Unless(kube.Pods.In(s, account.Namespace).Gap())
	if !account.InUse() {
		return verdict
	}
	named := fact.Shows("association of ServiceAccount "+
		account.Key, cmp.Or(association.Role, association.AssociationID, "listed"), association.From).
		About(aws.RoleRef(association.Role))
	pods := account.PodsWith(credentials.Agent, credentials.Nothing, credentials.WebIdentity, credentials.ToCome)
	if len(pods) > 0 || len(account.Pods) == 0 {
		verdict.Add(
			judgeAssumption(s, account, association, named).About(append(subjectsOf(account, pods), account.Workloads...)...))
	}
	for _, pod := range account.PodsWith(credentials.Agent, credentials.Nothing) {
		verdict.Add(judgeAgent(s, named, account, pod).About(account.Subject(), pod.Subject()))
	}

	if bare := account.PodsWith(credentials.Nothing); len(bare) > 0 {
		verdict.Add(check.Fail(olderThanAssociation(s, account, association, named, bare)))
	}
	if onIRSA := account.PodsWith(credentials.WebIdentity); len(onIRSA) > 0 {
		fault := olderThanAssociation(s, account, association, named, onIRSA)
		fault.Cause, fault.Severity = "still on IRSA "+account.Key, check.Note
		fault.Summary = "Pods still use IRSA, and their successors will use Pod Identity."
		verdict.Add(check.Fail(fault))
	}
	return verdict
}

func olderThanAssociation(
	s *snapshot.Snapshot,
	account *credentials.Account,
	association *aws.Association,
	named fact.Evidence,
	pods []*kube.Pod,
) check.Fault {
	return check.Fault{
		Cause:    "variables " + account.Key,
		Subjects: subjectsOf(account, pods),
		Summary:  "Pods do not use their association's role: they were created without the agent's address.",
		Evidence: append(fact.EvidenceList{named}, credentials.Equipped(pods[0], association)...),
		Why:      "The webhook adds the address and the token only as a pod is created, and learns of a new association some seconds late.",
		Remedy:   restart(s, "Replace the pods:", pods),
	}
}

func judgeAssumption(
	s *snapshot.Snapshot,
	account *credentials.Account,
	association *aws.Association,
	named fact.Evidence,
) check.Verdict {
	role, trust := credentials.Assumed(s, account, association)
	if gap := fact.FirstGap(role.Gap, trust.Gap); gap != nil || (role.Problem == "" && trust.Problem == "") {
		return check.Unknown(gap)
	}
	name := aws.NameInARN(association.Role)
	fault := check.Fault{
		Cause:    association.Role,
		Examples: append(fact.EvidenceList{named}, trust.Facts...),
		Summary:  "Pods get no AWS credentials: the trust policy of role " + name + " does not admit Pod Identity.",
		Why: "EKS assumes the role as " + credentials.PodIdentityService +
			" and tags the session, so it needs both sts:AssumeRole and sts:TagSession.",
	}
	allow := statement{
		Principal: map[string]string{"Service": credentials.PodIdentityService},
		Action:    credentials.PodIdentityActions,
	}
	if trust.Problem == credentials.WrongCondition { // its owner meant to limit it, so the remedy does too
		fault.Why = "EKS tags the session with the pod's cluster, namespace and ServiceAccount, and every condition on those has to hold."
		allow.Condition = map[string]map[string]string{"StringEquals": {
			"aws:RequestTag/eks-cluster-name":     association.Cluster,
			"aws:RequestTag/kubernetes-namespace": account.Namespace, "aws:RequestTag/kubernetes-service-account": account.Name,
		}}
	}
	fault.Remedy = check.Do(
		"If the pods are meant to have the role, let it trust Pod Identity, here and in the code that owns the role:",
		addStatement(s, association.Role, allow),
	)
	switch {
	case role.Problem != "":
		fault.Examples = append(fault.Examples, role.Facts...)
		fault.Summary, fault.Why = "Pods get no AWS credentials: role "+name+
			" does not exist.", "An association outlasts its role."
		fault.Remedy = check.Do("Create the role again, or name another with aws eks update-pod-identity-association.")
	case trust.Problem == credentials.Denied:
		fault.Why, fault.Remedy = "A Deny statement that matches outweighs every Allow.", liftDenial(s, association.Role)
	}
	return check.Fail(fault)
}

func judgeAgent(s *snapshot.Snapshot, named fact.Evidence, account *credentials.Account, pod *kube.Pod) check.Verdict {
	if pod.Node == "" {
		return check.Skip()
	}
	agent := credentials.AgentOn(s, pod.Node)
	if agent.Gap != nil || agent.Problem == "" {
		return check.Unknown(agent.Gap)
	}
	fault := check.Fault{
		Cause: string(agent.Problem), Examples: append(fact.EvidenceList{named}, agent.Facts...),
		Summary: "Pods get no AWS credentials: eks-pod-identity-agent does not run on their nodes.",
		Why:     "A pod asks the agent on its own node, at a link-local address. No other node's agent can answer.",
	}
	switch agent.Problem {
	case credentials.NoAgent:
		fault.Summary = "Pods get no AWS credentials: eks-pod-identity-agent is not installed."
		cluster := cmp.Or(s.Name.Or(""), "NAME")
		fault.Remedy = check.Do("Install the add-on:",
			s.AWS("eks", "create-addon", "--cluster-name", cluster, "--addon-name", "eks-pod-identity-agent"))
	case credentials.AgentImpossible:
		fault.Remedy = check.Do(
			"Pod Identity does not work on Fargate or Windows. Delete the association and use IRSA, or run the pods on Linux instances.",
		)
	default:
		agents := controllers.Of(s, kube.PodIdentityAgent)[0]
		fault.Subjects = subject.List(account.Subject(), pod.Subject(), kube.Nodes.Ref(pod.Node))
		fault.Remedy = check.Do(
			"Give the agent the tolerations and affinity that put it on these nodes, in the add-on's configuration. This shows what it has:",
			s.Kubectl(agents.Namespace, "describe", agents.Installed.Or("")),
		)
	}
	return check.Fail(fault)
}
