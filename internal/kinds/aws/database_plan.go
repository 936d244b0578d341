package aws

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var enginePorts = map[string]int32{"postgres": 5432, "mysql": 3306, "mariadb": 3306, "oracle": 1521, "sqlserver": 1433}

// portFromPlan returns 0 if it is not known. Engines have names such as oracle-ee and aurora-mysql.
func portFromPlan(v terraform.Values) int32 {
	if v.Text("port") != "" {
		return v.Number("port")
	}
	family, _, _ := strings.Cut(strings.TrimPrefix(v.Text("engine"), "aurora-"), "-")
	return enginePorts[family]
}

// groupsFromPlan is for what AWS puts into the VPC's default group unless it is given others.
func groupsFromPlan(v terraform.Values, key string) []string {
	if groups := v.IDs(key, terraform.SecurityGroup); len(groups) > 0 {
		return groups
	}
	return []string{terraform.AfterApply}
}

// knownSubnets returns none unless all are known.
func knownSubnets(v terraform.Values, key string) []string {
	if subnets := v.IDs(key, terraform.Subnet); !slices.Contains(subnets, terraform.AfterApply) {
		return subnets
	}
	return nil
}

// hostFromPlan knows that RDS makes a host's name of the identifier, so that a replacement has the same and a renamed one not.
func hostFromPlan(v terraform.Values, key, identifier string) string {
	if !v.IsAfter || v.Action == terraform.Create {
		return strings.ToLower(v.Known(key))
	} else if v.Named(identifier) != v.Before().Named(identifier) {
		return ""
	}
	return strings.ToLower(v.Before().Known(key))
}

// withoutOldName drops the record of what an update renames.
func withoutOldName(v terraform.Values, identifier string) pieces {
	if old := v.Before().Named(identifier); v.IsAfter && v.Action == terraform.Update && old != v.Named(identifier) {
		return pieces{v.Unresolved("the new host name", old)}
	}
	return nil
}

func databaseFromPlan(v terraform.Values) pieces {
	database := &Database{
		Resource: planned(v, v.Named("identifier")), Host: hostFromPlan(v, "address", "identifier"),
		Zone: v.Known("availability_zone"), IsMultiZone: v.Is("multi_az"), IsPublic: v.Is("publicly_accessible"),
		Status: "available",
	}
	if v.IsNew() {
		database.Created = v.PlanTime()
	}
	all, settings := withoutOldName(v, "identifier"), v
	if v.Type == "aws_rds_cluster_instance" {
		database.Host = hostFromPlan(v, "endpoint", "identifier")
		database.Cluster = v.ID("cluster_identifier", terraform.DatabaseCluster)
		if cluster, ok := v.Beside(terraform.DatabaseCluster, database.Cluster); ok {
			settings = cluster
		}
		all = append(all, Membership{
			Cluster:  database.Cluster,
			Database: database.ID,
			IsWriter: v.Is("writer"),
			IsNew:    v.IsNew(),
			Ends:     v.Action.Removes(),
		})
	}
	database.Port, database.Groups = portFromPlan(settings), groupsFromPlan(settings, "vpc_security_group_ids")
	database.SubnetGroup = settings.ID("db_subnet_group_name", terraform.SubnetGroup)
	if group, ok := v.Beside(terraform.SubnetGroup, database.SubnetGroup); ok {
		database.Subnets = knownSubnets(group, "subnet_ids")
	}
	if v.IsPending("publicly_accessible") {
		all = append(all, v.Unresolved("publicly_accessible", database.ID))
	}
	return append(all, v.Whole(database), DatabasePlace{ID: database.ID, HasSubnets: database.Subnets != nil})
}

// A DatabasePlace gives a database the subnets of another in its subnet group if it has none, and their VPC.
type DatabasePlace struct {
	ID string `json:"ID"`
	// HasSubnets is set if the plan shows its subnet group.
	HasSubnets bool `json:"HasSubnets"`
}

// Stage implements snapshot.Piece.
func (DatabasePlace) Stage() snapshot.Stage { return snapshot.PutPlaced }

// Take implements snapshot.Piece.
func (DatabasePlace) Take(*snapshot.Draft) {}

