package controller

import (
	"net/url"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/iac"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/ties"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// SettingMismatch is exported for the other packages that refer to it.
var SettingMismatch = &check.Check{
	Name:     "controller-setting-mismatch",
	Title:    "A controller is told another cluster's name, region, VPC or endpoint, or a queue that does not exist",
	Severity: check.Error,
	Needs:    snapshot.Inputs{ties.Needs, aws.Queues},
	Hops:     hop.Controller,
	Lines: check.Explains("AWS.SimpleQueueService.NonExistentQueue: The specified queue does not exist",
		`NonExistentQueue`, `QueueDoesNotExist`).
		Or("failed to resolve cluster endpoint, ResourceNotFoundException: No cluster found for name: staging",
			`failed to (?:resolve|detect) (?:the )?cluster (?:endpoint|CIDR).*No cluster found`).
		Or("cluster endpoint URL is not valid", `cluster endpoint URL is not valid`, `not a valid cluster-?endpoint URL`).
		Or("InvalidVpcID.NotFound: The vpc ID 'vpc-0123456789abcdef0' does not exist", `InvalidVpcID\.NotFound`),
	Terraform: check.InTerraform("keep the queue, or give it the name that Karpenter is told.", "aws_sqs_queue").
		Or("correct the container's argument or variable.",
			"kubernetes_deployment", "kubernetes_deployment_v1", "kubernetes_manifest", "kubectl_manifest"),
	Applies: controllers.MayBeOnAWS,
	Run:     check.Each(installations, judgeSettings),
}

func installations(p *check.Pass) check.Subjects[ties.Installation] {
	all, unlisted := ties.Installations(p.Snapshot)
	return check.List(all, func(in ties.Installation) subject.Refs { return subject.List(in.Subject) }, unlisted...)
}

// A setting is one option of a controller, as it is set.
type setting struct {
	ties.Installation
	kube.Option
	ties.Told
	from fact.Origin
}

// A mismatch is what is wrong with a setting.
type mismatch struct {
	// flaw follows the value and "which", and right is the value that it should have, or "" if that is not known.
	flaw, right string
	evidence    fact.EvidenceList
}

func judgeSettings(s *snapshot.Snapshot, in ties.Installation) check.Verdict {
	if in.Software == kube.Autoscaler && in.Container.HidesFlag("cloud-provider") {
		return check.Unknown(fact.Need("whether "+in.Subject.String()+" scales groups of AWS",
			"its manifest with --cloud-provider spelt out"))
	}
	return check.ForEach(kube.Options[in.Software], func(option kube.Option) check.Verdict {
		found := in.Told(s, option)
		told, gap := found.Unpack()
		if release, ok := iac.ReleaseAt(s, in.Workload.From); ok && gap != nil && option.ChartValue != "" && gap.Kind == "" {
			gap = &fact.Gap{
				Needs: "the " + string(
					option.Tie,
				) + " that " + release.Address + " gives its controller, which the plan does not spell out",
				Get:   "set " + option.ChartValue + " to a plain value, or check again after the apply",
				Tried: true,
			}
		}
		switch {
		case gap != nil:
			return check.Unknown(gap)
		case found.IsAbsent() && option.Tie == kube.TieName:
			return judgeNameless(s, in, option)
		case found.IsAbsent(): // it finds out by itself, which metadata-unreachable judges
			return check.OK()
		case placeholder.In(told.Value) && in.Workload.Proposed:
			return check.Unknown(placeholder.Gap)
		}
		return judgeSetting(s, setting{in, option, told, found.From()})
	})
}

// judgeNameless is for a controller that refuses to start. One that is in the cluster shows that by itself.
func judgeNameless(s *snapshot.Snapshot, in ties.Installation, option kube.Option) check.Verdict {
	// Without a version, it may be a Karpenter that reads its ConfigMap.
	if !in.Workload.Proposed || (in.Software == kube.Karpenter && !controllers.ParseVersion(in.Container.Tag()).Known()) {
		return check.Skip()
	}
	told := ties.Told{Flag: option.Flag, Value: "not set"}
	if len(option.Variables) > 0 {
		told.Flag, told.Variable = "", option.Variables[0]
	}
	name, _ := xslices.First(ties.Names(s).Or(nil))
	fault := settingFault(s, setting{in, option, told, in.Workload.From}, &mismatch{right: name})
	fault.Summary = in.Subject.Name + " is told no cluster name, and does not start."
	fault.Why = "It has no way to find the name out."
	return check.Fail(fault)
}

func judgeSetting(s *snapshot.Snapshot, set setting) check.Verdict {
	wrong, gap := comparisons[set.Tie](s, set.Value).Unpack()
	if gap != nil || wrong == nil {
		return check.OK().Unless(gap)
	}
	values := []string{wrong.right}
	if !strings.Contains(set.Value, "[") { // an IPv6 address
		values = append(values, set.Value)
	}
	return check.Fail(settingFault(s, set, wrong)).Unless(redact.Gap(set.Name()+" of "+set.Subject.String(), values...))
}

// comparisons give nil for a value that is right.
var comparisons = map[kube.Tie]func(s *snapshot.Snapshot, value string) fact.Fact[*mismatch]{
	kube.TieName: func(s *snapshot.Snapshot, value string) fact.Fact[*mismatch] {
		names := ties.Names(s)
		if slices.Contains(names.Or(nil), value) {
			return fact.Of[*mismatch](nil)
		}
		return compare(fact.Map(names, func(all []string) string { return all[0] }), kube.TieName, value)
	},
	kube.TieRegion: func(s *snapshot.Snapshot, value string) fact.Fact[*mismatch] {
		return compare(ties.Region(s), kube.TieRegion, value)
	},
	kube.TieVPC: func(s *snapshot.Snapshot, value string) fact.Fact[*mismatch] {
		return compare(ties.VPC(s), kube.TieVPC, value)
	},
	kube.TieEndpoint: compareEndpoint,
	kube.TieQueue:    compareQueue,
}

func compare(own fact.Fact[string], tie kube.Tie, value string) fact.Fact[*mismatch] {
	return fact.Map(own, func(right string) *mismatch {
		if value == right {
			return nil
		}
		shown := fact.Shows("the cluster's "+strings.TrimPrefix(string(tie), "cluster "), right, own.From())
		return &mismatch{flaw: "is not the cluster's", right: right, evidence: fact.EvidenceList{shown}}
	})
}

func compareEndpoint(s *snapshot.Snapshot, value string) fact.Fact[*mismatch] {
	own := ties.Endpoint(s)
	address, err := url.Parse(value)
	if err != nil || address.Scheme != "https" || address.Hostname() == "" {
		wrong := compare(own, kube.TieEndpoint, value).Or(&mismatch{})
		if wrong == nil {
			return fact.Of(wrong)
		}
		wrong.flaw = "is no URL that begins with https://"
		return fact.Of(wrong)
	}
	host := strings.TrimSuffix(strings.ToLower(address.Hostname()), ".")
	isOfEKS := strings.Contains(host, ".eks.amazonaws.com") || strings.HasSuffix(host, ".api.aws")
	switch isUsualPort := address.Port() == "" || address.Port() == "443"; {
	case strings.EqualFold(own.Or(""), "https://"+host) && isUsualPort:
		return fact.Of[*mismatch](nil)
	case own.IsKnown() && !isOfEKS:
		return fact.Unknown[*mismatch](fact.Need("where "+host+" leads, which Karpenter has for the API endpoint",
			"compare it with the cluster's endpoint by hand"))
	}
	return compare(own, kube.TieEndpoint, value)
}

func compareQueue(s *snapshot.Snapshot, value string) fact.Fact[*mismatch] {
	if i := strings.LastIndexAny(value, ":/"); i >= 0 {
		return fact.Of(&mismatch{flaw: "is an ARN or a URL, where only a name will do", right: value[i+1:]})
	}
	queue := aws.Queues.Get(s, value)
	// Queues are known by name, so this one may hide a namesake in the cluster's region.
	if found, ok := queue.Get(); ok && found.Region != "" && found.Region != ties.Region(s).Or(found.Region) {
		return fact.Unknown[*mismatch](
			fact.Need("whether the cluster's region has a queue "+value+", since the one that was read is in "+found.Region,
				"make the queue in the cluster's region, where Karpenter looks"),
		)
	}
	if !queue.IsAbsent() {
		return fact.Map(queue, func(*aws.Queue) *mismatch { return nil })
	}
	if gap := ties.QueuesGap(s); gap != nil {
		return fact.Unknown[*mismatch](gap)
	}
	wrong := &mismatch{flaw: "does not exist"}
	if from := iac.Remover(s, value, queue.From()); from != queue.From() {
		wrong.evidence.Show("queue "+value, "deleted", from)
	} else {
		wrong.evidence.Add(fact.ShowsAbsence("queue "+value, "not found", from))
	}
	if like, ok := xslices.Find(aws.Queues.Seen(s), func(q *aws.Queue) bool { return strings.EqualFold(q.ID, value) }); ok {
		wrong.right = like.ID
		wrong.evidence.Show("a queue that differs only in case", like.ID, like.From)
	}
	return fact.Of(wrong)
}
