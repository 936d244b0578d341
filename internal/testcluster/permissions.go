package testcluster

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	corev1 "k8s.io/api/core/v1"
)

// Issuer is that of the tokens of a cluster that has ReadsIAM.
const Issuer = "oidc.eks.us-east-1.amazonaws.com/id/C0FFEE"

// RoleARN returns that of one of the account's roles.
func RoleARN(name string) string { return "arn:aws:iam::" + Account + ":role/" + name }

// PolicyARN returns that of one of the account's managed policies.
func PolicyARN(name string) string { return "arn:aws:iam::" + Account + ":policy/" + name }

// Allow returns a statement. Spaces part its actions, and its resources.
func Allow(actions, resources string) Object {
	return Object{"Effect": "Allow", "Action": strings.Fields(actions), "Resource": strings.Fields(resources)}
}

// Deny returns the opposite of Allow.
func Deny(actions, resources string) Object {
	statement := Allow(actions, resources)
	statement["Effect"] = "Deny"
	return statement
}

// If gives a statement a condition.
func If(statement Object, operator, key string, values ...string) Object {
	statement["Condition"] = Object{operator: Object{key: values}}
	return statement
}

// To gives a statement the principal with an ARN, or "*".
func To(principal string, statement Object) Object {
	statement["Principal"] = Object{"AWS": principal}
	return statement
}

// Document returns a policy as IAM's replies have it.
func Document(statements ...Object) Object {
	return Object{"Version": "2012-10-17", "Statement": append([]Object{}, statements...)}
}

// PolicyText returns one as other services and Terraform have it.
func PolicyText(statements ...Object) string {
	text, _ := json.Marshal(Document(statements...)) // plain data always encodes
	return string(text)
}

// ReadsIAM adds what any call on OnManagedEKS depends on: no VPC endpoint, no association, no event, ServiceAccounts without a
// role, an OIDC provider, metadata that pods can reach, and a node role that may do anything.
func ReadsIAM(c *Cluster) {
	c.Described()["identity"] = Object{"oidc": Object{"issuer": "https://" + Issuer}}
	c.Extra["aws/provider.json"] = Object{"Url": Issuer, "ClientIDList": []string{"sts.amazonaws.com"}}
	c.Extra["aws/associations.json"] = Object{"associations": []Object{}}
	c.Extra["aws/endpoints.json"] = Object{"VpcEndpoints": []Object{}}
	c.Extra["k8s/serviceaccounts.json"] = list{"v1", "ServiceAccountList", []Object{
		{"metadata": c.meta("kube-system", "default")}, {"metadata": c.meta(Namespace, "default")},
	}}
	if c.Extra["k8s/events.json"] == nil {
		c.Extra["k8s/events.json"] = list{"v1", "EventList", []*corev1.Event{}}
	}
	HopLimit(2)(c)
	Role("nodes", Allow("*", "*"))(c)
}

// HopLimit sets that of every instance, with tokens required.
func HopLimit(limit int32) func(*Cluster) {
	return func(c *Cluster) {
		for _, instance := range c.Instances {
			instance.MetadataOptions = &ec2.InstanceMetadataOptionsResponse{
				HttpPutResponseHopLimit: &limit,
				HttpTokens:              "required",
			}
		}
	}
}

// Role adds or replaces a role that EC2, Pod Identity and the cluster's tokens may assume. It has the statements in the managed
// policy NAME-rights, and no other. Its files are aws/iam-COMMAND-NAME.json.
func Role(name string, statements ...Object) func(*Cluster) {
	return func(c *Cluster) {
		trust := Document(Object{
			"Effect": "Allow", "Action": []string{"sts:AssumeRole", "sts:TagSession", "sts:AssumeRoleWithWebIdentity"},
			"Principal": Object{
				"Service":   []string{"ec2.amazonaws.com", "pods.eks.amazonaws.com"},
				"Federated": "arn:aws:iam::" + Account + ":oidc-provider/" + Issuer,
			},
		})
		c.Extra["aws/iam-get-role-"+name+".json"] = Object{"Role": Object{
			"RoleName": name, "Arn": RoleARN(name), "CreateDate": "2026-01-01T00:00:00Z", "AssumeRolePolicyDocument": trust,
		}}
		c.Extra["aws/iam-list-role-policies-"+name+".json"] = Object{"PolicyNames": []string{}}
		c.Extra["aws/iam-list-attached-role-policies-"+name+".json"] = Object{
			"AttachedPolicies": []Object{{"PolicyName": name + "-rights", "PolicyArn": PolicyARN(name + "-rights")}},
		}
		ManagedPolicy(name+"-rights", statements...)(c)
	}
}

