package paths

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/egress"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var apiHost = regexp.MustCompile(
	`^(.+?)(?:\.dualstack)?(?:[.-]([a-z]{2}(?:-gov|-iso[a-z]?)?-[a-z]+-\d))?\.(?:amazonaws\.com(?:\.cn)?|api\.aws)$`)

// apiNamed returns the service as its VPC endpoint names it, and the region, which is "" for a global name.
func apiNamed(host string) (service, region string, ok bool) {
	match := apiHost.FindStringSubmatch(host)
	if match == nil {
		return "", "", false
	}
	labels := strings.Split(match[1], ".")
	switch last := labels[len(labels)-1]; {
	case last == "s3", len(labels) == 1:
		return last, match[2], true
	case strings.HasSuffix(match[1], ".dkr.ecr"):
		return "ecr.dkr", match[2], true
	case len(labels) == 2 && labels[0] == "api":
		return last + ".api", match[2], true
	}
	return "", "", false // the name of one resource, such as a load balancer's
}

// toAPI takes an interface endpoint with private DNS, whatever the routes say. Otherwise the routes decide.
func toAPI(s *snapshot.Snapshot, t Target) resolver {
	service, region, ok := apiNamed(t.Host)
	if !ok {
		return nil
	}
	how := dialling{port: cmp.Or(t.Port, httpsPort)}
	public := func(class *reach.Class) resolution {
		end := ofClass(t.Ref(), "the "+service+" API", class, fact.Origin{})
		end.dialling = dialling{port: how.port, isPublic: true}
		return named(t, "the public addresses of AWS's "+service+" API", fact.Origin{}, []*End{end})
	}
	return func(from *End) resolution {
		home := from.home()
		if gap := from.unplaced(); gap != nil {
			return endsAt(lacking("name", gap))
		}
		// No endpoint serves another region. A global name leads to the bucket's own, which is taken to be this one.
		if home == nil || (region != "" && region != cmp.Or(regionOf(home), s.Region)) || (region == "" && service != "s3") {
			return public(&reach.Class{Name: service + " API", Unfiltered: true})
		}
		endpoints, gap := aws.VPCEndpoints.In(s, home.VPC).Unpack()
		if gap != nil {
			return endsAt(lacking("name", gap))
		}
		endpoint, isPrivate := xslices.Find(endpoints, func(e *aws.VPCEndpoint) bool {
			return e.Service == service && egress.Answers(s, e)
		})
		if !isPrivate {
			return public(reach.API(service))
		}
		ends := managed{
			ref: t.Ref(), name: "VPC endpoint " + endpoint.ID, class: "VPC endpoint", from: endpoint.From,
			subnets: endpoint.Subnets, groups: endpoint.Groups,
			interfaces: interfacesByDescription(s, aws.EndpointInterface+endpoint.ID),
		}.ends(s)
		return named(t, "VPC endpoint "+endpoint.ID+", by its private DNS", endpoint.From, dialled(ends, how))
	}
}
