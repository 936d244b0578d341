package lab

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	builder "github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/source/files"
	tc "github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var pathChecks = []string{
	"kubelet-unreachable", "dependency-unreachable", "network-policy-blocked", "eni-config-missing", "efs-unreachable",
}

const (
	benchPolicies  = 5_000
	benchDatabases = 50
	benchTeams     = 100
	// One workload in so many mounts a volume of EFS.
	appsPerVolume = 10
)

// BenchmarkPathChecks has check without the checks of paths for its floor.
func BenchmarkPathChecks(b *testing.B) {
	dirs := []string{wiredSize{fullSize}.save(b), savePolicies(b, benchPolicies)}
	judgePaths(b, readSaved(b, dirs...))
	args := append([]string{"check"}, dirs...)
	compare(b, func() { kubeseam(b, append(args, "--skip", strings.Join(pathChecks, ","))...) }, args)
}

// BenchmarkTenTimesTheNetworkPolicies times the checks of paths alone, since reading the pods would hide their growth.
func BenchmarkTenTimesTheNetworkPolicies(b *testing.B) {
	rest := readSaved(b, wiredSize{fullSize}.save(b))
	tenth := slices.Concat(rest, readSaved(b, savePolicies(b, benchPolicies/10)))
	all := slices.Concat(rest, readSaved(b, savePolicies(b, benchPolicies)))
	var floors, times []float64
	for b.Loop() {
		floors, times = append(floors, judgePaths(b, tenth)), append(times, judgePaths(b, all))
	}
	reportRatio(b, floors, times)
}

func readSaved(b *testing.B, dirs ...string) snapshot.Reads {
	var inputs []files.File
	for _, dir := range dirs {
		inputs = append(inputs, must(files.FindIn(os.DirFS(dir)))(b)...)
	}
	return must(source.Gather(b.Context(), source.Options{Files: inputs}))(b).Reads
}

// judgePaths returns the seconds that the checks take. Each has to pass, since one that is unknown may have done no work.
func judgePaths(b *testing.B, reads snapshot.Reads) float64 {
	selected, built := must(check.Select(checks.All(), pathChecks, nil))(b), builder.Build(reads, snapshot.Options{})
	began := time.Now()
	result := check.Run(selected, built, "")
	taken := time.Since(began).Seconds()
	for _, outcome := range result.Outcomes {
		if outcome.Status != check.Passed {
			b.Fatalf("%s is %s: %q %q", outcome.Check, outcome.Status,
				xslices.Map(xslices.Head(result.Findings, 3), func(f check.Finding) string { return f.Summary }),
				xslices.Map(result.Unknown, func(m check.Missing) string { return m.Check + " needs " + m.Needs }))
		}
	}
	return taken
}

// A wiredSize is a saved cluster with its side of AWS. It has custom networking and metrics-server, and enforces policies.
// Each workload names a database and the Service of the next one in its team.
type wiredSize struct{ size }

func teamOf(app int) string { return fmt.Sprint("team-", app%benchTeams) }

func databaseHost(i int) string {
	return fmt.Sprintf("db-%d.c9akq2xw7tzu.%s.rds.amazonaws.com", i, tc.Region)
}

// addressIn returns the one at an offset in a range of 16 bits.
func addressIn(first, second, offset int) netip.Addr {
	return netip.MustParseAddr(fmt.Sprintf("%d.%d.%d.%d", first, second, offset/256, offset%256))
}

// Each node has a block of 32 addresses for its pods.
func nodeAddress(node int) netip.Addr       { return addressIn(10, 20+node%3, 10+node/3) }
func slotAddress(node, slot int) netip.Addr { return addressIn(100, 96+node%3, 32*(1+node/3)+slot) }

// placeOf spreads a workload's pods over nodes and zones.
func (s wiredSize) placeOf(pod int) (node int, address string) {
	node = (pod + pod/s.services*337) % s.nodes
	return node, slotAddress(node, pod/s.nodes).String()
}

func (s wiredSize) save(b *testing.B) string {
	dir := b.TempDir()
	must(0, os.CopyFS(dir, s.surroundings().Files()))(b)
	for name, list := range map[string]savedList{
		"nodes": {s.nodes, s.node}, "pods": {s.pods, s.pod}, "deployments": {s.services, s.deployment},
		"services": {s.services, s.service}, "endpointslices": {s.services, s.slice},
		"claims": {s.services / appsPerVolume, sharedClaim}, "volumes": {s.services / appsPerVolume, sharedVolume},
		"namespaces": {benchTeams + 3, savedNamespace},
	} {
		list.after(b, filepath.Join(dir, "k8s", name+".json")).save(b, filepath.Join(dir, "k8s"), name, "json")
	}
	return dir
}

// after puts the items of a saved list first, if there is such a file. Of two lists of one kind, only one would count.
func (l savedList) after(b *testing.B, path string) savedList {
	var small struct {
		APIVersion, Kind string
		Items            []object
	}
	if text, err := os.ReadFile(path); err == nil {
		must(0, json.Unmarshal(text, &small))(b)
	}
	return savedList{len(small.Items) + l.count, func(i int) any {
		if i >= len(small.Items) {
			return l.item(i - len(small.Items))
		}
		small.Items[i]["apiVersion"], small.Items[i]["kind"] = small.APIVersion, strings.TrimSuffix(small.Kind, "List")
		return small.Items[i]
	}}
}

