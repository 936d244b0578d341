package lab

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"
	corev1 "k8s.io/api/core/v1"
)

const plantedPassword = "planted-Pa55word"

// withManyFaults returns a cluster without controllers whose fixes write to both sides, several times each.
func withManyFaults(t *testing.T) *cluster {
	t.Helper()
	c := newCluster(t)
	c.tag(map[string]string{"kubernetes.io/cluster/other": "shared"}, c.allSubnets()...)
	c.addWorkers()
	c.addService(serviceFor("web", "web", corev1.ServiceTypeLoadBalancer, nil))
	c.addCloudControllerPod()
	c.addEmptyGroup("next", "1", bootstrap("172.20.0.10")+"echo admin:"+plantedPassword+" | chpasswd\n")
	c.create(t, `
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: gp3, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: ebs.csi.aws.com
parameters: {type: gp3}`)
	t.Cleanup(func() { cleanUp(t, "kubectl delete storageclass --ignore-not-found gp3-wait") })
	return c
}

// addCloudControllerPod shows a controller that has not got round to the Service yet.
func (c *cluster) addCloudControllerPod() {
	pod := podAsking("cloud-controller", "10m")
	pod.Spec.Containers[0].Image, pod.Spec.HostNetwork = "registry.k8s.io/provider-aws/cloud-controller-manager:v1.34.0", true
	must(0, c.runPod(pod, "10.20.0.4"))(c.t)
}

func (a *account) addEmptyGroup(name, version, userData string) (template string) {
	return strings.TrimSpace(sh(a.t, "", fmt.Sprintf(`
		aws ec2 create-launch-template --launch-template-name %[1]s --launch-template-data ImageId=%[2]s,InstanceType=m5.large,UserData=%[3]s \
			--query LaunchTemplate.LaunchTemplateId --output text
		aws autoscaling create-auto-scaling-group --auto-scaling-group-name %[1]s --min-size 0 --max-size 3 --vpc-zone-identifier %[4]s \
			--launch-template 'LaunchTemplateName=%[1]s,Version=%[5]s' --tags Key=%[6]s,Value=owned`,
		name, eksImage, base64.StdEncoding.EncodeToString([]byte(userData)), a.subnets["private-a"], version, clusterKey)))
}

// create makes objects that last until the test ends.
func (c *cluster) create(t *testing.T, manifests string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "objects.yaml")
	writeFile(t, file, manifests)
	sh(t, "", "kubectl create -f "+file)
	t.Cleanup(func() { cleanUp(t, "kubectl delete --ignore-not-found -f "+file) })
}

var (
	applyNow = append(applyAll[:len(applyAll):len(applyAll)], "--wait=0")
	undoNow  = []string{"undo", "--apply", "--yes"}
)

func TestFixKilledAtEachWrite(t *testing.T) {
	c := withManyFaults(t)
	g, before := c.newGate(t), c.state()
	done := g.kubeseam(t, applyNow...).
		expect(t, 0, "mended: lb-subnet-discovery", "mended: "+dnsCheck, "mended: volume-binds-early")
	writes, after := g.count(), c.state()
	t.Logf("%d writes:\n%s", writes, done.stdout)
	g.kubeseam(t, undoNow...).expect(t, 0)
	c.expectState(t, before)
	done.expectNo(t, plantedPassword)
	if text := sh(t, g.journals,
		"stat -c %a * && cat *"); !strings.HasPrefix(text, "600\n") || strings.Contains(text, plantedPassword) ||
		strings.Contains(text, "IyEvYmlu") {
		t.Errorf("the journal is open to others, or holds the user data:\n%s", text)
	}

	for number := 1; number <= writes; number++ {
		for _, isMade := range []bool{false, true} {
			t.Logf("killed at write %d, made: %t", number, isMade)
			g.killed(t, number, isMade, applyNow...)
			g.kubeseam(t, undoNow...).expect(t, 0)
			c.expectState(t, before)

			g.killed(t, number, isMade, applyNow...)
			g.kubeseam(t, applyNow...).expect(t, 0)
			c.expectState(t, after)
			g.killed(t, number, isMade, undoNow...)
			g.kubeseam(t, undoNow...).expect(t, 0)
			c.expectState(t, before)
		}
	}
}

