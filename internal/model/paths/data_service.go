package paths

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A product is one of AWS's data services of which only the interfaces are read.
type product struct {
	name string
	// port is 0 if it has no usual one.
	port int32
}

// products holds them by how the descriptions of their interfaces begin.
var products = map[string]product{
	aws.CacheInterface:  {"ElastiCache cluster", 6379},
	aws.SearchInterface: {"OpenSearch domain", httpsPort},
	aws.KafkaInterface:  {"MSK cluster", 0},
}

const httpPort, memcachedPort = 80, 11211

func dataServiceOf(host string) (aws.Service, bool) {
	service, _ := aws.ServiceAt(host)
	_, isKnown := products[service.Sort]
	return service, isKnown
}

var (
	regionPrefix = regexp.MustCompile(`^[a-z]+(?:-[a-z]+)+-\d+`)
	// regionCodes gives ElastiCache's word for a region, such as apse1 for ap-southeast-1.
	regionCodes = strings.NewReplacer("north", "n", "south", "s", "east", "e", "west", "w", "central", "c", "gov", "g", "-", "")
)

// regionOf returns the region of a subnet's zone, or "".
func regionOf(subnet *aws.Subnet) string { return regionPrefix.FindString(subnet.Zone) }

func namesRegion(host, region string) bool {
	return strings.Contains(host, "."+region+".") || strings.Contains(host, "."+regionCodes.Replace(region)+".cache.")
}

var interfacesByService = snapshot.Index(func(s *snapshot.Snapshot) []*aws.Interface {
	return xslices.Filter(aws.Interfaces.Seen(s), func(eni *aws.Interface) bool { return eni.Description != "" })
}, (*aws.Interface).Service)

// interfacesOf matches by name and region, which another account could share.
func interfacesOf(s *snapshot.Snapshot, host string) []*aws.Interface {
	service, _ := aws.ServiceAt(host)
	return xslices.Filter(interfacesByService(s, service), func(eni *aws.Interface) bool {
		subnet, ok := aws.Subnets.Find(s, eni.Subnet)
		return namesRegion(host, s.Region) || (ok && namesRegion(host, regionOf(subnet)))
	})
}

func toDataService(s *snapshot.Snapshot, t Target) resolver {
	service, ok := dataServiceOf(t.Host)
	if !ok {
		return nil
	}
	own, interfaces := products[service.Sort], interfacesOf(s, t.Host)
	if strings.Contains(t.Host, ".cfg.") {
		own.port = memcachedPort
	}
	name, how := own.name+" "+service.Name, dialling{port: cmp.Or(t.Port, own.port)}
	switch {
	case strings.Contains(t.Host, ".serverless."):
		return always(endsAt(lacking("name",
			fact.Need("the interfaces of the serverless cache "+t.Host, "look its address up, and ask about that"))))
	case len(interfaces) == 0 && s.Before != nil && len(interfacesOf(s.Before, t.Host)) > 0 && undescribed(s) == nil:
		return always(endsAt(deleted(t.Host, interfacesOf(s.Before, t.Host)[0].From)))
	case len(interfaces) == 0:
		return always(endsAt(lacking("name", cmp.Or(undescribed(s), unknownName(s, t)))))
	case how.port == 0:
		return always(endsAt(lacking("name", noPort(t))))
	case service.Sort == aws.SearchInterface && how.port != httpPort: // a domain need not insist on HTTPS
		how.admits = onlyPort(name, httpsPort, interfaces[0].From)
	}
	ends := managed{ref: t.Ref(), name: name, class: own.name, from: interfaces[0].From, interfaces: interfaces}.ends(s)
	return always(named(t, name+" (by its name and region, which another account could share)", interfaces[0].From,
		dialled(ends, how)))
}

// deleted is the step for a name or an address whose holder a change deletes. from is where that was read.
func deleted(name string, from fact.Origin) Step {
	return refusing("name", "The change deletes what is called there.", "Keep it, or move its callers to another first.",
		fact.Shows(name, "there now, and gone after the change", from))
}

// undescribed returns the gap if an interface may lack its service's description, or be missing.
func undescribed(s *snapshot.Snapshot) *fact.Gap {
	if eni, ok := xslices.First(aws.Interfaces.Seen(s)); ok && !eni.HasServiceDescription.Fact(eni.From).IsKnown() {
		return eni.HasServiceDescription.Fact(eni.From).Gap()
	}
	return cmp.Or(aws.Interfaces.Unlisted(s), aws.Interfaces.Unresolved(s))
}
