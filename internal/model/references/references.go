// Package references judges the certificates, subnets and security groups that are named for a load balancer.
// Each kind of request only says what it names. One set of rules then looks each name up.
//
// It mirrors the listener builders and the resolvers of the AWS Load Balancer Controller, as read at 3.7, and cloud-provider-aws.
package references

import (
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/certificates"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/redact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
)

// Needs is what the model reads.
var Needs = snapshot.Inputs{subnets.Needs, certificates.Needs, kube.Events}

// A Sort is what a reference stands for.
type Sort string

// The values of Sort. They stand in the ids of findings.
const (
	Subnet      Sort = "subnet"
	Group       Sort = "security group"
	Certificate Sort = "certificate"
	// Host is one for which the controller has to discover a certificate. Its name is "" for a listener without any host.
	Host Sort = "host"
)

// A Place is where references are written.
type Place struct {
	Holder subject.Ref
	Object *kube.Meta
	// Field is a path in the object, or the key of an annotation if IsAnnotation.
	Field        string
	IsAnnotation bool
}

func (p Place) String() string { return p.Field + " of " + p.Holder.String() }

// A Reference is one name that the owner has to resolve.
type Reference struct {
	Sort Sort
	Name string
	// Place is, for a Host, where a certificate would be named.
	Place Place
	// Doubt is set if the owner may not read it.
	Doubt *fact.Gap
	// IsIdle is set for a Gateway's port without a route, which the controller does not make yet.
	IsIdle bool
}

// A Flaw is why a reference is of no use.
type Flaw int

// The values of Flaw.
const (
	// Missing is also for a Host that no certificate covers.
	Missing Flaw = iota + 1
	// Elsewhere is in another VPC, region or account.
	Elsewhere
	// OwnName is a security group's name, where the owner takes only its Name tag or its id.
	OwnName
	NoARN
	NotIssued
	Expired
	// Ambiguous is a Host with several certificates, which old controllers refuse.
	Ambiguous
	// Lapsing is the only flaw with which the load balancer works.
	Lapsing
)

// A Problem is a reference with a flaw.
type Problem struct {
	Reference
	Flaw     Flaw
	Evidence fact.EvidenceList
	// Certificate is the one at fault, if it was read.
	Certificate *aws.Certificate
	// Meant is the id that the author must have meant, or "".
	Meant string
}

// A Review is what comes of a request's references. With a gap there may be more of them, or more problems.
type Review struct {
	All      []Reference
	Problems []Problem
	Gap      *fact.Gap
}

// Of reviews a request.
var Of = snapshot.DeriveBy(func(s *snapshot.Snapshot, r *lbowner.Request) Review {
	named := namedBy(s, r)
	review := Review{All: named.all, Gap: named.gap}
	for _, ref := range named.all {
		j := judge{s, r, ref}
		problem, gap := j.run().Unpack()
		if problem != nil {
			gap = fact.FirstGap(ref.Doubt, j.redacted())
		}
		if gap = fact.FirstGap(j.unfilled(), gap); gap != nil {
			review.Gap = fact.FirstGap(review.Gap, gap)
		} else if problem != nil {
			review.Problems = append(review.Problems, *problem)
		}
	}
	return review
})

// A Stage is how far the AWS Load Balancer Controller gets with a request.
type Stage int

// The values of Stage, in the order of its work.
const (
	// NotBuilt gives the event FailedBuildModel. Nothing is changed in AWS.
	NotBuilt Stage = iota
	// NotDeployed gives FailedDeployModel: AWS itself refuses the reference.
	NotDeployed
	Deployed
)

// Stage returns where the problem stops the controller. It looks an id up in the whole region, and a named certificate not at all.
func (p Problem) Stage() Stage {
	switch {
	case p.Flaw == Lapsing, p.IsIdle:
		return Deployed
	case p.Flaw == Elsewhere, p.Sort == Certificate, p.Sort == Host && p.Name == "" && p.Place.IsAnnotation:
		return NotDeployed
	}
	return NotBuilt
}

// StageOf returns how far a request's references let its controller get.
func StageOf(s *snapshot.Snapshot, r *lbowner.Request) fact.Fact[Stage] {
	review, stage := Of(s, r), Deployed
	for _, problem := range review.Problems {
		stage = min(stage, problem.Stage())
	}
	if stage != NotBuilt && review.Gap != nil {
		return fact.Unknown[Stage](review.Gap)
	}
	return fact.Of(stage)
}

// ToRead returns the certificates that a live read has to fetch, as far ends.
func ToRead(s *snapshot.Snapshot) (ends []string) {
	for _, r := range lbowner.Requests(s) {
		for _, ref := range namedBy(s, r).all {
			switch ref.Sort {
			case Host:
				ends = append(ends, aws.AnyCertificate)
			case Certificate:
				ends = append(ends, ref.Name)
			}
		}
	}
	return ends
}

// A judge looks one reference up. Its answer is nil for one that serves.
type judge struct {
	s       *snapshot.Snapshot
	request *lbowner.Request
	Reference
}

type answer = fact.Fact[*Problem]

var serves = fact.Of[*Problem](nil)

func unknown(gap *fact.Gap) answer { return fact.Unknown[*Problem](gap) }

// unless returns the answer if every gap is nil.
func unless(a answer, gaps ...*fact.Gap) answer {
	if gap := fact.FirstGap(gaps...); gap != nil {
		return unknown(gap)
	}
	return a
}

func (j judge) has(flaw Flaw, evidence ...fact.Evidence) *Problem {
	return &Problem{Reference: j.Reference, Flaw: flaw, Evidence: evidence}
}

func (j judge) run() answer {
	switch j.Sort {
	case Subnet:
		return j.subnet()
	case Group:
		return j.group()
	case Certificate:
		return j.certificate()
	}
	return j.host()
}

// unfilled returns the gap for a placeholder. A Gateway's host may be that of any route, and none that exists can have one.
func (j judge) unfilled() *fact.Gap {
	if j.Sort == Host && placeholder.In(j.Name) {
		return placeholder.Gap
	}
	return j.Place.Object.Unfilled(j.Name)
}

var (
	idOrARN = regexp.MustCompile(`^(?:subnet-|sg-|arn:)`)
	// inRealNames is what marks an id as blanked, and can be part of a host or a Name tag.
	inRealNames = regexp.MustCompile(`^\*\.|\b[xX]\b`)
)

// redacted returns the gap if a name that has failed may have been blanked by hand.
// A shell's variable that has reached the cluster is only a wrong value.
func (j judge) redacted() *fact.Gap {
	name := j.Name
	if j.Place.Object.From.Live || strings.Contains(name, "${") {
		return nil
	}
	if !idOrARN.MatchString(name) {
		name = inRealNames.ReplaceAllString(name, "a")
	}
	return redact.Gap("a "+string(j.Sort)+" in "+j.Place.Holder.String(), name)
}

// isDeleted reports whether the change takes away the record with the reference's name.
func (j judge) isDeleted(kind snapshot.Kind) bool {
	if j.s.Before == nil {
		return false
	}
	_, was := j.s.Before.Record(kind, j.Name)
	_, is := j.s.Record(kind, j.Name)
	return was && !is
}