// Put implements snapshot.Piece.
func (p DatabasePlace) Put(d *snapshot.Draft) {
	database, ok := Databases.Edit(d, p.ID)
	if !ok {
		return
	}
	was, _ := Databases.Find(d.Base, database.ID)
	if was != nil && was.SubnetGroup != database.SubnetGroup && !p.HasSubnets {
		database.Subnets, database.VPC = nil, ""
	}
	if len(database.Subnets) == 0 && database.SubnetGroup != "" && database.SubnetGroup != terraform.AfterApply {
		for _, other := range Databases.Seen(d.Base) {
			if other.SubnetGroup == database.SubnetGroup {
				database.Subnets, database.VPC = other.Subnets, other.VPC
			}
		}
	}
	database.VPC = cmp.Or(vpcOf(d, database.Subnets), database.VPC)
}

// vpcOf returns "" if none of the subnets was read.
func vpcOf(d *snapshot.Draft, subnets []string) string {
	for _, id := range subnets {
		if subnet, ok := Subnets.Find(d.Snapshot, id); ok {
			return subnet.VPC
		}
	}
	return ""
}

// subnetGroupFromPlan follows only a change. A database that is made or changed looks its group up.
func subnetGroupFromPlan(v terraform.Values) pieces {
	if !v.IsAfter || v.Action != terraform.Update {
		return nil
	}
	return pieces{DatabaseSubnets{Group: v.Named("name"), Subnets: knownSubnets(v, "subnet_ids")}}
}

// DatabaseSubnets are those of the databases in a subnet group.
type DatabaseSubnets struct {
	snapshot.Part
	Group   string   `json:"Group"`
	Subnets []string `json:"Subnets"`
}

// Put implements snapshot.Piece.
func (p DatabaseSubnets) Put(d *snapshot.Draft) {
	for _, database := range editWhere(d, Databases, func(database *Database) bool { return database.SubnetGroup == p.Group }) {
		database.Subnets = p.Subnets
	}
}

// editWhere returns the draft's own copy of each record that passes the test, and that it may edit.
func editWhere[T snapshot.Record](d *snapshot.Draft, kind *snapshot.KindOf[T], test func(T) bool) (own []T) {
	for _, record := range slices.Collect(kind.Unsorted(d.Snapshot)) {
		if !test(record) {
			continue
		}
		if copied, ok := kind.Edit(d, record.Key()); ok {
			own = append(own, copied)
		}
	}
	return own
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// followDatabases gives the interfaces of RDS their databases' new groups, and takes away those of databases that go.
// An interface does not name its database, so its groups are unknown where those that it may belong to fare differently.
func followDatabases(d *snapshot.Draft, interfaces *snapshot.KindOf[*Interface], _ map[string]bool) {
	for _, eni := range interfaces.Seen(d.Base) {
		if eni.Description != RDSInterface {
			continue
		}
		var fates [][]string
		for _, was := range Databases.Seen(d.Base) {
			if was.MayOwn(eni) {
				fates = append(fates, groupsAfter(d, was, eni))
			}
		}
		groups := eni.Groups
		if len(fates) > 0 {
			groups = fates[0]
		}
		if slices.ContainsFunc(fates, func(other []string) bool { return !sameSet(other, groups) }) {
			groups = []string{terraform.AfterApply}
		}
		switch {
		case sameSet(groups, eni.Groups):
		case groups == nil:
			d.Delete(interfaces, eni.ID)
		default:
			if own, ok := interfaces.Edit(d, eni.ID); ok {
				own.Groups = groups
			}
		}
	}
}

// MayOwn reports whether an interface of RDS has the database's subnet, zone and security groups.
func (db *Database) MayOwn(eni *Interface) bool {
	zone := eni.Zone.Fact(eni.From).Or("")
	return (len(db.Subnets) == 0 || slices.Contains(db.Subnets, eni.Subnet)) &&
		(db.IsMultiZone || db.Zone == "" || zone == "" || db.Zone == zone) && sameSet(db.Groups, eni.Groups)
}

// groupsAfter returns nil if the database gives the interface up.
func groupsAfter(d *snapshot.Draft, was *Database, eni *Interface) []string {
	now, ok := Databases.Find(d.Snapshot, was.ID)
	switch {
	case !ok && Databases.Unresolved(d.Snapshot) != nil:
		return []string{terraform.AfterApply}
	case !ok || !now.Created.Equal(was.Created) || (len(now.Subnets) > 0 && !slices.Contains(now.Subnets, eni.Subnet)):
		return nil
	}
	return now.Groups
}
