package paths

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/reach"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var databaseHost = regexp.MustCompile(`\.rds\.(?:[a-z0-9-]+\.)?amazonaws\.com(?:\.cn)?$`)

// IsDataService reports whether a host is one of RDS, ElastiCache, OpenSearch or MSK, in any account.
func IsDataService(host string) bool {
	_, isKnown := dataServiceOf(host)
	return isKnown || databaseHost.MatchString(host)
}

var (
	databasesByHost = snapshot.Index(aws.Databases.Seen, func(db *aws.Database) string { return db.Host })
	proxiesByHost   = snapshot.Index(aws.DatabaseProxies.Seen, func(proxy *aws.DatabaseProxy) string { return proxy.Host })
	clustersByHost  = snapshot.IndexEach(aws.DatabaseClusters.Seen, func(c *aws.DatabaseCluster) []string {
		return xslices.Distinct(append([]string{c.Host, c.ReaderHost}, c.CustomHosts...))
	})
)

// toDatabase compares the whole host, since its second label is the account's.
func toDatabase(s *snapshot.Snapshot, t Target) resolver {
	if !databaseHost.MatchString(t.Host) {
		return nil
	}
	if db, ok := xslices.First(databasesByHost(s, t.Host)); ok {
		return toInstances(s, t, "RDS instance "+db.ID, db.From, []string{db.ID})
	}
	if c, ok := xslices.First(clustersByHost(s, t.Host)); ok {
		return toCluster(s, t, c)
	}
	if proxy, ok := xslices.First(proxiesByHost(s, t.Host)); ok {
		name := "RDS proxy " + proxy.ID
		own := managed{
			ref: t.Ref(), name: name, class: "proxy", from: proxy.From, groups: proxy.Groups,
			interfaces: interfacesByDescription(s, aws.ProxyInterface+proxy.ID),
		}
		if len(own.interfaces) == 0 || s.Changes(aws.DatabaseProxies) {
			own.subnets = proxy.Subnets
		}
		if cmp.Or(t.Port, proxy.Port) == 0 {
			return always(endsAt(lacking("name", noPort(t))))
		}
		how := dialling{port: cmp.Or(t.Port, proxy.Port), admits: onlyPort(name, proxy.Port, proxy.From)}
		return always(named(t, name, proxy.From, dialled(own.ends(s), how)))
	}
	return always(endsAt(unknownDatabase(s, t)))
}

// unknownDatabase refuses only what a change deletes. Any other name may be another account's.
func unknownDatabase(s *snapshot.Snapshot, t Target) Step {
	if s.Before != nil {
		var gone fact.Fact[bool]
		if db, ok := xslices.First(databasesByHost(s.Before, t.Host)); ok {
			gone = fact.Known(aws.Databases.Get(s, db.ID).IsAbsent(), db.From)
		} else if c, ok := xslices.First(clustersByHost(s.Before, t.Host)); ok {
			gone = fact.Known(aws.DatabaseClusters.Get(s, c.ID).IsAbsent(), c.From)
		} else if proxy, ok := xslices.First(proxiesByHost(s.Before, t.Host)); ok {
			gone = fact.Known(aws.DatabaseProxies.Get(s, proxy.ID).IsAbsent(), proxy.From)
		}
		if gone.Is(true) {
			return deleted(t.Host, gone.From())
		}
	}
	unlisted := aws.Databases.Unlisted(s)
	switch {
	case strings.Contains(t.Host, ".cluster-"):
		unlisted = aws.DatabaseClusters.Unlisted(s)
	case strings.Contains(t.Host, ".proxy-"):
		unlisted = aws.DatabaseProxies.Unlisted(s)
	}
	return lacking("name", cmp.Or(unlisted, unknownName(s, t)))
}

func toCluster(s *snapshot.Snapshot, t Target, c *aws.DatabaseCluster) resolver {
	what, members := "the writer of ", []string{c.Writer}
	switch {
	case t.Host == c.Host:
	case t.Host != c.ReaderHost:
		what, members = "the members of ", append(members, c.Readers...)
	case len(c.Readers) > 0:
		what, members = "the readers of ", c.Readers
	}
	if members = xslices.Remove(members, ""); len(members) == 0 {
		return always(endsAt(lacking("name", aws.DatabaseClusters.Need("the instances of RDS cluster "+c.ID))))
	}
	return toInstances(s, t, what+"RDS cluster "+c.ID, c.From, members)
}

