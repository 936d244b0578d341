package trace

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"testing"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/model/paths"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

const (
	web        = "deployment/shop/web"
	database   = DatabaseHost + ":5432"
	warehouse  = "10.20.0.9:5432"
	vpcCNI     = "public.ecr.aws/eks/amazon-k8s-cni:v1.19.2"
	stsHost    = "sts." + Region + ".amazonaws.com:443"
	bucketHost = "invoices.s3." + Region + ".amazonaws.com:443"
)

// wired has a database, a cache, and the Service "web" before the Deployment of that name.
func wired(changes ...func(*Cluster)) *Cluster {
	base := edits{Wire, HasDatabase, HasCache, ChangeApp(func(*corev1.Container) {}), func(c *Cluster) {
		service := c.AddService("web")
		service.Spec.Type, service.Spec.ClusterIP = corev1.ServiceTypeClusterIP, "172.20.7.7"
	}}
	return With(OnEKS(""), append(base, changes...)...)()
}

func admitting(group string, rules ...ec2.IpPermission) func(*Cluster) {
	return func(c *Cluster) { c.SetRules(group, rules...) }
}

func lettingOut(rules ...ec2.IpPermission) func(*Cluster) {
	return func(c *Cluster) {
		c.SetRules("nodes", Permit("-1", 0, 0, "nodes")).IpPermissionsEgress = append([]ec2.IpPermission{}, rules...)
	}
}

func cniWith(env ...string) func(*Cluster) {
	return func(c *Cluster) { c.SetCNI("aws-node", vpcCNI, env...) }
}

func endpoints(services ...string) func(*Cluster) {
	return func(c *Cluster) { c.SetVPCEndpoints(services...) }
}

func manifest(text string) func(*Cluster) { return File("manifests/change.yaml", text) }

// peered adds a VPC with the instance at warehouse, whose group admits the peer. Its table leads back to the whole cluster.
func peered(peer string) func(*Cluster) {
	return func(c *Cluster) {
		vpc, link, subnet := ID("vpc", "data"), ID("pcx", "data"), ID("subnet", "data")
		c.RouteTables[2].Routes = append(c.RouteTables[2].Routes,
			ec2.Route{DestinationCidrBlock: new("10.20.0.0/16"), VpcPeeringConnectionId: &link})
		c.Subnets = append(c.Subnets,
			&ec2.Subnet{SubnetId: &subnet, VpcId: &vpc, CidrBlock: new("10.20.0.0/24"), AvailabilityZone: new(Region + "a")})
		c.RouteTables = append(c.RouteTables, &ec2.RouteTable{
			RouteTableId: new(ID("rtb", "data")), VpcId: &vpc, Associations: []ec2.RouteTableAssociation{{SubnetId: &subnet}},
			Routes: []ec2.Route{{DestinationCidrBlock: new("10.0.0.0/16"), VpcPeeringConnectionId: &link}},
		})
		c.SetRules("warehouse", Permit("tcp", 5432, 5432, peer)).VpcId = &vpc
		open := ACLEntry(100, "allow", "-1", 0, 0)
		out := open
		open.Egress, out.Egress = new(false), new(true)
		c.Extra["aws/data-acls.json"] = Object{"NetworkAcls": []ec2.NetworkAcl{{
			NetworkAclId: new(ID("acl", "data")), VpcId: &vpc, Entries: []ec2.NetworkAclEntry{open, out},
			Associations: []ec2.NetworkAclAssociation{{SubnetId: &subnet}},
		}}}
		c.Extra["aws/data-interfaces.json"] = Object{"NetworkInterfaces": []Object{{
			"NetworkInterfaceId": ID("eni", "warehouse"), "VpcId": vpc, "SubnetId": subnet, "PrivateIpAddress": "10.20.0.9",
			"Groups": []Object{{"GroupId": ID("sg", "warehouse")}},
		}}}
		c.Extra["aws/peerings.json"] = Object{"VpcPeeringConnections": []Object{{
			"VpcPeeringConnectionId": link, "Status": Object{"Code": "active"},
			"RequesterVpcInfo": Object{"VpcId": c.VPC, "CidrBlock": "10.0.0.0/16", "Region": Region},
			"AccepterVpcInfo":  Object{"VpcId": vpc, "CidrBlock": "10.20.0.0/16", "Region": Region},
		}}}
	}
}

