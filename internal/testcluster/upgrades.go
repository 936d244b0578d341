package testcluster

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// AtVersion puts an EKS cluster and its nodes at a minor version, such as 1.32.
func AtVersion(version string) func(*Cluster) {
	return func(c *Cluster) {
		c.Version, c.Described()["version"] = "v"+version+".9-eks-113cf36", version
		for _, node := range c.Nodes {
			node.Status.NodeInfo.KubeletVersion = c.Version
		}
	}
}

// InManagedGroup has all nodes be those of the managed group "workers", whose image EKS picks.
func InManagedGroup(amiType string) func(*Cluster) {
	return func(c *Cluster) {
		c.addManagedGroup("workers")
		c.Extra["aws/nodegroups.json"] = Object{"nodegroups": []string{"workers"}}
		c.Extra["aws/nodegroup.json"] = Object{"nodegroup": Object{
			"nodegroupName": "workers", "clusterName": c.Name, "amiType": amiType, "nodeRole": NodeRole,
			"version": c.Described()["version"], "scalingConfig": Object{"minSize": 1, "maxSize": 6, "desiredSize": len(c.Nodes)},
		}}
		for i, node := range c.Nodes {
			node.Labels["eks.amazonaws.com/nodegroup"] = "workers"
			Tag(&c.Instances[i].Tags, "eks:cluster-name", c.Name, "eks:nodegroup-name", "workers")
		}
	}
}

// WebDeployment gives the app's pods their Deployment.
func WebDeployment(c *Cluster) {
	ChangeApp(func(*corev1.Container) {})(c)
	web := c.AddDeployment("web", "example.com/web:1.0")
	web.ObjectMeta, web.Spec.Template.Labels = c.meta(Namespace, "web"), map[string]string{"app": "web"}
	web.Spec.Replicas, web.Status.Replicas, web.Status.ReadyReplicas = new(int32(3)), 3, 3
}

// Budget adds a PodDisruptionBudget for an app, with its limit as YAML.
func Budget(name, app, limit string) func(*Cluster) {
	return func(c *Cluster) {
		held, _ := c.Extra["k8s/budgets.json"].(list)
		items, _ := held.Items.([]Object)
		spec := YAML("selector: {matchLabels: {app: " + app + "}}\n" + limit)
		items = append(items, Object{"metadata": c.meta(Namespace, name), "spec": spec})
		c.Extra["k8s/budgets.json"] = list{"policy/v1", "PodDisruptionBudgetList", items}
	}
}

// Definitions saves the list of CustomResourceDefinitions. Each is given as NAME/VERSION.
func Definitions(served ...string) func(*Cluster) {
	return func(c *Cluster) {
		items := []Object{}
		for _, definition := range served {
			name, version, _ := strings.Cut(definition, "/")
			spec := Object{"versions": []Object{{"name": version, "served": true}}}
			items = append(items, Object{"metadata": c.meta("", name), "spec": spec})
		}
		c.Extra["k8s/definitions.json"] = list{"apiextensions.k8s.io/v1", "CustomResourceDefinitionList", items}
	}
}

// AddOnAt adds an active add-on of EKS in a version.
func AddOnAt(name, version string) func(*Cluster) {
	return func(c *Cluster) {
		c.AddAddOn(name, "ACTIVE")
		c.Extra["aws/addon-"+name+".json"].(Object)["addon"].(Object)["addonVersion"] = version
	}
}

// Offers saves an add-on's versions, the newest first. Each is followed by the versions of Kubernetes that it is for.
func Offers(name string, lines ...string) func(*Cluster) {
	var versions []Object
	for _, line := range lines {
		words := strings.Fields(line)
		var clusters []Object
		for _, version := range words[1:] {
			clusters = append(clusters, Object{"clusterVersion": version})
		}
		versions = append(versions, Object{"addonVersion": words[0], "compatibilities": clusters})
	}
	return File("aws/offers-"+name+".json", Object{"addons": []Object{{"addonName": name, "addonVersions": versions}}})
}

// Insight saves one of EKS's insights on a version, which has failed.
func Insight(name, version, reason string) func(*Cluster) {
	return File("aws/insights.json", Object{"insights": []Object{{
		"id": "7f3c2a9e-51b4-4d0a-9c6e-2b8d1e4f6a70", "name": name, "category": "UPGRADE_READINESS", "kubernetesVersion": version,
		"insightStatus": Object{"status": "ERROR", "reason": reason},
	}}})
}

// OverdueUpgrade returns a cluster at 1.32 whose image and Karpenter end there, and whose app has a budget that lets no pod go.
func OverdueUpgrade() *Cluster {
	const karpenter = "public.ecr.aws/karpenter/controller:1.2.1"
	c := With(OnManagedEKS, AtVersion("1.32"), InManagedGroup("AL2_x86_64"), WebDeployment,
		Budget("web", "web", "minAvailable: 80%"), Offers("coredns", "v1.11.4-eksbuild.14 1.33 1.32"),
		AddOnAt("coredns", "v1.11.4-eksbuild.14"))()
	c.AddDeployment("karpenter", karpenter)
	OwnedBy(c.AddPod("kube-system", "karpenter-5d9f-a", karpenter, c.Nodes[0]), "ReplicaSet", "karpenter-5d9f")
	c.Extra["k8s/nodepools.json"] = list{"karpenter.sh/v1", "NodePoolList", []Object{}}
	c.Extra["k8s/nodeclasses.json"] = list{"karpenter.k8s.aws/v1", "EC2NodeClassList", []Object{}}
	return c
}
