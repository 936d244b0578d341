package snapshot

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
)

// An AuthMode says where EKS looks up an IAM principal.
type AuthMode string

// The values of AuthMode, as EKS spells them.
const (
	ConfigMapMode AuthMode = "CONFIG_MAP"
	MixedMode     AuthMode = "API_AND_CONFIG_MAP"
	APIMode       AuthMode = "API"
)

// NameInARN returns the last part of an IAM ARN: the name without its path.
func NameInARN(arn string) string { return arn[strings.LastIndexByte(arn, '/')+1:] }

// A Role is an IAM role. Its ID is its name.
type Role struct {
	Resource
	ARN string
	// Trust is nil if the reply left it out.
	Trust *Policy
}

// An InstanceProfile hands a role to instances. Its ID is its name.
type InstanceProfile struct {
	Resource
	ARN string
	// Role is nil if it holds none.
	Role *Role
}

// A Caller is the IAM principal that read AWS.
type Caller struct {
	ARN  string
	From fact.Origin
}

// Key returns the ARN.
func (c *Caller) Key() string { return c.ARN }

// A Principal is one line in the list of a cluster's access entries. Its ID is its ARN.
type Principal struct{ Resource }

// An AccessEntry maps an IAM principal, whose ARN is its ID, to a Kubernetes user.
type AccessEntry struct {
	Resource
	Cluster        string
	Type, Username string
	Groups         []string
}

// EntryPolicies are the access policies of the entry with the same ID.
type EntryPolicies struct {
	Resource
	Cluster string
	// ClusterWide holds the names of those that are not limited to namespaces.
	ClusterWide []string
	// Partial is set if a further page was not read.
	Partial bool
}

// MakeAdmin reports whether one of the policies is an admin's for the whole cluster.
func (p *EntryPolicies) MakeAdmin() bool {
	return slices.Contains(p.ClusterWide, "AmazonEKSClusterAdminPolicy") || slices.Contains(p.ClusterWide, "AmazonEKSAdminPolicy")
}

// AWSAuth is the content of the ConfigMap aws-auth.
type AWSAuth struct {
	Roles, Users []Mapping
	Accounts     []string
	// RolesFault says where mapRoles does not parse, or is "". The authenticator then maps no role.
	RolesFault string
}

// A Mapping is one line of aws-auth.
type Mapping struct {
	ARN, Username string
	Groups        []string
}

// A RoleBinding is a ClusterRoleBinding.
type RoleBinding struct {
	Meta
	Role          string
	Users, Groups []string
}

// A ClusterRole is a Kubernetes ClusterRole.
type ClusterRole struct {
	Meta
	// Unlimited is set if it allows every verb on every resource.
	Unlimited bool
}