// firstNodeOnly admits to the warehouse the address of the first node, and not that of its pod.
func firstNodeOnly(c *Cluster) { peered(*c.Instances[0].PrivateIpAddress + "/32")(c) }

// ownInterface gives the first pod one with the group "own", which lets everything out.
func ownInterface(c *Cluster) {
	c.SetRules("own")
	c.AddServiceInterface("branch", "own", "10.0.1.150")
	c.Pods[0].Status.PodIP = "10.0.1.150"
	c.Pods[0].Annotations = map[string]string{"vpc.amazonaws.com/pod-eni": `[{"eniId":"` + ID("eni", "branch") + `"}]`}
}

func onCalico(c *Cluster) {
	c.SetCNI("calico-node", "docker.io/calico/node:v3.28.0", "CALICO_IPV4POOL_VXLAN", "Always")
	for i, pod := range c.Pods {
		pod.Status.PodIP = "192.168.0.1" + string(rune('0'+i))
	}
	for _, kind := range []string{"networking.k8s.io/v1 NetworkPolicy", "crd.projectcalico.org/v1 NetworkPolicy", "crd.projectcalico.org/v1 GlobalNetworkPolicy"} {
		api, name, _ := strings.Cut(kind, " ")
		c.Extra["k8s/"+strings.NewReplacer("/", "-", " ", "-").Replace(kind)+".json"] = Object{
			"apiVersion": api, "kind": name + "List", "items": []Object{}, "metadata": Object{"resourceVersion": "1"},
		}
	}
}

func balancer(scheme string) func(*Cluster) {
	return func(c *Cluster) {
		subnets := map[string][]string{"internal": Private, "internet-facing": Public}[scheme]
		_, b := c.AddNLB("edge", scheme, "ip", subnets...)
		b.DNSName, b.LoadBalancerName = new("edge.elb."+Region+".amazonaws.com"), new("edge")
		b.SecurityGroups = []string{*c.SetRules("edge", Permit("tcp", 0, 1000, NATAddress+"/32")).GroupId}
		c.Extra["aws/listeners.json"] = Object{
			"Listeners": []Object{{"LoadBalancerArn": b.LoadBalancerArn, "Port": 443, "Protocol": "TCP"}},
		}
	}
}

func publicOnly(ranges ...string) func(*Cluster) {
	return func(c *Cluster) {
		c.VPCConfig()["endpointPrivateAccess"], c.VPCConfig()["publicAccessCidrs"] = false, ranges
	}
}

func service(change func(*corev1.ServiceSpec)) func(*Cluster) {
	return func(c *Cluster) { change(&c.Services[len(c.Services)-1].Spec) }
}

var nodeLocal = service(func(s *corev1.ServiceSpec) { s.InternalTrafficPolicy = new(corev1.ServiceInternalTrafficPolicyLocal) })

const newWorkload = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: report, namespace: shop}
spec:
  selector: {matchLabels: {app: report}}
  template:
    metadata: {labels: {app: report}}
    spec:
      containers: [{name: main, image: example.com/report:1}]
`

const inZoneB = newWorkload + "      nodeSelector: {topology.kubernetes.io/zone: " + Region + "b}\n"

var reportsOwnGroup = newWorkload + `---
apiVersion: vpcresources.k8s.aws/v1beta1
kind: SecurityGroupPolicy
metadata: {name: report, namespace: shop}
spec:
  podSelector: {matchLabels: {app: report}}
  securityGroups: {groupIds: [` + ID("sg", "cache") + `]}
