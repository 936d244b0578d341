package lab

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// leftovers are what is made behind Terraform's back. The shell has $vpc, $subnet and $group.
var leftovers = []struct {
	name string
	// isStrict is set if moto refuses the deletion only with the lab's patch.
	isStrict, blocks bool
	script           string
}{
	{"nothing", true, false, ""},
	{"a subnet", false, true, `aws ec2 create-subnet --vpc-id $vpc --cidr-block 10.60.1.0/24`},
	{"an interface of the CNI", true, true, `aws ec2 create-network-interface --subnet-id $subnet --groups $group \
		--description aws-K8S-i-0123456789abcdef0`},
	{"an interface of Lambda", true, false, `aws ec2 create-network-interface --subnet-id $subnet --groups $group \
		--description 'AWS Lambda VPC ENI-orders'`},
}

func TestPlansThatAreFlaggedFailToDestroy(t *testing.T) {
	if *planSource == "" {
		t.Skip("it takes 1.3 GB and many minutes; lab/run plans runs it")
	}
	newCluster(t)
	t.Setenv("CHECKPOINT_DISABLE", "1")
	for _, leftover := range leftovers {
		t.Run(leftover.name, func(t *testing.T) {
			t.Parallel() // the provider tries a VPC for 20 minutes
			dir, variable := t.TempDir(), fmt.Sprint("-var strict=", leftover.isStrict)
			ids := sh(t, dir, fmt.Sprintf(`cp %q/destroy/main.tf .
				{ tofu init -plugin-dir "$KUBESEAM_LAB_CACHE/tofu/plugins"; tofu apply -auto-approve %s; } >&2
				tofu output -raw ids`, *planSource, variable)) + "\n"
			sh(t, dir, ids+leftover.script)
			judge := func() outcome {
				sh(t, dir, ids+`mkdir -p in; tofu plan -destroy -out tfplan `+variable+`; tofu show -json tfplan > in/plan.json
					for r in vpcs subnets route-tables security-groups network-interfaces network-acls vpc-endpoints; do
						aws ec2 describe-$r --filters Name=vpc-id,Values=$vpc > in/$r.json
					done`)
				return kubeseam(t, "check", dir+"/in", "--only", "plan-destroy-blocked", "--strict", "-o", "json")
			}
			destroy := func() (string, error) {
				cmd := exec.CommandContext(t.Context(), "tofu", "apply", "-no-color", "tfplan")
				cmd.Dir = dir
				out, err := cmd.CombinedOutput()
				return string(out), err
			}
			if leftover.blocks {
				f := judge().expect(t, 1).finding(t, "plan-destroy-blocked")
				if out, err := destroy(); err == nil || !strings.Contains(out, "DependencyViolation") {
					t.Fatalf("%s, and the destroy gives %v:\n%s", f.Summary, err, out)
				}
				sh(t, dir, f.Remedy.Commands()[0].String())
			}
			judge().expect(t, 0)
			if out, err := destroy(); err != nil {
				t.Errorf("nothing is flagged, and the destroy fails:\n%s", out)
			}
		})
	}
}
