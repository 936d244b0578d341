package loadbalancer

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/balancers"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/prose"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A move gives a load balancer a suitable subnet in each of some zones, and keeps its others.
type move struct {
	s       *snapshot.Snapshot
	request *lbowner.Request
	query   subnets.Query
	zones   []string

	byZone  map[string]string // the subnets afterwards
	lacking []string
}

// moveSteps returns the remedy that takes a request's load balancer to the right subnets in the zones.
func moveSteps(s *snapshot.Snapshot, r *lbowner.Request, zones []string) check.Remedy {
	m := &move{s: s, request: r, zones: zones, byZone: map[string]string{}}
	query := subnets.QueryOf(s, r)
	m.query = query.Or(subnets.Query{Cluster: s.Name.Or(""), VPC: r.VPC(s).Or(""), Scheme: r.Scheme().Or("")})
	placement := subnets.Place(s, r)
	sites, hasSites := subnets.Sites(s, m.query.VPC).Get()
	if placement.Gap != nil || !hasSites ||
		slices.ContainsFunc(sites, func(site subnets.Site) bool { return !site.Public.IsKnown() }) {
		return check.Do("Give the load balancer a suitable subnet in " + prose.List(zones) +
			". For the exact commands, add the output of aws ec2 describe-subnets and describe-route-tables.")
	}
	for _, subnet := range placement.Subnets {
		m.byZone[subnet.Zone] = subnet.ID
	}
	for _, zone := range zones {
		if site, ok := subnets.Suitable(s, m.query, zone); ok {
			m.byZone[zone] = site.ID
		} else {
			m.lacking = append(m.lacking, zone)
		}
	}
	if len(m.lacking) == len(zones) {
		return lackingSteps(m.query, m.lacking)
	}
	return m.steps(query.IsKnown() && r.Subnets.Named == nil, placement.Planned)
}

func (m *move) steps(discovers, planned bool) check.Remedy {
	s, r := m.s, m.request
	var plan subnets.Retagging
	if discovers {
		plan = subnets.Retag(s, m.query, xslices.SortedKeys(m.byZone))
	}
	plan.Lacking = m.lacking
	forLater := retagSteps(s, m.query, plan, "So that later load balancers get these subnets by themselves, tag them:")
	switch repair := subnets.RepairOf(r); {
	case needsLegacyTag(r):
		return m.byHand().Do(legacyTagWarning)
	case plan.Works && (planned || repair == subnets.ByTags):
		return append(retagSteps(s, m.query, plan, "Tag the subnets:"), resync(s, r)...)
	case repair == subnets.ByHand && !planned,
		len(r.Objects()) == 0,
		r.Gateway != nil && r.Config == nil,
		r.Owner == lbowner.Cloud && !r.Controller.Version.AtLeast(1, 21):
		return append(m.byHand(), forLater...)
	}
	return append(m.byName(), forLater...)
}

func (m *move) subnetIDs() []string {
	return xslices.Map(xslices.SortedKeys(m.byZone), func(zone string) string { return m.byZone[zone] })
}

// swaps returns the subnets that an existing load balancer gives up.
func (m *move) swaps() []string {
	existing, ok := m.request.Existing.Get()
	if !ok {
		return nil
	}
	return xslices.Without(existing.Subnets, func(id string) bool { return slices.Contains(m.subnetIDs(), id) })
}

// stages returns the lists of subnets to set in turn. A network load balancer cannot swap subnets within a zone at once.
func (m *move) stages() [][]string {
	existing, exists := m.request.Existing.Get()
	if !exists || len(m.swaps()) == 0 || existing.Type != aws.Network {
		return [][]string{m.subnetIDs()}
	}
	kept := xslices.Without(existing.Subnets, func(id string) bool { return slices.Contains(m.swaps(), id) })
	return [][]string{kept, m.subnetIDs()}
}

const inTwoSteps = "A network load balancer swaps a zone's subnet in two steps, and the first cuts that zone's connections. "

