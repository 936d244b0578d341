package testcluster

import (
	"context"
	"maps"
	"path"
	"slices"
	"testing/fstest"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/source/files"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Withhold leaves out the files that match the patterns, such as "aws/subnets.json" or "k8s/*".
func (c *Cluster) Withhold(patterns ...string) { c.withheld = append(c.withheld, patterns...) }

// A list is a typed list, as the API server prints one: its kind comes first.
type list struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Items      any    `json:"items"`
}

func (c *Cluster) documents() map[string]any {
	var reservations, tags []Object
	for _, instance := range c.Instances {
		reservations = append(reservations, Object{"Instances": []any{instance}})
	}
	for id, value := range xslices.InKeyOrder(c.BalancerTags) {
		var pairs []Object
		for _, key := range xslices.SortedKeys(value) {
			pairs = append(pairs, Object{"Key": key, "Value": value[key]})
		}
		tags = append(tags, Object{
			map[bool]string{true: "ResourceArn", false: "LoadBalancerName"}[id[:4] == "arn:"]: id, "Tags": pairs,
		})
	}
	documents := map[string]any{
		"k8s/nodes.json":          list{"v1", "NodeList", c.Nodes},
		"k8s/pods.json":           list{"v1", "PodList", slices.Concat(c.Pods, c.proxyPods())},
		"k8s/services.json":       list{"v1", "ServiceList", c.Services},
		"k8s/endpointslices.json": list{"discovery.k8s.io/v1", "EndpointSliceList", c.endpointSlices()},
		"k8s/deployments.json":    list{"apps/v1", "DeploymentList", c.Deployments},
		"k8s/daemonsets.json":     list{"apps/v1", "DaemonSetList", c.DaemonSets},
		"k8s/ingresses.json":      list{"networking.k8s.io/v1", "IngressList", c.Ingresses},
		"k8s/ingressclasses.json": list{"networking.k8s.io/v1", "IngressClassList", c.Classes},
		"k8s/webhooks.json":       list{"admissionregistration.k8s.io/v1", "MutatingWebhookConfigurationList", c.Webhooks},
		"k8s/bindings.json":       list{"elbv2.k8s.aws/v1beta1", "TargetGroupBindingList", c.Bindings},

		"aws/vpcs.json":            Object{"Vpcs": []Object{{"VpcId": c.VPC, "CidrBlock": "10.0.0.0/16"}}},
		"aws/dns-support.json":     Object{"VpcId": c.VPC, "EnableDnsSupport": Object{"Value": !c.NoDNSSupport}},
		"aws/dns-hostnames.json":   Object{"VpcId": c.VPC, "EnableDnsHostnames": Object{"Value": !c.NoDNSHostnames}},
		"aws/subnets.json":         Object{"Subnets": c.Subnets},
		"aws/route-tables.json":    Object{"RouteTables": c.RouteTables},
		"aws/security-groups.json": Object{"SecurityGroups": c.Groups},
		"aws/instances.json":       Object{"Reservations": reservations},
		"aws/elb.json":             Object{"LoadBalancerDescriptions": c.Classics},
		"aws/elbv2.json":           Object{"LoadBalancers": c.Balancers},
		"aws/target-groups.json":   Object{"TargetGroups": c.TargetGroups},
		"aws/tags.json":            Object{"TagDescriptions": tags},
	}
	for name, health := range c.TargetHealth {
		documents["aws/health-"+name+".json"] = Object{"TargetHealthDescriptions": health}
	}
	for name, health := range c.InstanceHealth {
		documents["aws/health-"+name+".json"] = Object{"InstanceStates": health}
	}
	if len(c.Manifests) > 0 {
		documents["manifests.json"] = list{"v1", "List", c.Manifests}
	}
	if c.Extra["aws/groups.json"] == nil {
		documents["aws/scaling-groups.json"] = Object{"AutoScalingGroups": append([]Object{}, c.managedGroups...)}
	}
	maps.Copy(documents, c.Extra)
	return documents
}

// Files returns the cluster as saved files.
func (c *Cluster) Files() fstest.MapFS {
	saved := fstest.MapFS{}
	for name, document := range c.documents() {
		if slices.ContainsFunc(c.withheld, func(pattern string) bool { ok, _ := path.Match(pattern, name); return ok }) {
			continue
		}
		if text, ok := document.(string); ok {
			saved[name] = &fstest.MapFile{Data: []byte(text)}
			continue
		}
		data, err := json.Marshal(document, json.OmitZeroStructFields(true), json.Deterministic(true), jsontext.WithIndent("  "))
		if err != nil {
			panic(err) // a test built something that is not JSON
		}
		saved[name] = &fstest.MapFile{Data: append(data, '\n')}
	}
	return saved
}

// TB is the part of testing.TB that property tests have too.
type TB interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Read reads saved files as kubeseam check does. None of them may fail.
func Read(t TB, saved fstest.MapFS) source.Input {
	t.Helper()
	return ReadWith(t, saved, source.Options{})
}

// ReadWith is Read with further options.
func ReadWith(t TB, saved fstest.MapFS, opts source.Options) source.Input {
	t.Helper()
	inputs, err := files.FindIn(saved)
	if err != nil {
		t.Fatalf("list the files: %v", err)
	}
	opts.Files = inputs
	input, err := source.Gather(context.Background(), opts)
	if err != nil {
		t.Fatalf("read the files: %v", err)
	}
	for _, read := range input.Reads {
		if read.Fatal {
			t.Fatalf("%s: %s", read.Source, read.Detail)
		}
	}
	return input
}

// Snapshot returns the cluster as the checks see it, with its manifests laid over it.
func (c *Cluster) Snapshot(t TB) *snapshot.Snapshot {
	t.Helper()
	return Read(t, c.Files()).Clusters[0].After
}
