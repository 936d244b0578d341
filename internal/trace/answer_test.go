package trace

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	ec2 "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
)

func served(changes ...func(*Cluster)) *Cluster {
	return With(With(OnEKS("v2.13.0"), Wire, func(c *Cluster) {
		c.SetRules("nodes", Permit("-1", 0, 0, "10.0.0.0/16"))
		c.AddNLB("web", "internet-facing", "ip", Public...)
	}), changes...)()
}

func ask(t *testing.T, c *Cluster, text string) (Answer, error) {
	t.Helper()
	question, err := Ask(text, "", checks.All())
	if err != nil {
		return Answer{}, err
	}
	cluster := Read(t, c.Files()).Clusters[0]
	answerBy := func(running []*check.Check) (Answer, error) {
		return question.Answer([]Checked{{cluster.After, check.Run(running, cluster, ""), running}})
	}
	answer, err := answerBy(checks.All())
	// A live read fetches only what the bearing checks need, so each question of these tests holds that to the whole answer.
	if bearing := question.Bearing(checks.All()); len(bearing) < len(checks.All()) {
		if narrow, _ := answerBy(bearing); !reflect.DeepEqual(narrow, answer) {
			t.Errorf("%s: the checks that bear on it give\n%+v\nand all give\n%+v", text, narrow, answer)
		}
	}
	return answer, err
}

// outline gives the first path's subject, its hops that are not fine, and the findings.
func outline(t *testing.T, c *Cluster, text string) string {
	t.Helper()
	answer, err := ask(t, c, text)
	if err != nil {
		return err.Error()
	}
	return outlineOf(answer)
}

func outlineOf(answer Answer) string {
	var parts []string
	for _, path := range answer.Paths[:min(1, len(answer.Paths))] {
		parts = append(parts, path.Subject.String())
		for _, step := range path.Steps {
			if step.Status != Fine {
				parts = append(parts, fmt.Sprintf("%s %s", step.Name, step.Status))
			}
		}
	}
	for _, f := range answer.Result.Findings {
		parts = append(parts, f.Check)
	}
	return strings.Join(parts, "; ")
}

func TestAServiceHasItsEightHops(t *testing.T) {
	answer, err := ask(t, served(), "svc/web")
	if err != nil {
		t.Fatal(err)
	}
	var hops []string
	for _, step := range answer.Paths[0].Steps {
		if hops = append(hops, step.Name); step.Status != Fine || len(step.Evidence) == 0 {
			t.Errorf("got %+v", step)
		}
	}
	if want := []string{
		"owner",
		"subnets",
		"load balancer",
		"security groups",
		"network ACLs",
		"targets",
		"endpoints",
		"pods",
	}; !slices.Equal(hops, want) ||
		answer.IsUndecided() {
		t.Errorf("got %q, undecided: %t", hops, answer.IsUndecided())
	}
}

