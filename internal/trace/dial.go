package trace

import (
	"cmp"
	"maps"
	"net/netip"
	"regexp"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/refusal"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/hop"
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

var (
	saysTimeout = regexp.MustCompile(`(?i)time[d -]*out|deadline exceeded`)
	// A lookup that times out is about the DNS server, which other checks follow.
	saysLookup = regexp.MustCompile(`lookup \S+ on |read udp `)
)

// dialled returns the address and port to which a connection timed out, if one of the lines tells.
func (q Question) dialled() (netip.AddrPort, bool) {
	for _, l := range q.lines {
		matches := timedOut.FindAllStringSubmatch(l.text, -1)
		if len(matches) == 0 || !saysTimeout.MatchString(l.text) || saysLookup.MatchString(l.text) {
			continue
		}
		last := matches[len(matches)-1]
		if address, err := netip.ParseAddrPort(last[1] + ":" + last[2]); err == nil && address.Port() != 0 {
			return address, true
		}
	}
	return netip.AddrPort{}, false
}

// FarEnds returns the address that a live read has to find for the question.
func (q Question) FarEnds() []string {
	if to, ok := q.dialled(); ok {
		return []string{to.Addr().String()}
	}
	return nil
}

// followDialled puts the path of the address that the lines tell of among those of their objects.
func (q Question) followDialled(w *walk, to netip.AddrPort) []Path {
	holder := paths.HolderOf(w.Snapshot, to.Addr())
	if !holder.IsCalled && q.IsLine() {
		// The caller may as well be a node or the control plane, so that a workload's refusal is only worth a warning.
		others := q.walk(w)
		if len(Marked(others, Broken)) > 0 || len(w.met) > 0 {
			return others
		}
		if path := w.dialledPath(holder, to, true); len(Marked([]Path{path}, Warning)) > 0 || holder.Gap != nil {
			return append(others, path)
		}
		return others
	}
	path := w.dialledPath(holder, to, false)
	// The address tells which of the findings on connections can give the line.
	for i, e := range q.explaining {
		if e.Hops&(hop.Dependency|hop.NetworkPolicy) != 0 {
			q.explaining[i].onlyOf = maps.Clone(w.met)
		}
	}
	if len(Marked([]Path{path}, Broken)) > 0 || !holder.IsCalled {
		return []Path{path}
	}
	return append([]Path{path}, q.walk(w)...)
}

// dialledPath says what has an address, and which workloads cannot reach it. If onlyWarns is set, no hop is broken.
func (w *walk) dialledPath(holder paths.Holder, to netip.AddrPort, onlyWarns bool) Path {
	s := w.Snapshot
	along := func(hops []Hop) Path {
		path := w.along(holder.Subject(), hops)
		path.IsOfAddress = true
		return path
	}
	address := Hop{Name: "address", Facts: holder.Evidence(), Gap: holder.Gap, IsPartial: onlyWarns}
	address.judged("what has " + to.Addr().String())
	if step := holder.Vacancy; step != nil {
		address.Fault, address.Facts, address.Remedy = step.Fault, step.Evidence, check.Do(step.Advice)
		return along([]Hop{address})
	}
	t := paths.Target{Host: to.Addr().Unmap().String(), Port: int32(to.Port()), Protocol: inet.TCP}
	callers := Hop{Name: "callers", Gap: dependencies.Unlisted(s), IsPartial: onlyWarns}
	others := Hop{Name: "other workloads", Gap: callers.Gap}
	var ofCallers, ofOthers []*paths.Path
	for _, workload := range dependencies.Workloads(s) {
		from := paths.OfPods(s, workload.Pods)
		answer := paths.Faults(s, from, paths.To(s, t))
		if dependency, ok := xslices.Find(workload.All, leadsTo(s, from, to)); ok {
			callers.Facts.Add(dependency.Setting)
			callers.addGap(answer.Allowed.Gap())
			ofCallers = append(ofCallers, answer.Refused()...)
		} else {
			others.addGap(answer.Allowed.Gap())
			ofOthers = append(ofOthers, answer.Refused()...)
		}
	}
	hops, isNamed := []Hop{address}, len(callers.Facts) > 0
	if isNamed {
		callers.judged("that the workloads which name it may reach it")
		callers.refuse(s, "", ofCallers)
		hops = append(hops, callers)
	}
	if len(ofCallers) > 0 {
		return along(hops)
	}
	others.judged("that they may reach it")
	if shutOut := others.refuse(s, ", whose settings do not name it", ofOthers); len(shutOut) > 0 {
		// Most workloads are rightly kept from most things. If all are, so is whichever wrote the line.
		others.IsPartial = onlyWarns || isNamed || len(shutOut) < len(dependencies.Workloads(s))
		others.Remedy, others.Gap = nil, nil
		others.Next = new(shell.New("kubeseam", "reach", shutOut[0].String(), t.String()))
	}
	return along(append(hops, others))
}

// leadsTo reports whether a host in a workload's settings stands for the address.
func leadsTo(s *snapshot.Snapshot, from []*paths.End, to netip.AddrPort) func(dependencies.Dependency) bool {
	return func(d dependencies.Dependency) bool {
		own := paths.Target{Host: d.Host, Port: cmp.Or(d.Port, int32(to.Port()))}
		if d.Service != nil {
			own = paths.Target{Subject: d.Service.Subject(), Port: own.Port}
			if slices.Contains(d.Service.ClusterIPs, to.Addr().String()) {
				return true
			}
		}
		return slices.ContainsFunc(paths.Ask(s, from, paths.To(s, own)).Paths, func(p *paths.Path) bool {
			return p.To != nil && p.To.Holds(to.Addr())
		})
	}
}

// refuse breaks the hop with the gates that refuse some paths, and takes the findings that show one of those gates.
// It returns the workloads that are refused, of which the fault says the remark.
func (h *Hop) refuse(s *snapshot.Snapshot, remark string, refused []*paths.Path) subject.Refs {
	if len(refused) == 0 {
		return nil
	}
	workloads, isGate := kube.LastingOf(s, whoIsOn(refused, (*paths.Path).Senders)), map[[2]string]bool{}
	var gates fact.EvidenceList
	for _, step := range xslices.FlatMap(refused, (*paths.Path).Refusals) {
		for _, e := range step.Evidence {
			if key := [2]string{e.Fact, e.Value}; !isGate[key] {
				isGate[key], gates = true, append(gates, e)
			}
		}
	}
	h.breakWith("It is refused to "+someOf(workloads)+remark+".", gates...)
	h.Remedy = inCode(refusal.Open(s, xslices.Head(refused, mostWays)...))
	h.Selects = func(f check.Finding) bool {
		return slices.ContainsFunc(f.Subjects, func(ref subject.Ref) bool { return subject.Contains(workloads, ref) }) &&
			slices.ContainsFunc(f.Evidence, func(e check.Evidence) bool { return isGate[[2]string{e.Fact, e.Value}] })
	}
	return workloads
}