// DescribedRole returns the reply of get-role for one that Role has added.
func (c *Cluster) DescribedRole(name string) Object {
	return c.Extra["aws/iam-get-role-"+name+".json"].(Object)["Role"].(Object)
}

// ManagedPolicy adds or replaces the default version of one.
func ManagedPolicy(name string, statements ...Object) func(*Cluster) {
	return File("aws/iam-get-policy-version-"+name+".json",
		Object{"PolicyVersion": Object{"Document": Document(statements...), "VersionId": "v1", "IsDefaultVersion": true}})
}

// Boundary gives a role the permissions boundary "limits".
func Boundary(role string, statements ...Object) func(*Cluster) {
	return func(c *Cluster) {
		c.DescribedRole(role)["PermissionsBoundary"] = Object{"PermissionsBoundaryArn": PolicyARN("limits")}
		ManagedPolicy("limits", statements...)(c)
	}
}

// GiveRole has pods of one namespace use a role through IRSA, under a ServiceAccount with the role's name. It needs ReadsIAM.
func (c *Cluster) GiveRole(role string, pods ...*corev1.Pod) {
	meta := c.meta(pods[0].Namespace, path.Base(role))
	meta.Annotations = map[string]string{"eks.amazonaws.com/role-arn": RoleARN(role)}
	accounts := c.Extra["k8s/serviceaccounts.json"].(list)
	accounts.Items = append(slices.Clone(accounts.Items.([]Object)), Object{"metadata": meta})
	c.Extra["k8s/serviceaccounts.json"] = accounts
	for _, pod := range pods {
		pod.Spec.ServiceAccountName = meta.Name
		pod.Spec.Containers[0].Env = append(
			pod.Spec.Containers[0].Env,
			corev1.EnvVar{
				Name:  "AWS_ROLE_ARN",
				Value: RoleARN(role),
			},
			corev1.EnvVar{Name: "AWS_WEB_IDENTITY_TOKEN_FILE", Value: "/token"},
		)
	}
}

// KeyARN returns that of one of the account's keys.
func KeyARN(id string) string { return "arn:aws:kms:" + Region + ":" + Account + ":key/" + id }

// DeferToIAM is the statement of a key's default policy.
func DeferToIAM() Object { return To("arn:aws:iam::"+Account+":root", Allow("kms:*", "*")) }

// Key adds or replaces a key of the account's own, which has no grant. Its files are aws/kms-COMMAND-ID.json.
func Key(id, state string, statements ...Object) func(*Cluster) {
	return func(c *Cluster) {
		c.Extra["aws/kms-describe-key-"+id+".json"] = Object{
			"KeyMetadata": Object{"KeyId": id, "Arn": KeyARN(id), "KeyState": state, "KeyManager": "CUSTOMER"},
		}
		c.Extra["aws/kms-get-key-policy-"+id+".json"] = Object{"Policy": PolicyText(statements...), "PolicyName": "default"}
		c.Extra["aws/kms-list-grants-"+id+".json"] = Object{"Grants": []Object{}}
	}
}

// Bucket makes one the account's only bucket, with a policy.
func Bucket(name string, statements ...Object) func(*Cluster) {
	return func(c *Cluster) {
		c.Extra["aws/s3api-list-buckets.json"] = Object{"Buckets": []Object{{"Name": name}}}
		c.Extra["aws/s3api-get-bucket-policy-"+name+".json"] = Object{"Policy": PolicyText(statements...)}
	}
}

// Repository adds the policy of one in an account.
func Repository(account, name string, statements ...Object) func(*Cluster) {
	return File("aws/ecr-get-repository-policy-"+path.Base(name)+".json",
		Object{"registryId": account, "repositoryName": name, "policyText": PolicyText(statements...)})
}

// EndpointWith makes one for a service the VPC's only endpoint. That of S3 is a gateway in every route table.
func EndpointWith(service string, statements ...Object) func(*Cluster) {
	return func(c *Cluster) {
		endpoint := Object{
			"VpcEndpointId":     ID("vpce", service),
			"VpcId":             c.VPC,
			"ServiceName":       "com.amazonaws." + Region + "." + service,
			"State":             "available",
			"VpcEndpointType":   "Interface",
			"PrivateDnsEnabled": true,
			"PolicyDocument":    PolicyText(statements...),
		}
		if service == "s3" {
			var tables []string
			for _, table := range c.RouteTables {
				tables = append(tables, *table.RouteTableId)
			}
			endpoint["VpcEndpointType"], endpoint["PrivateDnsEnabled"], endpoint["RouteTableIds"] = "Gateway", false, tables
		}
		c.Extra["aws/endpoints.json"] = Object{"VpcEndpoints": []Object{endpoint}}
	}
}
