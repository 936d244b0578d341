package aws

import (
	"cmp"
	"strings"

	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// Insights is the kind of Insight.
var Insights = define(Type{
	ID: "insights", Name: "EKS's upgrade insights", Scope: snapshot.InCluster,
	Commands: once("eks list-insights").inCluster(clusterFlag),
}, several[*Insight]("insights", insightsFromAPI).list().common())

// An Insight is one of EKS's own checks before an upgrade that does not pass. It looks back 30 days, and so is only evidence.
type Insight struct {
	Resource
	Name string `json:"Name"`
	// Version is that of Kubernetes which it is about.
	Version string `json:"Version"`
	// Status is WARNING or ERROR.
	Status string `json:"Status"`
	Reason string `json:"Reason"`
}

func insightsFromAPI(in *ekstypes.InsightSummary, from fact.Origin) []snapshot.Record {
	status := value(in.InsightStatus)
	fails := status.Status == ekstypes.InsightStatusValueWarning || status.Status == ekstypes.InsightStatusValueError
	if !fails || in.Category != ekstypes.CategoryUpgradeReadiness {
		return nil
	}
	return []snapshot.Record{&Insight{
		Resource: named(in.Id, nil, from), Name: redact.Message(text(in.Name)), Version: text(in.KubernetesVersion),
		Status: string(status.Status), Reason: redact.Message(text(status.Reason)),
	}}
}

// Evidence quotes it.
func (i *Insight) Evidence() fact.Evidence {
	return fact.Shows("EKS insight "+i.Name, i.Status+": "+cmp.Or(i.Reason, "no reason is given"), i.From).AsQuote()
}

// InsightsOn quotes those on the version that an upgrade has reached, whose names have the words.
func InsightsOn(s *snapshot.Snapshot, words string) (quotes fact.EvidenceList) {
	u, isUpgraded := kube.UpgradeOf(s)
	for _, i := range Insights.Seen(s) {
		if isUpgraded && i.Version == compat.Name(u.ControlPlane) &&
			strings.Contains(strings.ToLower(i.Name), strings.ToLower(words)) {
			quotes.Add(i.Evidence())
		}
	}
	return quotes
}
