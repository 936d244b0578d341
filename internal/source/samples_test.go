package source_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/acm"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/rds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/rogpeppe/go-internal/txtar"
	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/testcluster"
)

// A sample is one file of some kind of input.
type sample struct {
	// row is where its fields stand in the manual.
	row, name string
	// content is a string for a file of text, and otherwise a list of its documents.
	content any
	// wrap, if set, makes the document that holds the content.
	wrap func(any) any
	// beside is the text of another file, or "".
	beside string
}

func allSamples(t *testing.T) []sample {
	certificate := sample{
		row:     "The API server's certificate",
		name:    "etc/kubernetes/pki/apiserver.crt",
		content: testcluster.ServingCertificate("api.example") + "key: x\n",
	}
	return slices.Concat([]sample{certificate}, kubernetesSamples(t), awsSamples(t), writtenSamples(t), terraformSamples(t))
}

// filled returns a value of the type as JSON has it, with every field set.
func filled(t *testing.T, of reflect.Type) (tree map[string]any) {
	value := reflect.New(of)
	fill(value.Elem())
	raw, err := json.Marshal(value.Interface())
	if err == nil {
		err = json.Unmarshal(raw, &tree)
	}
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func fill(value reflect.Value) {
	if port, ok := value.Addr().Interface().(*intstr.IntOrString); ok {
		*port = intstr.FromString("x")
	}
	if _, hasOwnForm := value.Addr().Interface().(json.Marshaler); hasOwnForm {
		return
	}
	switch value.Kind() {
	case reflect.String:
		value.SetString("x")
	case reflect.Bool:
		value.SetBool(true)
	case reflect.Int32, reflect.Int64:
		value.SetInt(1)
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(value.Elem())
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 1, 1))
		fill(value.Index(0))
	case reflect.Map:
		element := reflect.New(value.Type().Elem()).Elem()
		fill(element)
		value.Set(reflect.MakeMap(value.Type()))
		value.SetMapIndex(reflect.ValueOf("x").Convert(value.Type().Key()), element)
	case reflect.Struct:
		for field, member := range value.Fields() {
			if field.IsExported() {
				fill(member)
			}
		}
	}
}

// kubernetesSamples takes its kinds from the reader, and their fields from the API's own types.
func kubernetesSamples(t *testing.T) (samples []sample) {
	for kind, of := range scheme.Scheme.AllKnownTypes() {
		api := kind.GroupVersion().String()
		// The early versions of a workload have the same pod as the present one.
		if kube.Lookup(api, kind.Kind) == nil || (kind.Version != "v1" && kind.Kind != "Ingress") {
			continue
		}
		object := filled(t, of)
		object["apiVersion"], object["kind"] = api, kind.Kind
		samples = append(samples, sample{row: kind.Kind, name: "object.json", content: []any{object}})
	}
	return samples
}

func awsSamples(t *testing.T) (samples []sample) {
	for _, output := range []any{
		ec2.DescribeVpcsOutput{}, ec2.DescribeVpcAttributeOutput{}, ec2.DescribeSubnetsOutput{}, ec2.DescribeRouteTablesOutput{},
		ec2.DescribeAvailabilityZonesOutput{}, ec2.DescribeSecurityGroupsOutput{}, ec2.DescribeInstancesOutput{}, ec2.DescribeNetworkInterfacesOutput{},
		ec2.DescribeLaunchTemplateVersionsOutput{}, ec2.DescribeDhcpOptionsOutput{}, ec2.DescribeImagesOutput{}, ec2.DescribeNetworkAclsOutput{},
		ec2.GetManagedPrefixListEntriesOutput{}, ec2.DescribeNatGatewaysOutput{}, ec2.DescribeVpcEndpointsOutput{}, ec2.DescribeInstanceTypesOutput{},
		struct {
			InstanceID string `json:"InstanceId"`
			UserData   struct{ Value string }
		}{},
		autoscaling.DescribeAutoScalingGroupsOutput{}, autoscaling.DescribeLaunchConfigurationsOutput{},
		eks.DescribeClusterOutput{}, eks.DescribeNodegroupOutput{}, eks.ListAccessEntriesOutput{}, eks.DescribeAccessEntryOutput{},
		eks.ListAssociatedAccessPoliciesOutput{}, eks.ListPodIdentityAssociationsOutput{}, eks.DescribePodIdentityAssociationOutput{},
		elb.DescribeLoadBalancersOutput{}, elb.DescribeTagsOutput{}, elb.DescribeInstanceHealthOutput{},
		elbv2.DescribeLoadBalancersOutput{}, elbv2.DescribeTagsOutput{}, elbv2.DescribeTargetGroupsOutput{}, elbv2.DescribeTargetHealthOutput{},
		iam.GetRoleOutput{}, iam.GetInstanceProfileOutput{}, iam.ListOpenIDConnectProvidersOutput{}, iam.GetOpenIDConnectProviderOutput{},
		sts.GetCallerIdentityOutput{},
		acm.ListCertificatesOutput{}, acm.DescribeCertificateOutput{},
		eks.DescribeAddonVersionsOutput{}, eks.ListUpdatesOutput{}, eks.DescribeUpdateOutput{},
		eks.ListAddonsOutput{}, eks.DescribeAddonOutput{}, eks.ListFargateProfilesOutput{}, eks.DescribeFargateProfileOutput{},
		iam.ListRolesOutput{}, iam.ListInstanceProfilesOutput{},
		rds.DescribeDBInstancesOutput{}, rds.DescribeDBClustersOutput{}, rds.DescribeDBProxiesOutput{}, elbv2.DescribeListenersOutput{},
		ec2.DescribeVpcPeeringConnectionsOutput{}, ec2.DescribeTransitGatewaysOutput{},
		ec2.DescribeTransitGatewayAttachmentsOutput{}, ec2.DescribeTransitGatewayVpcAttachmentsOutput{},
	} {
		reply := filled(t, reflect.TypeOf(output))
		delete(reply, "ResultMetadata")
		maps.DeleteFunc(reply, func(key string, _ any) bool { return aws.IsPageToken(key) })
		if strings.HasSuffix(reflect.TypeOf(output).PkgPath(), "/eks") {
			reply = lowerCamelCase(reply).(map[string]any)
		}
		keys := slices.Sorted(maps.Keys(reply))
		key := keys[slices.IndexFunc(keys, func(key string) bool { return aws.RepliesWith(key) != nil })]
		samples = append(samples, sample{row: "AWS: " + key, name: "reply.json", content: []any{reply}, beside: subjects[key]})
	}
	return samples
}

