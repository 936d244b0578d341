package identity

import (
	"cmp"
	_ "embed"
	"fmt"
	"slices"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/model/credentials"
	"github.com/kubeseam/kubeseam/internal/prose"
)

//go:embed metadata-unreachable.md
var metadataUnreachablePage string

var metadataUnreachable = &check.Check{
	Name:     "metadata-unreachable",
	Topic:    topic,
	Title:    "A controller needs instance metadata, which its pod cannot reach",
	Severity: check.Error,
	Needs:    needs(),
	Lines: []check.Line{
		check.Explains("failed to get VPC ID", `failed to (?:get|fetch) VPC ID`),
		check.Explains("failed to introspect region from EC2Metadata", `failed to introspect (?:region|vpcID)`),
		check.Explains("no EC2 IMDS role found"),
		check.Explains("EC2MetadataError: failed to make EC2Metadata request", `EC2MetadataError`, `operation error ec2imds`),
		noCredentials,
	},
	Terraform: []check.Setting{
		{
			Types:      "aws_launch_template",
			Advice:     `set metadata_options.http_put_response_hop_limit = 2.`,
			InModule:   `set metadata_options = { http_put_response_hop_limit = 2 } for the node group.`,
			NewDefault: `The cause is a new default: since version 21 the hop limit is 1.`, Since: 21, Input: "metadata_options",
		},
	},
	Installers: check.Fields{
		Kops:   "set instanceMetadata.httpPutResponseHopLimit to 2 or more, or give the controller a role of its own.",
		Eksctl: "remove disablePodIMDS, or give the controller a role under iam.podIdentityAssociations.",
	},
	Page: metadataUnreachablePage,
	Run:  checkMetadata,
}

func checkMetadata(p *check.Pass) {
	s := p.Snapshot
	if controllers.IsElsewhere(s) {
		return
	}
	p.DrawsOn(kube.Pods.Of(s).Unlisted())
	for _, pod := range kube.Pods.Of(s).Seen() {
		dependence := credentials.DependenceOf(s, pod)
		if dependence == nil {
			continue
		}
		// A proposed Deployment replaces its pods.
		if deployment, ok := deploymentOf(s, pod); !ok || !deployment.Proposed {
			judgeDependence(p, dependence, pod.Namespace, deployment, pod.Subject())
		}
	}
	for _, deployment := range kube.Deployments.Of(s).Seen() {
		unread := kube.Pods.Of(s).In(deployment.Namespace).Gap()
		if unread == nil && (!deployment.Proposed || deployment.Idle) {
			continue
		}
		switch dependence := credentials.DependenceToCome(s, deployment); {
		case dependence == nil:
		case deployment.Proposed, dependence.IsBroken() && !deployment.Idle:
			judgeDependence(p, dependence, deployment.Namespace, deployment)
		default: // its pods may be older than their role
			p.Unknown(unread, "deployment/"+deployment.Key())
		}
	}
}

func judgeDependence(p *check.Pass, d *credentials.Dependence, namespace string, deployment *kube.Workload, pods ...string) {
	subjects := slices.Clone(pods)
	if deployment != nil {
		subjects = append(subjects, "deployment/"+deployment.Key())
	}
	if !p.Selects(subjects...) || p.Lacks(subjects, d.Gap()) {
		return
	}
	if !d.IsBroken() {
		p.OK()
		return
	}
	var wanted []string
	for _, need := range d.Needs {
		wanted = append(wanted, string(need))
	}
	fault := check.Fault{
		Cause: namespace + " " + string(d.Software), Subjects: subjects, Examples: d.Metadata.Facts, Evidence: d.Facts,
		Summary: fmt.Sprintf("The %s cannot work: it asks instance metadata for its %s, and gets no answer.", d.Software, prose.List(wanted)),
		Why:     "With tokens required and a hop limit of 1, the token's reply expires before it reaches a pod that is off the host network.",
		Remedy:  metadataRemedy(p, d, deployment),
	}
	if d.Metadata.Problem == credentials.MetadataOff {
		fault.Why = "Instance metadata is turned off on its node."
	}
	// A pod that only missed its role needs a restart, and nothing more.
	if len(pods) > 0 && !slices.Contains(d.Needs, credentials.ForVPC) {
		fault.SymptomOf = []check.Link{{Check: irsaTrustMismatch.Name, Subject: pods[0]}, {Check: podIdentityBroken.Name, Subject: pods[0]}}
	}
	p.Fail(fault)
}

func metadataRemedy(p *check.Pass, d *credentials.Dependence, deployment *kube.Workload) (steps []check.Step) {
	cluster := p.Snapshot.Cluster
	tell := func(setting, value string, words ...string) {
		step := check.Do("Set " + setting + " in the controller's chart or add-on.")
		if deployment != nil && deployment.Exists() && value != "" {
			step = check.Do("Set "+setting+", here and in the controller's chart or add-on:", p.Kubectl(deployment.Namespace, words...))
		}
		steps = append(steps, step)
	}
	name := "deployment/" + cmp.Or(deployment, &kube.Workload{}).Name
	for _, need := range d.Needs {
		switch need {
		case credentials.ForRegion:
			tell("AWS_REGION", cluster.Region, "set", "env", name, "AWS_REGION="+cluster.Region)
		case credentials.ForVPC:
			patch := fmt.Sprintf(`[{"op":"add","path":"/spec/template/spec/containers/%d/args/-","value":%q}]`, d.Container, "--aws-vpc-id="+cluster.VPC.Or(""))
			tell("--aws-vpc-id", cluster.VPC.Or(""), "patch", name, "--type", "json", "-p", patch)
		case credentials.ForCredentials:
			steps = append(steps, check.Do("Give its ServiceAccount a role through Pod Identity or IRSA, and replace its pods. "+
				"Or set the hop limit to 2 in the nodes' launch template, which hands the node's role to every pod there."))
		}
	}
	return steps
}
