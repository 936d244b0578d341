package testcluster

// With returns a recipe that makes changes to a fresh cluster.
func With(base func() *Cluster, changes ...func(*Cluster)) func() *Cluster {
	return func() *Cluster {
		c := base()
		for _, change := range changes {
			change(c)
		}
		return c
	}
}

// OnEKS is EKS as a recipe.
func OnEKS(controller string, flags ...string) func() *Cluster {
	return func() *Cluster { return EKS(controller, flags...) }
}

// OnKops is Kops as a recipe.
func OnKops(version string) func() *Cluster { return func() *Cluster { return Kops(version) } }

// Without is Withhold as a change.
func Without(patterns ...string) func(*Cluster) { return func(c *Cluster) { c.Withhold(patterns...) } }
