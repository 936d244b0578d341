package refusal

import (
	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/model/netpolicy"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// AllowByPolicy returns the remedy for a connection that NetworkPolicies refuse: the narrowest further policy that allows it.
// That also opens any further ports.
func AllowByPolicy(s *snapshot.Snapshot, c netpolicy.Connection, d netpolicy.Decision, also ...inet.Ports) check.Remedy {
	allowance := netpolicy.Allow(s, c, d.Direction, also...)
	text := "Allow it with a further policy, or add that rule to one of your own:"
	switch {
	case allowance.Manifest == nil && d.Direction == netpolicy.Ingress:
		return check.Do("Add an ingress rule for " + c.Port.String() + " with an ipBlock for each range from which " + c.From.Name +
			" may come.").
			About(d.Policies...)
	case allowance.Manifest == nil:
		return check.Do("Add an egress rule for " + c.Port.String() + " with an ipBlock that holds " + c.To.Name + ".").
			About(d.Policies...)
	case allowance.ByAddress:
		text = "Allow it with a further policy. If the address in it can change, put its subnet's range there:"
	}
	apply := shell.Format("printf '%%s' %s | %s", shell.New(shell.JSON(allowance.Manifest)), s.Kubectl("", "apply", "-f", "-"))
	return check.Do(text, apply).About(d.Policies...)
}