// byName returns the steps that name the subnets in the request's objects or configuration.
func (m *move) byName() check.Remedy {
	r, stages := m.request, m.stages()
	kind, prefix := kindOf(r)
	if r.Subnets.Params != "" {
		return check.Do(
			"Set spec.subnets.ids of IngressClassParams " + r.Subnets.Params + " to " + strings.Join(m.subnetIDs(), ",") + ".",
		)
	}
	text := "Name the subnets, which moves the load balancer and keeps its DNS name:"
	existing, exists := r.Existing.Get()
	switch {
	case !exists:
		text = "Name the subnets:"
	case existing.FixedAddresses && r.Gateway != nil:
		return check.Do(
			"Name " + prose.List(m.subnetIDs()) + " in loadBalancerSubnets of the Gateway's configuration, each with an address.",
		)
	case existing.FixedAddresses:
		text = "Give each new subnet an entry in " + prefix + "eip-allocations or private-ipv4-addresses, in the same order. " +
			text
	}
	switch {
	case len(stages) == 1:
		return m.name(text, m.subnetIDs()).
			ManualIf(exists && existing.FixedAddresses, "each new subnet needs an address of your choice")
	case len(stages[0]) == 0:
		text = "Here every zone changes, so name the subnets and then delete and re-create the " + kube.TypeOf(kind).Object +
			", which gives it a new DNS name:"
		return m.name(inTwoSteps+text, m.subnetIDs()).ManualIf(true, replaces)
	}
	second := m.name("When the load balancer has dropped the zone, name them all:", m.subnetIDs())
	return m.name(inTwoSteps+"First name only the subnets that stay:", stages[0]).
		Then(second.ManualIf(true, "it takes a zone out of the load balancer between its two steps"))
}

func (m *move) name(text string, ids []string) check.Remedy {
	r := m.request
	if r.Config == nil {
		kind, prefix := kindOf(r)
		return annotate(m.s, text, kind, r.Objects(), prefix+"subnets", strings.Join(ids, ","))
	}
	entries := xslices.Map(ids, func(id string) balancers.Fields { return balancers.Fields{"identifier": id} })
	_, setBy := r.Config.Subnets()
	return balancers.Configure(m.s, r, text, setBy, balancers.Fields{"loadBalancerSubnets": entries})
}

func (m *move) byHand() check.Remedy {
	s := m.s
	r := m.request
	stages := m.stages()
	existing, ok := r.Existing.Get()
	switch {
	case !ok:
		return check.Do("Once the load balancer exists, attach it to " + prose.List(m.subnetIDs()) + " by hand.")
	case existing.Type == aws.Classic:
		var commands []shell.Command
		if swaps := m.swaps(); len(swaps) > 0 {
			commands = append(
				commands,
				s.AWS(
					append(
						[]string{"elb", "detach-load-balancer-from-subnets", "--load-balancer-name", existing.Name, "--subnets"},
						swaps...)...),
			)
		}
		commands = append(
			commands,
			s.AWS(
				append([]string{"elb", "attach-load-balancer-to-subnets", "--load-balancer-name", existing.Name, "--subnets"},
					m.subnetIDs()...)...),
		)
		return check.Do("Attach the subnets by hand. The controller undoes this when the Service changes or it restarts:",
			commands...)
	case existing.FixedAddresses || len(stages[0]) == 0:
		return check.Do(
			"Re-create load balancer " + existing.Name + " in " + prose.List(m.subnetIDs()) + ", which gives it a new DNS name.")
	}
	text := "Set the subnets in AWS, and in any code that defines the load balancer:"
	if r.Owner == lbowner.Cloud {
		text = "Set the subnets in AWS, which keeps the DNS name. The other way is to re-create the Service, which changes it:"
	}
	if len(stages) > 1 {
		text = inTwoSteps + text
	}
	return check.Do(text, xslices.Map(stages, func(ids []string) shell.Command {
		return s.AWS(append([]string{"elbv2", "set-subnets", "--load-balancer-arn", existing.ID, "--subnets"}, ids...)...)
	})...)
}
