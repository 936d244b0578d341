package network

import (
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/refusal"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/dependencies"
	"github.com/kubeseam/kubeseam/internal/model/paths"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// These are parts of error lines: a data service's name, its usual ports, and the words for a call that gets no answer.
const (
	dataHost = `\.(?:rds|cache|es|kafka\.[a-z0-9-]+)\.amazonaws\.com`
	dataPort = `(?:(?:\.\d+|\]|\.svc|\.local):|\bport[ =])(?:5432|3306|1433|1521|27017|6379|11211|909[2468])\b`
	noAnswer = `(?:timed? ?-?out(?:$|[^=])|ETIMEDOUT|deadline exceeded|no route to host|\(110\b)`
	// A name that is followed by "on ADDRESS" or ends in a colon is one that could not be looked up.
	calledHost = dataHost + `(?::\d|['"/,)]| \(| user=| port| timed)`
)

var dependencyUnreachable = &check.Check{
	Name:       "dependency-unreachable",
	Title:      "A workload cannot reach a database, cache, search domain or Kafka cluster that its settings name",
	Severity:   check.Error,
	Needs:      snapshot.Inputs{dependencies.Needs, paths.Needs, controllers.Needs},
	FarEnds:    dataServices,
	Hops:       hop.Dependency,
	AffectedBy: []edit.Kind{edit.Rule},
	Lines: check.Explains(
		`connection to server at "orders.c9akq2xw7tzu.us-east-1.rds.amazonaws.com" (10.0.3.7), port 5432 failed: timeout expired`,
		calledHost+`.*`+noAnswer, noAnswer+`.*`+calledHost).
		OrVaguely("dial tcp 10.0.3.7:5432: i/o timeout", dataPort+`.*`+noAnswer, noAnswer+`.*`+dataPort).
		OrVaguely("CommunicationsException: Communications link failure", `Communications link failure`,
			`PSQLException: The connection attempt failed`, `Can.t connect to MySQL server.*`+noAnswer, `SQLSTATE\[\w+\].*`+noAnswer,
			`Connection terminated due to connection timeout`, `ORA-12170`, `Login timeout expired`, `Unable to connect to Redis`,
			`Redis\S*Timeout`, `Timed out waiting for a node assignment`, `run out of available brokers`),
	Terraform: check.InTerraform("keep or add a rule for the port and the peer shown above.",
		"aws_security_group_rule", "aws_vpc_security_group_ingress_rule", "aws_vpc_security_group_egress_rule", "aws_security_group").
		Or("keep or add an entry for the ports and the peer shown above, numbered before any that denies them.",
			"aws_network_acl_rule", "aws_network_acl", "aws_default_network_acl").
		Or("keep a group in vpc_security_group_ids that admits these pods.", "aws_db_instance", "aws_rds_cluster", "aws_db_proxy").
		Or("keep or add a route to the range shown above.", "aws_route", "aws_route_table"),
	Applies: controllers.MayBeOnAWS,
	Run:     check.Each(dependants, judgeDependant),
}

func dependants(p *check.Pass) check.Subjects[*dependencies.Workload] {
	s := p.Snapshot
	all := xslices.Filter(dependencies.Workloads(s), func(w *dependencies.Workload) bool { return w.All != nil || w.Gap != nil })
	return check.List(all, func(w *dependencies.Workload) subject.Refs { return subject.List(w.Subject) },
		kube.Pods.Unlisted(s), kube.Deployments.Unlisted(s), kube.DaemonSets.Unlisted(s))
}

func dataServices(s *snapshot.Snapshot) (hosts []string) {
	for _, w := range dependencies.Workloads(s) {
		for _, d := range w.All {
			if host := d.FarEnd(s).Or(""); paths.IsDataService(host) {
				hosts = append(hosts, host)
			}
		}
	}
	return xslices.SortedSet(hosts)
}

func judgeDependant(s *snapshot.Snapshot, w *dependencies.Workload) check.Verdict {
	verdict := check.Unknown(w.Gap)
	var from []*paths.End
	for _, d := range w.All {
		host, gap := d.FarEnd(s).Unpack()
		verdict.Add(check.Unknown(gap))
		if !paths.IsDataService(host) {
			continue
		}
		if from == nil {
			from = paths.OfPods(s, w.Pods)
		}
		to := paths.Target{Host: host, Port: d.Port, Protocol: inet.TCP}
		examples := one(d.Setting)
		if d.Service != nil {
			to.Port = d.ServicePort()
			examples.Add(fact.Shows("host behind Service "+d.Service.Key(), host, d.Service.From).About(d.Service.Subject()))
		}
		verdict.Add(refusal.JudgePaths(s, paths.Faults(s, from, paths.To(s, to)), check.Fault{
			Cause: productOf(host), Subjects: subject.List(w.Subject), Examples: examples,
			Summary: "These workloads cannot connect to the " + productOf(host) + " that their settings name.",
		}))
	}
	return verdict
}

func productOf(host string) string {
	switch {
	case strings.Contains(host, ".cache.amazonaws."):
		return "cache"
	case strings.Contains(host, ".es.amazonaws."):
		return "search domain"
	case strings.Contains(host, ".rds.amazonaws."):
		return "database"
	}
	return "Kafka cluster"
}