func TestPathsEndInTheirCause(t *testing.T) {
	twoGroups := served(func(c *Cluster) { c.Attach("nodes", "eks-cluster-sg-prod") })
	closed := served(func(c *Cluster) { c.SetACL(nil, []ec2.NetworkAclEntry{ACLEntry(100, "deny", "-1", 0, 0)}) })
	behindNginx := served(func(c *Cluster) {
		c.Attach("nodes", "eks-cluster-sg-prod")
		c.AddNginx("v1.13.3")
		c.AddHostIngress("docs", "/").Spec.IngressClassName = new("public-nginx")
		nginx := c.Deployments[len(c.Deployments)-1]
		nginx.Namespace, c.Pods[0].Spec.Containers[0].Image = Namespace, nginx.Spec.Template.Spec.Containers[0].Image
	})
	noPods := served(func(c *Cluster) { c.Services[2].Spec.Selector = map[string]string{"app": "wbe"} })
	for _, c := range []struct {
		cluster    *Cluster
		text, want string
	}{
		{twoGroups, "service/shop/web", "service/shop/web; security groups broken; sg-cluster-tag-ambiguous"},
		{twoGroups, *twoGroups.Balancers[0].DNSName, "service/shop/web; security groups broken; sg-cluster-tag-ambiguous"},
		{twoGroups, ID("sg", "nodes"), "; security group broken; sg-cluster-tag-ambiguous"},
		{twoGroups, *twoGroups.Instances[0].InstanceId, "network broken"},
		{twoGroups, `{"error":"expected exactly one\n securityGroup tagged with x"}`, "no check knows"},
		{twoGroups, "expected exactly one\n   securityGroup tagged with kubernetes.io/cluster/prod", "service/shop/web; security groups broken; sg-cluster-tag-ambiguous"},
		{behindNginx, "ingress/docs", "security groups broken"},
		{closed, "svc/web", "service/shop/web; network ACLs broken; lb-target-blocked"},
		{noPods, "svc/web", "endpoints broken; pods broken"},
		{served(Without("aws/health-*", "k8s/pods.json")), "svc/web", "targets unknown; endpoints unknown; pods unknown"},
		{StrandedVolume(), "pod/db-0", "volume broken; nodes broken; scale-up broken; volume-zone-stranded"},
		{StrandedVolume(), "pvc/shop/data-db-0", "volume broken; volume-zone-stranded"},
		{StrandedVolume(), "nodegroup/workers", "scaling broken"},
		{StrandedVolume(), "Warning FailedScheduling pod/db-0 0/2 nodes are available: 2 node(s) had volume node affinity conflict.", "pod/shop/db-0; volume broken"},
		{ClasslessSolver(), "wrong status code '401', expected '200'", "solver's Ingress broken"},
		{ClasslessSolver(), "ingress/docs", "acme-challenge-blocked"},
	} {
		if got := outline(t, c.cluster, c.text); !strings.Contains(got, c.want) {
			t.Errorf("%s:\n got %s\nwant %s", c.text, got, c.want)
		}
	}
}

func TestAnotherObjectsFindingStaysOffThePath(t *testing.T) {
	c := served(func(c *Cluster) { c.AddService("typo", "typ", "nlb") })
	if got := outline(t, c, "svc/web"); got != "service/shop/web" {
		t.Errorf("got %s", got)
	}
	if got := outline(t, c, "svc/typo"); !strings.Contains(got, "lb-annotation-ignored") {
		t.Errorf("got %s", got)
	}
}

func TestWrongSubjectsGetTheRightOnes(t *testing.T) {
	twice := served(func(c *Cluster) { c.AddService("web").Namespace = "blog" })
	for _, c := range []struct {
		cluster    *Cluster
		text, want string
	}{
		{served(), "svc/wbe", "was not found; the nearest is service/shop/web"},
		{served(), "pods/web", "the nearest are pod/shop/web-a, pod/shop/web-b and pod/shop/web-c"},
		{served(), "service/blog/web", "the nearest is service/shop/web"},
		{twice, "svc/web", "ambiguous: there are service/blog/web and service/shop/web"},
		{served(Without("k8s/pods.json")), "pod/web-a", "is not in what was read, which lacks pods (kubectl get pods"},
		{served(), "cronjob/web", "the kinds that why follows are service, ingress"},
		{served(), "the disk is on fire", "run kubeseam check"},
		{served(), " ", "the subject is empty"},
	} {
		if _, err := ask(t, c.cluster, c.text); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %s", c.text, err, c.want)
		}
	}
}

func TestEverySubjectHasAPath(t *testing.T) {
	for _, c := range []*Cluster{served(), served(Without("k8s/*")), served(Without("aws/*")), StrandedVolume(), ClasslessSolver(), OnKubeadm(), With(OnManagedEKS, SelfManaged("", ""))()} {
		change := Read(t, c.Files()).Clusters[0]
		cluster := Checked{change.After, check.Run(checks.All(), change, ""), checks.All()}
		for _, subject := range subjectsOf(cluster) {
			if path := newWalk(cluster).follow(subject); len(path.Steps) == 0 {
				t.Errorf("%s has no hop", subject)
			}
		}
	}
}

func TestEachLineLeadsToItsCheck(t *testing.T) {
	for _, c := range checks.All() {
		for _, line := range c.Lines {
			question, err := Ask(line.Example, "", checks.All())
			if err != nil || !slices.Contains(question.Checks(), c) {
				t.Errorf("%q does not lead to %s: %v", line.Example, c.Name, err)
			}
		}
	}
}