// These replies do not say whose they are, and are used only beside their subjects.
var subjects = map[string]string{
	"TargetHealthDescriptions": `{"TargetGroups": [{"TargetGroupArn": "arn:targetgroup/web/1"}]}`,
	"AWS: Attributes":          `{"TargetGroups": [{"TargetGroupArn": "arn:targetgroup/web/1"}]}`,
	"InstanceStates":           `{"LoadBalancerDescriptions": [{"LoadBalancerName": "web"}]}`,
	"AWS: PolicyVersion": `{"Role": {"RoleName": "web",
		"PermissionsBoundary": {"PermissionsBoundaryArn": "arn:aws:iam::111122223333:policy/rights"}}}`,
}

func lowerCamelCase(tree any) any {
	switch tree := tree.(type) {
	case map[string]any:
		renamed := map[string]any{}
		for key, member := range tree {
			renamed[strings.ToLower(key[:1])+key[1:]] = lowerCamelCase(member)
		}
		return renamed
	case []any:
		for i := range tree {
			tree[i] = lowerCamelCase(tree[i])
		}
	}
	return tree
}

func writtenSamples(t *testing.T) (samples []sample) {
	archive, err := txtar.ParseFile("testdata/samples.txtar")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range archive.Files {
		row, name, _ := strings.Cut(file.Name, "/")
		if name, isText := strings.CutSuffix(name, ".txt"); isText {
			samples = append(samples, sample{row: row, name: name, content: string(file.Data)})
		} else {
			samples = append(samples, sample{row: row, name: name, content: documentsOf(t, file.Data), beside: subjects[row]})
		}
	}
	return samples
}

func documentsOf(t *testing.T, text []byte) (documents []any) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents
		} else if err != nil {
			t.Fatal(err)
		}
		documents = append(documents, document)
	}
}

func terraformSamples(t *testing.T) (samples []sample) {
	text, err := os.ReadFile("testdata/resources.yaml")
	if err != nil {
		t.Fatal(err)
	}
	for kind, values := range documentsOf(t, text)[0].(map[string]any) {
		samples = append(
			samples,
			sample{row: "Terraform: " + kind, name: "plan.json", content: []any{values}, wrap: func(values any) any {
				return planOf([]any{map[string]any{
					"address": kind + ".this", "mode": "managed", "type": kind, "name": "this",
					"change": map[string]any{"actions": []string{"update"}, "before": values, "after": values},
				}})
			}},
		)
	}
	rest := planOf([]any{map[string]any{
		"address": "aws_vpc.this", "mode": "managed", "type": "aws_vpc", "name": "this",
		"change": map[string]any{"actions": []any{"create"}, "after": map[string]any{"cidr_block": "10.0.0.0/16"}},
	}})
	maps.Copy(rest, documentsOf(t, []byte(`
variables: {password: {value: x}}
output_changes: {password: {after: x}}
configuration:
  provider_config: {aws: {name: aws, expressions: {secret_key: {constant_value: x}, region: {constant_value: eu-west-1}}}}
  root_module:
    variables: {password: {default: x}}
    module_calls: {db: {source: "git::https://me:x@git.example/db", expressions: {password: {constant_value: x}}}}`))[0].(map[string]any))
	return append(samples, sample{row: "Terraform: the plan around them", name: "plan.json", content: []any{rest}})
}

func planOf(changes []any) map[string]any {
	return map[string]any{"format_version": "1.2", "terraform_version": "1.9.0", "resource_changes": changes}
}