// surroundings returns all but the long lists of Kubernetes.
func (s wiredSize) surroundings() *tc.Cluster {
	c := tc.EKS("")
	tc.Wire(c)
	acl := c.Extra["aws/network-acls.json"].(object)["NetworkAcls"].([]*ec2.NetworkAcl)[0]
	ranges, configs := []object{{"CidrBlock": "10.0.0.0/16"}}, []string{}
	for i, zone := range tc.Zones {
		for name, block := range map[string]netip.Addr{"nodes-": addressIn(10, 20+i, 0), "pods-": addressIn(100, 96+i, 0)} {
			subnet := c.AddSubnet(name+zone, zone, "private")
			subnet.CidrBlock = new(block.String() + "/16")
			acl.Associations = append(acl.Associations, ec2.NetworkAclAssociation{SubnetId: subnet.SubnetId})
			ranges = append(ranges, object{"CidrBlock": block.String() + "/16", "CidrBlockState": object{"State": "associated"}})
		}
		configs = append(configs, tc.Region+zone, tc.ID("subnet", "pods-"+zone))
	}
	c.Extra["aws/vpcs.json"] = object{
		"Vpcs": []object{{"VpcId": c.VPC, "CidrBlock": "10.0.0.0/16", "CidrBlockAssociationSet": ranges}},
	}
	c.SetENIConfigs(configs...)
	cni := &c.SetCNI("aws-node", "public.ecr.aws/eks/amazon-k8s-cni:v1.19.2", "ENABLE_PREFIX_DELEGATION", "true",
		"AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG", "true", "ENI_CONFIG_LABEL_DEF", corev1.LabelTopologyZone).Spec.Template.Spec
	cni.Containers = append(cni.Containers, corev1.Container{
		Name: "aws-eks-nodeagent", Image: "public.ecr.aws/eks/aws-network-policy-agent:v1.2.7",
		Args: []string{"--enable-network-policy=true"},
	})
	tc.ConfigMap("kube-system/amazon-vpc-cni", "enable-network-policy-controller", "true")(c)
	c.AddController("metrics-server", "registry.k8s.io/metrics-server/metrics-server:v0.8.0", "--kubelet-use-node-status-port")
	for kind, group := range map[string]string{"ValidatingWebhookConfiguration": "admissionregistration", "APIService": "apiregistration"} {
		c.Extra["k8s/"+kind+".json"] = object{"apiVersion": group + ".k8s.io/v1", "kind": kind + "List", "items": []object{}}
	}
	c.AddFileSystem(tc.Zones...)
	c.SetFileSystemPolicy(tc.To("*", tc.Allow("elasticfilesystem:ClientMount", "*")))

	c.SetRules("database", tc.Permit("tcp", 5432, 5432, "nodes"))
	var databases, reservations []object
	for i := range benchDatabases {
		databases = append(databases, object{
			"DBInstanceIdentifier": fmt.Sprint("db-", i), "DBInstanceStatus": "available", "Engine": "postgres",
			"AvailabilityZone": tc.Region + "a", "Endpoint": object{"Address": databaseHost(i), "Port": 5432},
			"VpcSecurityGroups": []object{{"VpcSecurityGroupId": tc.ID("sg", "database"), "Status": "active"}},
			"DBSubnetGroup":     object{"VpcId": c.VPC, "Subnets": []object{{"SubnetIdentifier": tc.ID("subnet", "private-a")}}},
		})
	}
	for _, instance := range c.Instances {
		reservations = append(reservations, object{"Instances": []any{instance}})
	}
	for i := range s.nodes {
		reservations = append(reservations, object{"Instances": []object{savedInstance(c, i)}})
	}
	c.Extra["aws/databases.json"] = object{"DBInstances": databases}
	c.Extra["aws/instances.json"] = object{"Reservations": reservations}
	return c
}

func savedInstance(c *tc.Cluster, i int) object {
	zone, groups := tc.Zones[i%3], []object{{"GroupId": tc.ID("sg", "nodes")}}
	eni := func(index int, subnet string, address netip.Addr) object {
		return object{
			"NetworkInterfaceId": fmt.Sprintf("eni-%d%016x", index, i), "Attachment": object{"DeviceIndex": index},
			"VpcId": c.VPC, "SubnetId": tc.ID("subnet", subnet+zone), "Groups": groups, "PrivateIpAddress": address.String(),
		}
	}
	forPods := eni(1, "pods-", slotAddress(i, 31))
	forPods["Ipv4Prefixes"] = []object{
		{"Ipv4Prefix": slotAddress(i, 0).String() + "/28"}, {"Ipv4Prefix": slotAddress(i, 16).String() + "/28"},
	}
	return object{
		"InstanceId": fmt.Sprintf("i-%017x", i), "InstanceType": "m5.large", "State": object{"Name": "running"},
		"VpcId": c.VPC, "SubnetId": tc.ID("subnet", "nodes-"+zone), "Placement": object{"AvailabilityZone": tc.Region + zone},
		"PrivateIpAddress": nodeAddress(i).String(), "PrivateDnsName": savedNodeName(i), "SecurityGroups": groups,
		"NetworkInterfaces": []object{eni(0, "nodes-", nodeAddress(i)), forPods},
		"Tags":              []object{{"Key": c.Key(), "Value": "owned"}},
	}
}

