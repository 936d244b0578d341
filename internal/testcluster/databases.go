package testcluster

import (
	corev1 "k8s.io/api/core/v1"
)

// The hosts of the data services that HasDatabase and HasCache add.
const (
	DatabaseHost = "orders.c9akq2xw7tzu." + Region + ".rds.amazonaws.com"
	CacheHost    = "master.sessions.k3v8ne.use1.cache.amazonaws.com"
)

// DatabaseAddress is that of the interface behind DatabaseHost.
const DatabaseAddress = "10.0.1.200"

// HasDatabase adds a PostgreSQL instance to a cluster that has Wire. Its group "database" admits the nodes' group.
func HasDatabase(c *Cluster) {
	c.SetRules("database", Permit("tcp", 5432, 5432, "nodes"))
	c.Extra["aws/db-instances.json"] = Object{"DBInstances": []Object{{
		"DBInstanceIdentifier": "orders", "DBInstanceStatus": "available", "Engine": "postgres", "AvailabilityZone": Region + "a",
		"Endpoint":          Object{"Address": DatabaseHost, "Port": 5432},
		"VpcSecurityGroups": []Object{{"VpcSecurityGroupId": ID("sg", "database"), "Status": "active"}},
		"DBSubnetGroup": Object{"DBSubnetGroupName": "private", "VpcId": c.VPC, "Subnets": []Object{
			{"SubnetIdentifier": ID("subnet", "private-a")}, {"SubnetIdentifier": ID("subnet", "private-b")},
		}},
	}}}
	c.AddServiceInterface("RDSNetworkInterface", "database", DatabaseAddress)
}

// HasCache adds an ElastiCache cluster in the same way, with the group "cache".
func HasCache(c *Cluster) {
	c.SetRules("cache", Permit("tcp", 6379, 6379, "nodes"))
	c.AddServiceInterface("ElastiCache sessions-001", "cache", "10.0.1.201")
}

// AddServiceInterface adds one that a service of AWS has in the subnet private-a.
func (c *Cluster) AddServiceInterface(description, group, address string) {
	held, _ := c.Extra["aws/interfaces.json"].(Object)
	all, _ := held["NetworkInterfaces"].([]Object)
	c.Extra["aws/interfaces.json"] = Object{"NetworkInterfaces": append(all, Object{
		"NetworkInterfaceId": ID("eni", description), "Description": description, "Status": "in-use",
		"VpcId": c.VPC, "SubnetId": ID("subnet", "private-a"), "AvailabilityZone": Region + "a",
		"Groups": []Object{{"GroupId": ID("sg", group)}}, "PrivateIpAddress": address,
		"PrivateIpAddresses": []Object{{"PrivateIpAddress": address, "Primary": true}},
	})}
}

// ChangeApp changes the container of each of the app's pods, which become those of the Deployment "web".
func ChangeApp(change func(*corev1.Container)) func(*Cluster) {
	return func(c *Cluster) {
		for _, pod := range c.Pods {
			if pod.Namespace == Namespace {
				OwnedBy(pod, "ReplicaSet", "web-5d9c7b6f4")
				change(&pod.Spec.Containers[0])
			}
		}
	}
}

// AppVariable gives the app's pods a variable.
func AppVariable(name, value string) func(*Cluster) {
	return ChangeApp(func(c *corev1.Container) { c.Env = append(c.Env, corev1.EnvVar{Name: name, Value: value}) })
}

// ClosesDatabase adds a plan that means to admit only the cluster's own group to the database. The nodes do not carry that.
func ClosesDatabase(c *Cluster) {
	rule := func(peer string) Object {
		attributes := RuleInState(5432, peer)
		attributes["security_group_id"] = ID("sg", "database")
		return attributes
	}
	Plans(
		Deletes("aws_security_group_rule.database_from_nodes", rule("nodes")),
		Creates("aws_security_group_rule.database_from_cluster", rule("eks-cluster-sg-prod")),
	)(c)
}