`

func customNetworking(c *Cluster) {
	cniWith("AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", "true")(c)
	c.SetENIConfigs("default", ID("subnet", "private-a"))
}

var otherENIConfig = `
apiVersion: crd.k8s.amazonaws.com/v1alpha1
kind: ENIConfig
metadata: {name: default}
spec: {subnet: ` + ID("subnet", "private-a") + `, securityGroups: [` + ID("sg", "cache") + `]}
`

var noGroupPolicies = File("k8s/group-policies.json", Object{
	"apiVersion": "vpcresources.k8s.aws/v1beta1", "kind": "SecurityGroupPolicyList", "items": []Object{},
	"metadata": Object{"resourceVersion": "1"},
})

var (
	fromZoneA = admitting("database", Permit("tcp", 5432, 5432, "10.0.1.0/24"))
	sg        = func(name string) string { return ID("sg", name) }
)

type reachCase struct {
	name, from, to string
	changes        edits
	want           Result
	// says holds what the answer's JSON has to hold.
	says []string
}

var reachCases = []reachCase{
	{"a database", web, database, nil, Allowed, []string{sg("database"), DatabaseAddress}},
	{"its other port", web, DatabaseHost + ":3306", nil, Refused, []string{`"remedy":"Call it on port 5432."`}},
	{"its address", web, DatabaseAddress + ":5432", nil, Allowed, []string{"RDS instance orders"}},
	{
		"one zone admitted",
		web,
		database,
		edits{fromZoneA},
		Refused,
		[]string{"Of " + web + ", pod/shop/web-b and pod/shop/web-c may not"},
	},
	{"after a plan", web, database, edits{ClosesDatabase}, Refused, []string{"only from " + sg("eks-cluster-sg-prod")}},
	{"no ACLs", web, database, edits{Without("aws/network-acls.json")}, Undecided, []string{"describe-network-acls"}},
	{"refused without ACLs", web, database, edits{Without("aws/network-acls.json"), admitting("database")}, Refused, nil},
	{"no RDS reply", web, database, edits{Without("aws/db-instances.json")}, Undecided, []string{"describe-db-instances"}},
	{"another account's", web, strings.Replace(database, "c9ak", "zzzz", 1), nil, Undecided, nil},
	{"a cache", web, CacheHost + ":6379", nil, Allowed, []string{"another account could share"}},
	{"a cache of another region", web, strings.Replace(CacheHost, "use1", "euw1", 1) + ":6379", nil, Undecided, nil},
	{"a cache with a shorter name", web, strings.Replace(CacheHost, "sessions", "session", 1) + ":6379", nil, Undecided, nil},
	{"an address that nothing has", web, "10.0.1.222:80", nil, Refused, []string{"Nothing has that address"}},
	{"a private address behind NAT", web, "192.168.9.9:80", nil, Refused, []string{"a private address goes nowhere"}},
	{"the Pod Identity agent", web, "169.254.170.23:80", edits{lettingOut()}, Allowed, []string{"on the machine itself"}},
	{"instance metadata", web, "169.254.169.254:80", nil, Undecided, []string{"hop limit"}},
	{"the VPC's resolver", web, "10.0.0.2:53", edits{lettingOut()}, Allowed, []string{"the resolver of"}},
	{"its own loopback", firstPod, "127.0.0.1:80", edits{lettingOut()}, Allowed, nil},
	{"no Service's address", web, "172.20.9.9:80", nil, Refused, []string{"Nothing has that address"}},
	{"a URL", web, "postgres://app:hunter2@" + DatabaseHost + "/orders", nil, Allowed, nil},
	{"a foreign host", web, "ledger.example.com:443", nil, Undecided, nil},

	{
		"a file system",
		"node/worker-a",
		FileSystem + ".efs." + Region + ".amazonaws.com:2049",
		edits{func(c *Cluster) { c.AddFileSystem("a") }},
		Allowed,
		[]string{"10.0.1.240"},
	},
	{
		"no target in the zone",
		"node/worker-b",
		FileSystem + ".efs." + Region + ".amazonaws.com:2049",
		edits{func(c *Cluster) { c.AddFileSystem("a") }},
		Refused,
		[]string{"mount target in " + Region + "b"},
	},

	{"the internet", web, "internet:443", nil, Allowed, []string{`"seenAs":"` + NATAddress}},
	{"some public ranges", web, "internet:443", edits{lettingOut(Permit("tcp", 443, 443, "198.51.100.0/24"))}, Undecided, nil},
	{"one of those", web, "198.51.100.7:443", edits{lettingOut(Permit("tcp", 443, 443, "198.51.100.0/24"))}, Allowed, nil},
	{
		"from the internet",
		"internet",
		"node/worker-a:22",
		edits{admitting("nodes", Permit("tcp", 22, 22, "0.0.0.0/0"))},
		Refused,
		[]string{"public address"},
	},
	{"an API", web, stsHost, nil, Allowed, []string{NATAddress}},
	{"an API's endpoint", web, stsHost, edits{endpoints("sts"), admitting("endpoints")}, Refused, []string{sg("endpoints")}},
	{
		"another region's API",
		web,
		"sts.eu-west-1.amazonaws.com:443",
		edits{endpoints("sts"), admitting("endpoints")},
		Allowed,
		nil,
	},
	{"a gateway endpoint", web, bucketHost, edits{endpoints("s3")}, Allowed, []string{ID("vpce", "s3")}},
	{
		"an interface endpoint beside it",
		web,
		bucketHost,
		edits{endpoints("s3", "s3 interface"), admitting("endpoints")},
		Allowed,
		nil,
	},
	{"which answers the VPC too", web, bucketHost, edits{func(c *Cluster) {
		c.SetVPCEndpoints("s3", "s3 interface")[1]["DnsOptions"] = Object{"PrivateDnsOnlyForInboundResolverEndpoint": false}
	}, admitting("endpoints")}, Refused, nil},
	{"no list of endpoints", web, stsHost, edits{Without("aws/vpc-endpoints.json")}, Undecided, nil},

	{"the node's address beyond the VPC", firstPod, warehouse, edits{firstNodeOnly}, Allowed, []string{"(its node)"}},
	{
		"external source NAT",
		firstPod,
		warehouse,
		edits{firstNodeOnly, cniWith("AWS_VPC_K8S_CNI_EXTERNALSNAT", "true")},
		Refused,
		[]string{"keeps its address"},
	},
	{
		"an excluded range",
		firstPod,
		warehouse,
		edits{firstNodeOnly, cniWith("AWS_VPC_K8S_CNI_EXCLUDE_SNAT_CIDRS", "10.9.0.0/16, 10.20.0.0/16")},
		Refused,
		nil,
	},
	{
		"another excluded range",
		firstPod,
		warehouse,
		edits{firstNodeOnly, cniWith("AWS_VPC_K8S_CNI_EXCLUDE_SNAT_CIDRS", "10.9.0.0/16")},
		Allowed,
		nil,
	},
	{"groups of its own", firstPod, database, edits{ownInterface}, Refused, []string{"GroupId=" + sg("own")}},
	{"strict beyond the VPC", firstPod, warehouse, edits{peered("nodes"), ownInterface}, Refused, nil},
	{
		"standard beyond the VPC",
		firstPod,
		warehouse,
		edits{peered("nodes"), ownInterface, cniWith("POD_SECURITY_GROUP_ENFORCING_MODE", "standard")},
		Allowed,
		nil,
	},
	{
		"no route back",
		firstPod,
		warehouse,
		edits{peered("nodes"), func(c *Cluster) { c.RouteTables[3].Routes = []ec2.Route{} }},
		Refused,
		[]string{"create-route --route-table-id " + ID("rtb", "data"), ID("pcx", "data")},
	},
	{"Fargate keeps its address", "pod/shop/web-c", "internet:443", edits{OnFargate}, Allowed, []string{NATAddress}},

	{"a Service", "pod/kube-system/coredns", "web.shop.svc.cluster.local:80", nil, Allowed, []string{"leads to TCP 8080"}},
	{"its address", "pod/kube-system/coredns", "172.20.7.7:80", nil, Allowed, []string{"leads to TCP 8080"}},
	{"its port's name", "node/worker-a", "svc/web:http", nil, Allowed, nil},
	{"its pod's port", "node/worker-a", "service/shop/web:8080", nil, Refused, []string{"no port 8080"}},
	{
		"a headless one",
		"node/worker-a",
		"service/shop/web:8080",
		edits{service(func(s *corev1.ServiceSpec) { s.ClusterIP = "None" })},
		Allowed,
		nil,
	},
	{
		"no endpoints",
		web,
		"web:80",
		edits{service(func(s *corev1.ServiceSpec) { s.Selector["app"] = "none" })},
		Refused,
		[]string{"No pod behind"},
	},
	{
		"an external name",
		web,
		"web:5432",
		edits{service(func(s *corev1.ServiceSpec) { s.Type, s.ExternalName = "ExternalName", DatabaseHost+"." }), fromZoneA},
		Refused,
		[]string{sg("database")},
	},
	{
		"a circle of names",
		web,
		"web:80",
		edits{service(func(s *corev1.ServiceSpec) { s.Type, s.ExternalName = "ExternalName", "web.shop.svc" })},
		Undecided,
		nil,
	},
	{"a Service from outside", "internet", "service/shop/web:80", nil, Refused, []string{"Only the cluster's nodes"}},
	{
		"other nodes' endpoints",
		firstPod,
		"web:80",
		edits{admitting("nodes")},
		Refused,
		[]string{"at pod/shop/web-b and pod/shop/web-c"},
	},
	{"a local Service", firstPod, "web:80", edits{admitting("nodes"), nodeLocal}, Allowed, []string{"Local"}},
	{
		"with no pod on the node",
		"node/worker-d",
		"web:80",
		edits{nodeLocal, func(c *Cluster) { c.AddNode("worker-d", "a") }},
		Refused,
		[]string{"worker-d has none"},
	},
	{
		"within one node",
		firstPod,
		"pod/kube-system/coredns:53",
		edits{admitting("nodes")},
		Allowed,
		[]string{"both ends are on node"},
	},

	{
		"over an overlay",
		firstPod,
		"pod/shop/web-b:8080",
		edits{onCalico, admitting("nodes", Permit("udp", 4789, 4789, "nodes"))},
		Allowed,
		[]string{"UDP 4789"},
	},
	{
		"its tunnel closed",
		firstPod,
		"pod/shop/web-b:8080",
		edits{onCalico, admitting("nodes", Permit("tcp", 0, 65535, "nodes"))},
		Refused,
		[]string{"FromPort=4789"},
	},
	{"from an overlay", firstPod, database, edits{onCalico}, Allowed, []string{"(its node)"}},
	{"EKS to an overlay", "control-plane", firstPod + ":8080", edits{onCalico}, Refused, []string{"hostNetwork"}},

	{"a kubelet", "control-plane", "node/worker-c:10250", nil, Allowed, nil},
	{"the private endpoint", web, "control-plane:443", edits{admitting("eks-cluster-sg-prod")}, Refused, nil},
	{"the public endpoint", web, "control-plane:443", edits{publicOnly(NATAddress + "/32")}, Allowed, nil},
	{"not among its ranges", web, "control-plane:443", edits{publicOnly("192.0.2.0/24")}, Refused, []string{NATAddress + "/32"}},
	{"anyone to those ranges", "internet", "control-plane:443", edits{publicOnly("192.0.2.0/24")}, Undecided, nil},
	{"an office to them", "192.0.2.5", "control-plane:443", edits{publicOnly("192.0.2.0/24")}, Allowed, nil},

	{"out and in again", web, "lb/edge:443", edits{balancer("internet-facing")}, Allowed, []string{"from " + NATAddress + "/32"}},
	{"an internal one sees the pod", web, "lb/edge:443", edits{balancer("internal")}, Refused, nil},
	{
		"no listener",
		NATAddress,
		"edge.elb." + Region + ".amazonaws.com:80",
		edits{balancer("internet-facing")},
		Refused,
		[]string{"does not listen"},
	},
	{"to its targets", "lb/edge", "service/shop/edge:80", edits{balancer("internal")}, Refused, []string{"FromPort=8080"}},

	{
		"a new ENIConfig",
		firstPod,
		database,
		edits{customNetworking, manifest(otherENIConfig)},
		Refused,
		[]string{"GroupId=" + sg("cache")},
	},
	{"a pod to come", "deploy/report", database, edits{manifest(newWorkload)}, Allowed, []string{"the next pod of"}},
	{"wherever it runs", "deploy/report", database, edits{manifest(newWorkload), admitting("database")}, Refused, nil},
	{"depending on where", "deploy/report", database, edits{manifest(newWorkload), fromZoneA}, Undecided, nil},
	{"tied to a zone", "deploy/report", database, edits{manifest(inZoneB), fromZoneA}, Refused, nil},
	{
		"with a group policy",
		"deploy/report",
		database,
		edits{manifest(reportsOwnGroup), noGroupPolicies, cniWith("ENABLE_POD_ENI", "true")},
		Refused,
		[]string{"GroupId=" + sg("cache")},
	},
	{"which is switched off", "deploy/report", database, edits{manifest(reportsOwnGroup), noGroupPolicies}, Allowed, nil},
}