func TestFixRefuses(t *testing.T) {
	c := withManyFaults(t)
	before, subnet := c.state(), c.subnets["public-b"]
	untag := "aws ec2 delete-tags --resources " + subnet + " --tags Key=" + clusterKey

	t.Run("a denied write stops the run, which a rerun completes", func(t *testing.T) {
		g := c.newGate(t)
		g.intercept(func(number int, w http.ResponseWriter, pass func(http.ResponseWriter)) {
			if number != 2 {
				pass(w)
				return
			}
			w.WriteHeader(http.StatusForbidden)
			_, _ = fmt.Fprint(w, "<Response><Errors><Error><Code>UnauthorizedOperation</Code></Error></Errors></Response>")
		})
		only := append(applyNow[:len(applyNow):len(applyNow)], "--only", "loadbalancer")
		t.Log(
			"\n" + g.kubeseam(t, only...).
				expect(t, 2, "done: tag", "Not done:", "needs the IAM permission ec2:CreateTags", "kubeseam undo").
				stdout,
		)
		g.expectWrites(t, 2)
		g.kubeseam(t, only...).expect(t, 0, "half made", "mended: lb-subnet-discovery")
		g.kubeseam(t, undoNow...).expect(t, 0)
		c.expectState(t, before)
	})

	t.Run("a no, and a value that changes while it asks", func(t *testing.T) {
		g := c.newGate(t)
		g.answer(t, "no", func() {}).expect(t, 2, "cluster demo", "AWS account 123456789012", "nothing was changed")
		g.answer(t, "yes", func() { c.tag(map[string]string{clusterKey: "theirs"}, subnet) }).
			expect(t, 2, "has changed: it is theirs", "Nothing was changed")
		g.expectWrites(t, 0)
		g.kubeseam(t, "undo").expect(t, 2, "no fix --apply has left a journal")
		sh(t, "", untag)
	})

	t.Run("undo leaves another account, another cluster and a changed value alone", func(t *testing.T) {
		g := c.newGate(t)
		g.kubeseam(t, applyNow...).expect(t, 0)
		g.reset()
		for field, refusal := range map[string]string{"account": "the credentials are for 123456789012", "clusterId": "is another cluster"} {
			file := t.TempDir() + "/journal.json"
			sh(t, g.journals, `jq '.place.`+field+` = "999999999999"' *.json > `+file)
			g.kubeseam(t, "undo", "--apply", "--yes", file).expect(t, 2, refusal)
		}
		g.expectWrites(t, 0)
		c.tag(map[string]string{clusterKey: "theirs"}, subnet)
		g.kubeseam(t, undoNow...).expect(t, 2, "left alone", "it is theirs")
		if got := c.state()[subnet+" tag "+clusterKey]; got != "theirs" {
			t.Errorf("the changed tag is %q", got)
		}
		sh(t, "", untag)
		c.expectState(t, before)
	})

	t.Run("what only a file shows is skipped", func(t *testing.T) {
		g, saved := c.newGate(t), t.TempDir()
		sh(t, saved, "kubectl get storageclass gp3 -o json | jq '.metadata.name = \"gone\"' > class.json")
		id := ""
		for _, f := range g.kubeseam(t, "check", "--live", saved, "-o", "json").report(t).Findings {
			if f.Subjects[0].String() == "storageclass/gone" {
				id = f.ID
			}
		}
		g.kubeseam(t, "fix", "--live", saved, "--apply", "--yes", "--id", id).expect(t, 0, "read from a file, and not live")
		g.expectWrites(t, 0)
	})

	t.Run("what a tool owns is skipped", func(t *testing.T) {
		g := c.newGate(t)
		c.tag(map[string]string{"aws:cloudformation:stack-name": "network"}, subnet)
		sh(t, "", `kubectl annotate storageclass gp3 meta.helm.sh/release-name=ebs
			aws autoscaling create-or-update-tags --tags ResourceId=next,ResourceType=auto-scaling-group,Key=ManagedBy,Value=Terraform,PropagateAtLaunch=false`)
		g.kubeseam(t, applyNow...).
			expect(t, 0, "CloudFormation (network) owns", "Helm (ebs) owns", "Terraform owns", "set the tag "+clusterKey+
				" of subnet/"+subnet+" to shared", "Nothing was changed")
		g.expectWrites(t, 0)
	})
}

// answer runs fix --apply on a terminal, and does something between its question and the answer.
func (g *gate) answer(t *testing.T, answer string, meanwhile func()) outcome {
	t.Helper()
	keyboard, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = keyboard.Close(), terminal.Close() }()
	cmd, said := g.command(t, "fix", "--apply", "--allow-disruptive"), must(os.Create(t.TempDir()+"/said"))(t)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = terminal, said, said
	must(0, cmd.Start())(t)
	text := func() string { return string(must(os.ReadFile(said.Name()))(t)) }
	eventually(t, "it asks", func() bool { return strings.Contains(text(), "Type yes") })
	meanwhile()
	must(io.WriteString(keyboard, answer+"\n"))(t)
	_, _ = cmd.Wait(), said.Close() // the exit code tells
	return outcome{code: cmd.ProcessState.ExitCode(), stdout: text()}
}
