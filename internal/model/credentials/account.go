// Package credentials works out how pods get AWS credentials: through IRSA, EKS Pod Identity or instance metadata.
//
// It follows amazon-eks-pod-identity-webhook, the AWS SDKs' credential chain and the EKS user guide.
package credentials

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{controllers.Needs, kube.ServiceAccounts, aws.Associations}

// A Step is one link of a chain, as it was found.
type Step struct {
	Facts fact.EvidenceList
	Gap   *fact.Gap
	// Problem is "" unless the link is broken.
	Problem Problem
}

// A Problem is a way in which a link breaks.
type Problem string

// NoVariables is the problem of a pod that the webhook gave nothing.
const NoVariables Problem = "no variables"

func (s *Step) show(name, value string, from fact.Origin, refs ...subject.Ref) {
	s.Facts.Add(fact.Shows(name, value, from).About(refs...))
}

// An Account is a ServiceAccount's name, with what runs under it.
type Account struct {
	Key, Namespace, Name string
	Pods                 []*kube.Pod
	// Workloads holds those that run or are proposed, as findings name them.
	Workloads subject.Refs
}

// Subject returns the ServiceAccount as findings name it.
func (a *Account) Subject() subject.Ref { return kube.ServiceAccounts.Ref(a.Key) }

// InUse reports whether anything was seen to run under it.
func (a *Account) InUse() bool { return len(a.Pods)+len(a.Workloads) > 0 }

var accountsByKey = snapshot.Derive(func(s *snapshot.Snapshot) map[string]*Account {
	accounts := map[string]*Account{}
	of := func(namespace, name string) *Account {
		key := namespace + "/" + name
		if accounts[key] == nil {
			accounts[key] = &Account{Key: key, Namespace: namespace, Name: name}
		}
		return accounts[key]
	}
	for _, pod := range kube.Pods.Seen(s) {
		if a := of(pod.Namespace, pod.ServiceAccount); !pod.Finished && !pod.Deleting {
			a.Pods = append(a.Pods, pod)
		}
	}
	addWorkloads := func(kind *snapshot.KindOf[*kube.Workload]) {
		for _, w := range kind.Seen(s) {
			if a := of(w.Namespace, w.ServiceAccount); !w.Idle {
				a.Workloads = append(a.Workloads, kind.Ref(w.Key()))
			}
		}
	}
	addWorkloads(kube.Deployments)
	addWorkloads(kube.DaemonSets)
	for _, account := range kube.ServiceAccounts.Seen(s) {
		of(account.Namespace, account.Name)
	}
	for _, association := range aws.Associations.Seen(s) {
		namespace, name, _ := strings.Cut(association.ID, "/")
		of(namespace, name)
	}
	return accounts
})

// Accounts returns every ServiceAccount that anything names, sorted.
var Accounts = snapshot.Derive(func(s *snapshot.Snapshot) []*Account {
	return slices.SortedFunc(maps.Values(accountsByKey(s)), func(a, b *Account) int { return strings.Compare(a.Key, b.Key) })
})

// AccountOf returns the ServiceAccount of a pod of the snapshot.
func AccountOf(s *snapshot.Snapshot, pod *kube.Pod) *Account {
	return accountsByKey(s)[pod.Namespace+"/"+pod.ServiceAccount]
}

// AccountNamed returns the ServiceAccount with a key, whether anything names it or not.
func AccountNamed(s *snapshot.Snapshot, key string) *Account {
	namespace, name, _ := strings.Cut(key, "/")
	return cmp.Or(accountsByKey(s)[key], &Account{Key: key, Namespace: namespace, Name: name})
}

// AssociationOf returns the Pod Identity association of a ServiceAccount. Only EKS has any.
func AssociationOf(s *snapshot.Snapshot, key string) fact.Fact[*aws.Association] {
	association := aws.Associations.Get(s, key)
	if eks := controllers.IsEKS(s); association.Gap() != nil && eks.Is(false) {
		return fact.Absent[*aws.Association](eks.From())
	}
	return association
}

// A Source is where a pod's own settings send the SDK for credentials.
type Source int

// The sources.
const (
	// Nothing leaves the SDK to ask instance metadata.
	Nothing Source = iota
	// Keys are static ones, or a credentials file.
	Keys
	WebIdentity
	Agent
	// ToCome is for a manifest, which the webhook has yet to see.
	ToCome
	// OptedOut is for a pod that tells the webhook to pass its containers over.
	OptedOut
)

// The variables that the webhook sets.
const (
	RoleVariable  = "AWS_ROLE_ARN"
	AgentVariable = "AWS_CONTAINER_CREDENTIALS_FULL_URI"
	TokenVariable = "AWS_WEB_IDENTITY_TOKEN_FILE" //nolint:gosec // A variable's name.
)

// KeyVariable is the one that holds a static key, which the SDKs prefer to any role.
const KeyVariable = "AWS_ACCESS_KEY_ID"

// Variable returns the first value that any of the containers gives a variable, or "".
func Variable(containers []kube.Container, name string) string {
	for i := range containers {
		if value := containers[i].Env[name]; value != "" {
			return value
		}
	}
	return ""
}

// SourceOf returns what a pod was given when it was created.
func SourceOf(pod *kube.Pod) Source {
	source := sourceIn(pod.Containers)
	_, skipsWebhook := pod.Labels["eks.amazonaws.com/skip-pod-identity-webhook"]
	switch {
	case source != Nothing:
		return source
	case !pod.Exists():
		return ToCome
	case pod.Annotations["eks.amazonaws.com/skip-containers"] != "", skipsWebhook:
		return OptedOut
	}
	return Nothing
}

func sourceIn(containers []kube.Container) Source {
	has := func(name string) bool {
		value := Variable(containers, name)
		return value != "" && value != redact.PerhapsSet
	}
	switch {
	case has(KeyVariable):
		return Keys
	case has(AgentVariable):
		return Agent
	case has(RoleVariable) && has(TokenVariable):
		return WebIdentity
	case has("AWS_SHARED_CREDENTIALS_FILE"), has("AWS_CONFIG_FILE"), has("AWS_PROFILE"):
		return Keys
	}
	return Nothing
}

// PodsWith returns the account's pods that have one of the sources.
func (a *Account) PodsWith(sources ...Source) (pods []*kube.Pod) {
	for _, pod := range a.Pods {
		if slices.Contains(sources, SourceOf(pod)) {
			pods = append(pods, pod)
		}
	}
	return pods
}