func (s wiredSize) node(i int) any {
	node := s.size.node(i).(*corev1.Node)
	node.Status.Addresses[0].Address = nodeAddress(i).String()
	return node
}

func (s wiredSize) pod(place int) any {
	pod, replicas := s.size.pod(place).(*corev1.Pod), s.pods/s.services
	app := place / replicas
	node, address := s.placeOf(place%replicas*s.services + app)
	pod.Spec.NodeName, pod.Status.PodIP, pod.Status.PodIPs = savedNodeName(node), address, []corev1.PodIP{{IP: address}}
	s.giveDependencies(&pod.Spec, app)
	return pod
}

func (s wiredSize) giveDependencies(spec *corev1.PodSpec, app int) {
	spec.Containers[0].Env = append(spec.Containers[0].Env,
		corev1.EnvVar{Name: "DATABASE_URL", Value: "postgres://" + databaseHost(app%benchDatabases) + ":5432/app"},
		corev1.EnvVar{Name: "PEER_URL", Value: fmt.Sprintf("http://app-%d.%s.svc", (app+benchTeams)%s.services, teamOf(app))})
	if app%appsPerVolume == 0 {
		spec.Volumes = append(spec.Volumes, tc.ClaimVolumes(fmt.Sprint("files-", app))...)
	}
}

func savedObject(api, kind, namespace, name string, members object) object {
	members["apiVersion"], members["kind"] = api, kind
	members["metadata"] = object{"namespace": namespace, "name": name, "resourceVersion": "1", "creationTimestamp": savedTime}
	return members
}

func (s wiredSize) deployment(app int) any {
	pod, replicas := typicalPod(app, s.services, ""), s.pods/s.services
	s.giveDependencies(&pod.Spec, app)
	return savedObject("apps/v1", "Deployment", teamOf(app), pod.Labels["app"], object{
		"spec":   object{"replicas": replicas, "template": object{"metadata": object{"labels": pod.Labels}, "spec": pod.Spec}},
		"status": object{"replicas": replicas, "readyReplicas": replicas},
	})
}

func (s wiredSize) slice(app int) any {
	slice := s.size.slice(app).(*discoveryv1.EndpointSlice)
	for i := range slice.Endpoints {
		node, address := s.placeOf(app + i*s.services)
		e := &slice.Endpoints[i]
		e.Addresses, e.NodeName, e.Zone = []string{address}, new(savedNodeName(node)), new(tc.Region+tc.Zones[node%3])
	}
	return slice
}

func sharedClaim(i int) any {
	name := fmt.Sprint("files-", i*appsPerVolume)
	return savedObject("v1", "PersistentVolumeClaim", teamOf(i*appsPerVolume), name, object{
		"spec": object{"volumeName": name, "storageClassName": ""}, "status": object{"phase": "Bound"},
	})
}

func sharedVolume(i int) any {
	return savedObject("v1", "PersistentVolume", "", fmt.Sprint("files-", i*appsPerVolume), object{
		"spec": object{"csi": object{"driver": tc.EFSDriver, "volumeHandle": tc.FileSystem + "::" + tc.AccessPoint}},
	})
}

func savedNamespace(i int) any {
	name := teamOf(i)
	if i >= benchTeams {
		name = []string{"kube-system", "metrics-server", tc.Namespace}[i-benchTeams]
	}
	return savedObject("v1", "Namespace", "", name, object{})
}

// savePolicies closes one workload with each, to all but its team, DNS and the databases.
func savePolicies(b *testing.B, count int) string {
	dir := b.TempDir()
	savedList{count, func(app int) any {
		team := []object{{"podSelector": object{}}}
		system := object{"namespaceSelector": object{"matchLabels": object{corev1.LabelMetadataName: "kube-system"}}}
		return savedObject("networking.k8s.io/v1", "NetworkPolicy", teamOf(app), fmt.Sprint("app-", app), object{"spec": object{
			"podSelector": object{"matchLabels": object{"app": fmt.Sprint("app-", app)}},
			"policyTypes": []string{"Ingress", "Egress"},
			"ingress":     []object{{"from": team, "ports": []object{{"port": 8080}}}},
			"egress": []object{
				{"to": team},
				{"to": []object{system}, "ports": []object{{"protocol": "UDP", "port": 53}}},
				{"to": []object{{"ipBlock": object{"cidr": "10.0.0.0/16"}}}, "ports": []object{{"port": 5432}}},
			},
		}})
	}}.save(b, dir, "networkpolicies", "json")
	return dir
}
