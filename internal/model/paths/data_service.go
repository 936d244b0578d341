package paths

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/mounts"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A dataService is a cache, a search domain or a Kafka cluster, of which only the interfaces are read.
type dataService struct {
	product, name string
	// isRegion reports whether a region is the one that the host names.
	isRegion func(string) bool
	// port is 0 if it has no usual one.
	port int32
	// has reports whether an interface's description is one of its own. It is nil if they cannot be told.
	has func(description string) bool
}

const domain = `\.amazonaws\.com(?:\.cn)?$`

var (
	cacheHost   = regexp.MustCompile(`^(?:(?:master|replica|clustercfg)\.)?([a-z0-9-]+)\.(.+)\.([a-z0-9]+)\.cache` + domain)
	searchHost  = regexp.MustCompile(`^vpc-([a-z0-9-]+)-[a-z0-9]+\.([a-z0-9-]+)\.es` + domain)
	kafkaHost   = regexp.MustCompile(`^(?:b-\d+|z-\d+|boot-[a-z0-9]+)\.([a-z0-9-]+)\..+\.kafka\.([a-z0-9-]+)` + domain)
	cacheMember = regexp.MustCompile(`^(?:-\d{4})?(?:-\d{3})?$`)
	kafkaName   = regexp.MustCompile(`:cluster/([\w-]+)/`)
)

func dataServiceOf(host string) (dataService, bool) {
	if match := cacheHost.FindStringSubmatch(host); match != nil {
		return cacheOf(match[1], match[2], match[3]), true
	}
	if match := searchHost.FindStringSubmatch(host); match != nil {
		return dataService{
			product: "OpenSearch domain", name: match[1], port: httpsPort,
			isRegion: func(region string) bool { return region == match[2] },
			has:      func(description string) bool { return description == aws.SearchInterface+match[1] },
		}, true
	}
	match := kafkaHost.FindStringSubmatch(host)
	if match == nil {
		return dataService{}, false
	}
	bare := func(name string) string { return strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(name)) }
	return dataService{
		product: "MSK cluster", name: match[1],
		isRegion: func(region string) bool { return region == match[2] },
		has: func(description string) bool {
			own := kafkaName.FindStringSubmatch(description)
			return own != nil && bare(own[1]) == bare(match[1])
		},
	}, true
}

// cacheOf takes the labels of a host: the name, those in the middle, and the region's code.
func cacheOf(name, middle, code string) dataService {
	const redisPort, memcachedPort = 6379, 11211
	cache := dataService{product: "ElastiCache cluster", name: name, port: redisPort}
	cache.isRegion = func(region string) bool { return regionCode(region) == code }
	labels := strings.Split(middle, ".")
	if slices.Contains(labels, "cfg") {
		cache.port = memcachedPort
	}
	if !slices.Contains(labels, "serverless") {
		cache.has = func(description string) bool {
			member, ok := strings.CutPrefix(strings.ToLower(description),
				strings.ToLower(aws.CacheInterface)+strings.TrimSuffix(name, "-ro"))
			return ok && cacheMember.MatchString(member)
		}
	}
	return cache
}

var regionLetters = strings.NewReplacer("north", "n", "south", "s", "east", "e", "west", "w", "central", "c", "gov", "g", "-", "")

// regionCode returns ElastiCache's word for a region, such as apse1 for ap-southeast-1.
func regionCode(region string) string { return regionLetters.Replace(region) }

// regionOf returns the region of a subnet's zone, or "".
func regionOf(subnet *aws.Subnet) string { return regionPrefix.FindString(subnet.Zone) }

var regionPrefix = regexp.MustCompile(`^[a-z]+(?:-[a-z]+)+-\d+`)

var describedInterfaces = snapshot.Derive(func(s *snapshot.Snapshot) []*aws.Interface {
	return xslices.Filter(aws.Interfaces.Seen(s), func(eni *aws.Interface) bool { return eni.Description != "" })
})

// toDataService matches by name and region, which another account could share.
func toDataService(s *snapshot.Snapshot, t Target) resolver {
	service, ok := dataServiceOf(t.Host)
	if !ok {
		return nil
	}
	name := service.product + " " + service.name
	interfaces := xslices.Filter(describedInterfaces(s), func(eni *aws.Interface) bool {
		region := s.Region
		if subnet, ok := aws.Subnets.Find(s, eni.Subnet); ok {
			region = cmp.Or(regionOf(subnet), region)
		}
		return service.has != nil && service.has(eni.Description) && service.isRegion(region)
	})
	port := cmp.Or(t.Port, service.port)
	switch {
	case service.has == nil:
		return always(endsAt(lacking("name",
			fact.Need("the interfaces of the serverless cache "+t.Host, "look its address up, and ask about that"))))
	case len(interfaces) == 0:
		return always(endsAt(lacking("name", cmp.Or(undescribed(s), unknownName(s, t)))))
	case port == 0:
		return always(endsAt(lacking("name", noPort(t))))
	}
	own := managed{ref: t.Ref(), name: name, class: service.product, from: interfaces[0].From, interfaces: interfaces}
	return always(named(t, name+" (by its name and region, which another account could share)", own.from,
		dialled(own.ends(s), dialling{port: port})))
}

// undescribed returns the gap if an interface may lack its service's description, or be missing.
func undescribed(s *snapshot.Snapshot) *fact.Gap {
	if eni, ok := xslices.First(aws.Interfaces.Seen(s)); ok && !eni.HasServiceDescription.Fact(eni.From).IsKnown() {
		return eni.HasServiceDescription.Fact(eni.From).Gap()
	}
	return aws.Interfaces.Unlisted(s)
}

var fileSystemHost = regexp.MustCompile(`^(?:([a-z0-9-]+)\.)?(fs-[0-9a-f]+)\.efs\.[a-z0-9-]+` + domain)

// toFileSystem takes the mount target in the caller's zone, or in the one that the name begins with.
func toFileSystem(s *snapshot.Snapshot, t Target) resolver {
	match := fileSystemHost.FindStringSubmatch(t.Host)
	if match == nil {
		return nil
	}
	listed := mounts.TargetsOf(s, match[2])
	classes, ok := listed.Get()
	if !ok {
		return always(endsAt(lacking("name", cmp.Or(listed.Gap(), unknownName(s, t)))))
	}
	name := "file system " + match[2]
	return func(from *End) resolution {
		home := from.home()
		if home == nil || (len(classes) > 0 && classes[0].Subnet.VPC != home.VPC) {
			return endsAt(lacking("name", cmp.Or(from.unplaced(),
				fact.Need("what "+t.Host+" stands for outside its own VPC", "ask about a mount target's address"))))
		}
		zone := cmp.Or(match[1], home.Zone)
		class, ok := xslices.Find(classes, func(c *reach.Class) bool { return c.Subnet.Zone == zone })
		if !ok {
			return endsAt(refusing("name", "The name resolves only in a zone that has a mount target.",
				"Give it a mount target in "+zone+".", fact.Shows("mount target of "+match[2]+" in "+zone, "none", listed.From())))
		}
		end := ofClass(t.Ref(), "the mount target of "+match[2], class, listed.From())
		end.dialling = dialling{port: cmp.Or(t.Port, mounts.NFS.From), admits: onlyPort(name, mounts.NFS.From, listed.From())}
		return named(t, name+", in "+zone, listed.From(), []*End{end})
	}
}
