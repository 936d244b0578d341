package trace

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/refusal"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/dependencies"
	"github.com/kubeseam/kubeseam/internal/model/paths"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// timedOut finds the address in the message of a connection that got no answer, as Go, libpq, Node and Java word it.
var timedOut = regexp.MustCompile(
	`(?:^|[\s/("=>])((?:\d{1,3}\.){3}\d{1,3}|\[[0-9a-fA-F:]+\])(?::|[")\]]*,? port )(\d{1,5})\b`)

var saysTimeout = regexp.MustCompile(`(?i)time[d -]*out|deadline exceeded`)

// dialled returns the address and port to which a connection timed out, if one of the lines tells.
func (q Question) dialled() (paths.Target, bool) {
	for _, l := range q.lines {
		// A lookup that times out is about the DNS server, which the other checks follow.
		matches := timedOut.FindAllStringSubmatch(l.text, -1)
		if len(matches) == 0 || !saysTimeout.MatchString(l.text) || strings.Contains(l.text, "lookup ") {
			continue
		}
		last := matches[len(matches)-1]
		if t, err := paths.ParseTarget(last[1]+":"+last[2], inet.TCP); err == nil {
			return t, true
		}
	}
	return paths.Target{}, false
}

// FarEnds returns the address that a live read has to find for the question.
func (q Question) FarEnds() []string {
	if t, ok := q.dialled(); ok {
		return []string{t.Host}
	}
	return nil
}

// dialledPath says what has an address, and which workloads cannot reach it. It reports false for one that nothing is known to
// have, and for a machine or the control plane, whose callers are not workloads.
func (w *walk) dialledPath(t paths.Target) (Path, bool) {
	s := w.Snapshot
	holder, ok := paths.Holder(s, netip.MustParseAddr(t.Host))
	if !ok {
		return Path{}, false
	}
	address := Hop{Name: "address", Facts: holder.Evidence(), Judged: []string{"what has " + t.Host}}
	callers := Hop{Name: "callers", Gap: dependencies.Unlisted(s)}
	others := Hop{Name: "other workloads", Gap: callers.Gap}
	var known, refused []*paths.Path
	var named, shutOut subject.Refs
	for _, workload := range dependencies.Workloads(s) {
		from := paths.OfPods(s, workload.Pods)
		answer := paths.Ask(s, from, paths.To(s, t))
		link := &others
		if dependency, ok := xslices.Find(workload.All, leadsTo(s, from, t)); ok {
			link, named, known = &callers, append(named, workload.Subject), append(known, answer.Refused()...)
			link.Facts.Add(dependency.Setting)
		} else if answer.Allowed.Is(false) {
			shutOut, refused = append(shutOut, workload.Subject), append(refused, answer.Refused()...)
		}
		link.addGap(answer.Allowed.Gap())
	}
	hops := []Hop{address}
	if len(named) > 0 {
		callers.judged("that the workloads which name it may reach it")
		if len(known) > 0 {
			callers.refuse(s, "It is refused to "+someOf(kube.LastingOf(s, whoIsOn(known, (*paths.Path).Senders)))+".", known)
		}
		hops = append(hops, callers)
	}
	others.judged("that they may reach it")
	if len(refused) > 0 {
		others.refuse(s, "It is refused to "+someOf(shutOut)+", whose settings do not name it.", refused)
		// Most workloads are rightly kept from most things. If all are, so is whichever wrote the line.
		others.IsPartial = len(named) > 0 || len(shutOut) < len(dependencies.Workloads(s))
		others.Remedy = nil
		others.Next = new(shell.New("kubeseam", "reach", shutOut[0].String(), t.String()))
	}
	if len(known) == 0 {
		hops = append(hops, others)
	}
	return w.along(holder.Subject(), hops), true
}

// leadsTo reports whether a host in a workload's settings stands for the address.
func leadsTo(s *snapshot.Snapshot, from []*paths.End, t paths.Target) func(dependencies.Dependency) bool {
	return func(d dependencies.Dependency) bool {
		own := paths.Target{Host: d.Host, Port: cmp.Or(d.Port, t.Port)}
		if d.Service != nil {
			own = paths.Target{Subject: d.Service.Subject(), Port: own.Port}
			if slices.Contains(d.Service.ClusterIPs, t.Host) {
				return true
			}
		}
		return slices.ContainsFunc(paths.Ask(s, from, paths.To(s, own)).Paths, func(p *paths.Path) bool {
			return p.To != nil && p.To.Holds(netip.MustParseAddr(t.Host))
		})
	}
}

// refuse breaks the hop with the gates that refuse some paths, and takes the findings that show one of those gates.
func (h *Hop) refuse(s *snapshot.Snapshot, fault string, refused []*paths.Path) {
	gates := xslices.FlatMap(xslices.FlatMap(refused, (*paths.Path).Refusals), func(step paths.Step) []fact.Evidence {
		return step.Evidence
	})
	h.breakWith(fault, gates...)
	h.Remedy = refusal.Open(s, refused...)
	senders, isGate := whoIsOn(refused, (*paths.Path).Senders), map[[2]string]bool{}
	for _, e := range gates {
		isGate[[2]string{e.Fact, e.Value}] = true
	}
	senders = subject.Sorted(append(senders, kube.LastingOf(s, senders)...))
	h.Selects = func(f check.Finding) bool {
		return slices.ContainsFunc(f.Subjects, func(ref subject.Ref) bool { return subject.Contains(senders, ref) }) &&
			slices.ContainsFunc(f.Evidence, func(e check.Evidence) bool { return isGate[[2]string{e.Fact, e.Value}] })
	}
}