func toInstances(s *snapshot.Snapshot, t Target, what string, from fact.Origin, ids []string) resolver {
	var instances []*aws.Database
	for _, id := range ids {
		db, gap := aws.Databases.Require(s, id).Unpack()
		if gap == nil && cmp.Or(t.Port, db.Port) == 0 {
			gap = noPort(t)
		}
		if gap != nil {
			return always(endsAt(lacking("name", gap)))
		}
		instances = append(instances, db)
	}
	return func(source *End) resolution {
		return named(t, what, from, xslices.FlatMap(instances, func(db *aws.Database) []*End {
			ends := ofDatabase(s, db)
			how := dialling{port: cmp.Or(t.Port, db.Port), admits: onlyPort("RDS instance "+db.ID, db.Port, db.From)}
			how.isPublic = source.isOnInternet()
			// Outside its own VPC the name of a public one stands for its public address, unless a peering resolves it.
			if home := source.home(); db.IsPublic && home != nil && home.VPC != db.VPC {
				private := dialled(ends, how)
				how.isPublic = true
				return oneOf(append(private, dialled(ends, how)...),
					fact.Need("whether "+t.Host+" resolves to its private or its public address there", "look it up in a pod"))
			}
			return dialled(ends, how)
		}))
	}
}

// ofDatabase has several ends only if it is not known in which of its subnets the instance is.
var ofDatabase = snapshot.DeriveBy(func(s *snapshot.Snapshot, db *aws.Database) (ends []*End) {
	own := managed{
		ref: aws.Databases.Ref(db.ID), name: "RDS instance " + db.ID, class: "database", from: db.From,
		groups: db.Groups, isPublic: db.IsPublic,
	}
	var bare []*End
	for _, id := range db.Subnets {
		if subnet, ok := aws.Subnets.Find(s, id); ok && db.Zone != "" && subnet.Zone != db.Zone {
			continue
		}
		if interfaces := xslices.Filter(databaseInterfaces(s, id), isInterfaceOf(db)); len(interfaces) > 0 {
			ends = append(ends, own.endIn(s, id, interfaces...))
		} else {
			bare = append(bare, own.endIn(s, id))
		}
	}
	if len(ends) == 0 || db.Zone == "" {
		ends = append(ends, bare...)
	}
	if len(ends) == 0 {
		return own.ends(s)
	}
	return oneOf(ends, aws.Databases.Need("the subnet of "+own.name+", since only some of its group's are refused"))
})

var databaseInterfaces = snapshot.Index(
	func(s *snapshot.Snapshot) []*aws.Interface { return interfacesByDescription(s, aws.RDSInterface) },
	func(eni *aws.Interface) string { return eni.Subnet })

// isInterfaceOf goes by the groups, since an interface of RDS does not name its instance.
func isInterfaceOf(db *aws.Database) func(*aws.Interface) bool {
	groups := xslices.SortedSet(db.Groups)
	return func(eni *aws.Interface) bool { return slices.Equal(eni.Groups, groups) }
}

// databaseOn returns the instance that has an interface, if only one can.
func databaseOn(s *snapshot.Snapshot, eni *aws.Interface) (*aws.Database, bool) {
	found := xslices.Filter(aws.Databases.Seen(s), func(db *aws.Database) bool {
		return eni.Description == aws.RDSInterface && slices.Contains(db.Subnets, eni.Subnet) && isInterfaceOf(db)(eni) &&
			db.Zone == eni.Zone.Fact(eni.From).Or("")
	})
	if len(found) != 1 {
		return nil, false
	}
	return found[0], true
}

// onlyPort returns the gate of something that answers on one port of TCP, or nil if that is not known.
func onlyPort(name string, own int32, from fact.Origin) func(inet.Ports, *reach.Class) Step {
	if own == 0 {
		return nil
	}
	return func(port inet.Ports, _ *reach.Class) Step {
		shown := fact.Shows("port of "+name, inet.Port(inet.TCP, own).String(), from)
		if port == inet.Port(inet.TCP, own) {
			return passing("port", shown)
		}
		return wrongPort("port", "It does not answer on "+port.String()+".", "Call it on port "+strconv.Itoa(int(own))+".", shown)
	}
}