func askReach(clusters []snapshot.Change, from, to string) (Ruling, error) {
	q, err := AskReach(from, to, "", "")
	if err != nil {
		return Ruling{}, err
	}
	return q.Answer(clusters)
}

func TestReach(t *testing.T) {
	for _, tc := range reachCases {
		t.Run(tc.name, func(t *testing.T) {
			clusters := Read(t, wired(tc.changes...).Files()).Clusters
			r, err := askReach(clusters, tc.from, tc.to)
			if err != nil {
				t.Fatal(err)
			}
			text, _ := json.Marshal(r)
			if r.Answer != tc.want || (len(r.Remedy) > 0) != (tc.want == Refused) {
				t.Fatalf("want %s, got %s", tc.want, text)
			}
			for _, want := range tc.says {
				if !strings.Contains(string(text), want) {
					t.Errorf("%q is not in %s", want, text)
				}
			}
			q, _ := AskReach(tc.from, tc.to, "", "")
			s := clusters[0].After
			from, to, _ := q.endsIn(s)
			if brief := resultOf(paths.Faults(s, paths.From(s, from), paths.To(s, to)).Allowed); brief != r.Answer {
				t.Errorf("a check would take it for %s", brief)
			}
			if len(r.Remedy.Edits()) == 0 {
				return
			}
			d := clusters[0].After.Draft()
			for _, e := range r.Remedy.Edits() {
				e.Kind.Apply(d, e)
			}
			if mended, _ := askReach([]snapshot.Change{{After: d.Done()}}, tc.from, tc.to); mended.Answer == Refused {
				t.Errorf("after its remedy: %s", mended.Summary)
			}
		})
	}
}

