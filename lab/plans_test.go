package lab

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeseam/kubeseam/internal/check"
)

var (
	planSource   = flag.String("plans", "", "the folder of the OpenTofu configuration")
	planFixtures = flag.String("fixtures", "", "the folder into which the plans, and the state before each, are saved")
)

// Each plan mends the fault before it, and makes the next.
var faults = []struct{ name, check string }{
	{"tags", "lb-subnet-discovery"}, {"rule", "node-no-egress"}, {"dns", "vpc-dns-disabled"},
	{"route", "node-no-egress"}, {"groups", "sg-cluster-tag-ambiguous"}, {"none", ""},
}

// marked returns the findings with one of the marks, as far as a prediction must get them right.
func marked(findings []check.Finding, marks ...check.Change) (found []string) {
	for _, f := range findings {
		if slices.Contains(marks, f.Change) {
			found = append(found, fmt.Sprint(f.Check, " ", f.ID, " ", f.Severity, " ", f.Subjects))
		}
	}
	slices.Sort(found)
	return found
}

func TestPlansPredictTheApply(t *testing.T) {
	if *planSource == "" {
		t.Skip("it takes 1.3 GB and many minutes; lab/run plans runs it")
	}
	c, dir := newCluster(t), t.TempDir()
	t.Setenv("CHECKPOINT_DISABLE", "1")
	t.Setenv("TF_VAR_image", ownImage)
	sh(
		t,
		dir,
		fmt.Sprintf(
			`cp %q/main.tf . && tofu init -plugin-dir "$KUBESEAM_LAB_CACHE/tofu/plugins" && tofu apply -auto-approve -var fault=none`,
			*planSource,
		),
	)
	var outputs struct {
		Subnets              struct{ Value map[string]string }
		Group, VPC, Template struct{ Value string }
	}
	if err := json.Unmarshal([]byte(sh(t, dir, "tofu output -json")), &outputs); err != nil {
		t.Fatal(err)
	}
	c.subnets, c.nodeGroup = outputs.Subnets.Value, outputs.Group.Value
	c.addWorkers()
	c.addService(serviceFor("web", "web", corev1.ServiceTypeLoadBalancer, nil))

	mended := ""
	for i, fault := range faults {
		saved := t.TempDir()
		saveReplies(t, saved, outputs.VPC.Value, outputs.Template.Value)
		plan := filepath.Join(saved, "plan.json")
		writeFile(t, plan, sh(t, dir, "tofu plan -out tfplan -var fault="+fault.name+" >&2 && tofu show -json tfplan"))
		predicted := kubeseam(t, "check", "--live", plan, "-o", "json").report(t).Findings
		sh(t, dir, "tofu apply tfplan")
		found := kubeseam(t, "check", "-o", "json").report(t).Findings

		if want, got := marked(found, ""), marked(predicted, check.Introduced, check.Existing); !slices.Equal(got, want) {
			t.Errorf("%s: predicted %q, found %q", fault.name, got, want)
		}
		for mark, name := range map[check.Change]string{check.Introduced: fault.check, check.Resolved: mended} {
			got := marked(predicted, mark)
			if t.Logf("%s, %s: %q", fault.name, mark, got); (name == "") != (len(got) == 0) ||
				(name != "" && !strings.HasPrefix(got[0], name+" ")) {
				t.Errorf("%s: %s are %q, want %q", fault.name, mark, got, name)
			}
		}
		if mended = fault.check; *planFixtures != "" {
			sh(
				t,
				saved,
				fmt.Sprintf("tar --owner 0 --group 0 --sort name -czf %q *.json",
					filepath.Join(*planFixtures, fmt.Sprintf("%d-%s.tar.gz", i+1, fault.name))),
			)
		}
	}
	if entries, _ := os.ReadDir(*planFixtures); *planFixtures != "" && len(entries) != len(faults) {
		t.Errorf("%s holds %d files, and some are stale", *planFixtures, len(entries))
	}
}

func saveReplies(t *testing.T, dir, vpc, template string) {
	sh(t, dir, fmt.Sprintf(`
		for r in nodes services endpointslices deployments daemonsets pods mutatingwebhookconfigurations; do kubectl get $r -A -o json > $r.json; done
		for r in vpcs subnets route-tables security-groups network-acls instances vpc-endpoints; do aws ec2 describe-$r --filters Name=vpc-id,Values=%[1]s > $r.json; done
		for a in enableDnsSupport enableDnsHostnames; do aws ec2 describe-vpc-attribute --vpc-id %[1]s --attribute $a > $a.json; done
		aws ec2 describe-nat-gateways > nat-gateways.json
		aws ec2 describe-launch-template-versions --launch-template-id %[2]s > templates.json
		aws autoscaling describe-auto-scaling-groups > groups.json
		aws eks describe-cluster --name demo > cluster.json`, vpc, template))
}
