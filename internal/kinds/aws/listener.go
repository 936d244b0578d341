package aws

import (
	"cmp"
	"slices"
	"strings"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Listeners is the kind of ListenerList.
var Listeners = define(Type{
	ID:   "listeners",
	Name: "load balancer listeners",
	Commands: byKey("elbv2 describe-listeners", "--load-balancer-arn").
		from("elbv2 describe-load-balancers", "LoadBalancers[].LoadBalancerArn"),
	Terraform: conversions{"aws_lb_listener": listenerFromPlan, "aws_alb_listener": listenerFromPlan},
	Pieces:    snapshot.PieceNames{"listener": ListenerPiece{}},
	Unnamed: &Naming{
		Noun:       "load balancer",
		ListedBy:   "describe-load-balancers",
		Candidates: balancersIn,
		Strict:     &StrictNaming{},
	},
}, several[*ListenerList]("Listeners", ListenersFromAPI).flat().common().decisive("Listeners", "Port", "Protocol"))

// A ListenerList holds the listeners of a load balancer that is not classic, whose ID it has.
type ListenerList struct {
	Resource
	Listeners []Listener `json:"Listeners"`
	// Partial is set if it may have further ones.
	Partial bool `json:"Partial"`
	// Forwards holds what the listeners' default actions are known to send to.
	Forwards snapshot.Added[[]Forward] `json:"Forwards"`
	// Certificates holds the ARNs of the listeners' default certificates. The reply does not show their further ones.
	Certificates snapshot.Added[[]string] `json:"Certificates"`
}

// A Listener is a port on which a load balancer answers.
type Listener struct {
	Port     int32  `json:"Port"`
	Protocol string `json:"Protocol"` // in upper case, as in TCP, TLS, UDP, TCP_UDP or HTTPS
}

// A Forward leads from a listener's port to the ARN of a target group.
type Forward struct {
	Port  int32  `json:"Port"`
	Group string `json:"Group"`
}

func (l *ListenerList) forwards() []Forward { return l.Forwards.Fact(l.From).Or(nil) }

func forwardsOf(listener *elbtypes.Listener) (all []Forward) {
	for _, action := range listener.DefaultActions {
		all = append(all, Forward{value(listener.Port), text(action.TargetGroupArn)})
		for _, group := range value(action.ForwardConfig).TargetGroups {
			all = append(all, Forward{value(listener.Port), text(group.TargetGroupArn)})
		}
	}
	return xslices.Without(xslices.Distinct(all), func(f Forward) bool { return f.Group == "" })
}

func (l *ListenerList) isPartial() bool { return l.Partial }
func (l *ListenerList) leaveOpen()      { l.Partial = true }

func (l *ListenerList) include(other pagedRecord) {
	page := other.(*ListenerList)
	l.Listeners = append(l.Listeners, page.Listeners...)
	l.Forwards = snapshot.Keep(slices.Concat(l.forwards(), page.forwards()))
	l.addCertificates(page.Certificates.Fact(page.From).Or(nil)...)
}

func (l *ListenerList) addCertificates(arns ...string) {
	l.Certificates = snapshot.Keep(xslices.SortedSet(slices.Concat(l.Certificates.Fact(l.From).Or(nil), arns)))
}

// ListenerPage is the reply of DescribeListeners.
type ListenerPage struct {
	Listeners             []elbtypes.Listener
	NextMarker, NextToken *string
}

// ListenersFromAPI returns a list for each load balancer. That of an empty reply has no ID.
func ListenersFromAPI(in *ListenerPage, from fact.Origin) (records []snapshot.Record) {
	lists := map[string]*ListenerList{}
	add := func(balancer string) {
		lists[balancer] = &ListenerList{
			Resource: Resource{ID: balancer, From: from}, Partial: cmp.Or(text(in.NextMarker), text(in.NextToken)) != "",
			Certificates: snapshot.Keep[[]string](nil), Forwards: snapshot.Keep[[]Forward](nil),
		}
		records = append(records, lists[balancer])
	}
	if len(in.Listeners) == 0 {
		add("")
	}
	for _, listener := range in.Listeners {
		balancer := text(listener.LoadBalancerArn)
		if balancer == "" {
			return nil // Global Accelerator has Listeners too
		}
		if lists[balancer] == nil {
			add(balancer)
		}
		list := lists[balancer]
		list.Listeners = append(list.Listeners, Listener{Port: value(listener.Port), Protocol: string(listener.Protocol)})
		list.Forwards = snapshot.Keep(append(list.forwards(), forwardsOf(&listener)...))
		list.addCertificates(
			xslices.Map(listener.Certificates, func(c elbtypes.Certificate) string { return text(c.CertificateArn) })...)
	}
	return records
}

func balancersIn(reads snapshot.Reads) map[string][]string {
	words := map[string][]string{}
	for _, balancer := range Balancers.ReadIn(reads...) {
		words[balancer.ID] = []string{balancer.Name, NameInARN(balancer.ID)}
	}
	return words
}

// ListenersOf returns all listeners of a load balancer of either generation.
func ListenersOf(s *snapshot.Snapshot, b *Balancer) fact.Fact[[]Listener] {
	if b.Type == Classic {
		return b.Listeners.Fact(b.From)
	}
	return fact.Then(Listeners.Require(s, b.ID), func(list *ListenerList) fact.Fact[[]Listener] {
		if list.Partial {
			return fact.Unknown[[]Listener](Listeners.Need("all listeners of " + b.Name))
		}
		return fact.Known(list.Listeners, list.From)
	})
}

// ListenersBefore returns those that may send to a target group: all but the ones that are seen to send elsewhere.
func ListenersBefore(s *snapshot.Snapshot, b *Balancer, group string) fact.Fact[[]Listener] {
	var forwards []Forward
	if list, ok := Listeners.Find(s, b.ID); ok {
		forwards = list.forwards()
	}
	return fact.Map(ListenersOf(s, b), func(all []Listener) []Listener {
		return xslices.Filter(all, func(l Listener) bool {
			return slices.Contains(forwards, Forward{l.Port, group}) ||
				!slices.ContainsFunc(forwards, func(f Forward) bool { return f.Port == l.Port })
		})
	})
}

func listenerFromPlan(v terraform.Values) pieces {
	// Only an application load balancer's may leave its protocol out.
	listener := Listener{Port: v.Number("port"), Protocol: strings.ToUpper(cmp.Or(v.Known("protocol"), "HTTP"))}
	if v.IsUnread("protocol") {
		listener.Port = 0
	}
	return pieces{ListenerPiece{Balancer: v.Known("load_balancer_arn"), Listener: listener}}
}

// A ListenerPiece is one listener of a load balancer that exists. With the port 0 it is not known.
type ListenerPiece struct {
	snapshot.Part
	Balancer string `json:"Balancer"`
	Listener
}

// Take implements snapshot.Piece.
func (p ListenerPiece) Take(d *snapshot.Draft) {
	if list, ok := Listeners.Edit(d, p.Balancer); ok {
		list.Listeners = slices.DeleteFunc(list.Listeners, func(l Listener) bool { return l.Port == p.Port })
		list.Partial = list.Partial || p.Port == 0
		list.Forwards = snapshot.Keep(xslices.Without(list.forwards(), func(f Forward) bool { return f.Port == p.Port }))
	}
}

// Put implements snapshot.Piece.
func (p ListenerPiece) Put(d *snapshot.Draft) {
	p.Take(d)
	if list, ok := Listeners.Edit(d, p.Balancer); ok && p.Port != 0 {
		list.Listeners = append(list.Listeners, p.Listener)
	}
}