// Without one of its files a question may be unknown, or name nothing. It never gets another answer.
func TestReachWithAFileWithheld(t *testing.T) {
	for _, tc := range reachCases {
		t.Run(tc.name, func(t *testing.T) {
			t.Parallel()
			files := wired(tc.changes...).Files()
			for name, file := range files {
				// A change is never withheld, and a second list of one kind cannot be missed.
				if strings.HasPrefix(name, "manifests/") || name == "plan.json" || strings.HasPrefix(name, "aws/data-") {
					continue
				}
				delete(files, name)
				r, err := askReach(Read(t, files).Clusters, tc.from, tc.to)
				if files[name] = file; err == nil && !slices.Contains([]Result{tc.want, Undecided}, r.Answer) {
					t.Errorf("without %s: %s", name, r.Summary)
				}
			}
		})
	}
}

func TestReachRefusesWhatItCannotAsk(t *testing.T) {
	clusters := Read(t, wired().Files()).Clusters
	for _, tc := range []struct{ from, to, want string }{
		{from: "deployment/shop/wbe", want: "the nearest is " + web},
		{to: "service/shop/wbe:80", want: "the nearest is service/shop/web"},
		{to: "wbe.shop.svc:80", want: "the nearest is service/shop/web"},
		{to: DatabaseHost, want: "lacks its port"},
		{to: "fd00::1", want: "write [fd00::1]:PORT"},
		{to: "internet:65536", want: "from 1 to 65535"},
		{to: "internet:https", want: "from 1 to 65535"},
		{from: "10.0.0.0/16", want: "is a range"},
		{from: "service/shop/web", want: "cannot be FROM"},
		{from: "ledger.example.com", want: "was not found"},
		{to: "app:hunter2@db:5432", want: "has no user"},
		{to: "madeup://app:hunter2@" + DatabaseHost + "/orders", want: "lacks its port"},
		{to: "host=db password=hunter2 port=5432", want: "has no user"},
	} {
		_, err := askReach(clusters, cmp.Or(tc.from, web), cmp.Or(tc.to, database))
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s to %s: got %v, want %q", tc.from, tc.to, err, tc.want)
		}
	}
}
