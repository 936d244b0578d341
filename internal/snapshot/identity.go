package snapshot

// A ServiceAccount is a Kubernetes ServiceAccount.
type ServiceAccount struct {
	Meta
	// Role and Audience are its annotations for IRSA, or "".
	Role, Audience string
}

// A Policy is an IAM policy document.
type Policy struct {
	Statements []Statement
}

// A Statement is one of a policy. Scalars are lists of one.
type Statement struct {
	Deny    bool
	Actions []string
	// Principals are by type, such as Federated or Service. The principal "*" has the type "*".
	Principals map[string][]string
	Conditions []Condition
	// Negated is set if it has NotAction or NotPrincipal.
	Negated bool
}

// A Condition is one key under one operator. The values of sts:ExternalId are not kept.
type Condition struct {
	Operator, Key string
	Values        []string
}

// An OIDCProvider is an identity provider in IAM. Its ID is its URL without https://.
type OIDCProvider struct {
	Resource
	// ARN is known from the list of providers, and Audiences from the provider's own reply.
	ARN       string
	Audiences []string
	Described bool
}

func (p *OIDCProvider) merge(earlier *OIDCProvider) *OIDCProvider {
	described, listed := *p, earlier
	if !p.Described && earlier.Described {
		described, listed = *earlier, p
	}
	if described.ARN == "" {
		described.ARN = listed.ARN
	}
	return &described
}

// An Association is one of EKS Pod Identity. Its ID is its ServiceAccount's key.
type Association struct {
	Resource
	Cluster, AssociationID string
	// Role is its ARN. It is "", and Created zero, if the association was only listed.
	Role string
	// Untagged is set if its session tags are turned off.
	Untagged bool
}

func (a *Association) merge(earlier *Association) *Association {
	if a.Role == "" && earlier.AssociationID == a.AssociationID {
		return earlier
	}
	return a
}
