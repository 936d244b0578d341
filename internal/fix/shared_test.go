package fix

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	. "github.com/kubeseam/kubeseam/internal/testcluster"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var (
	runs = flag.Int("runs", 25, "how many clusters shared trials are compared on")
	seed = flag.Uint64("seed", 2011, "the seed of those clusters")
)

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// faulty holds ways to add an application, most of them with a fault that an annotation mends.
var faulty = []func(c *Cluster, name string){
	func(c *Cluster, name string) { c.AddIngress(name) },
	func(c *Cluster, name string) { c.AddIngress(name, "scheme", "internet-facing") },
	func(c *Cluster, name string) { c.AddIngress(name, "group.name", "all") },
	func(c *Cluster, name string) { c.AddIngress(name, "subnets", ID("subnet", "private-a")) },
	func(c *Cluster, name string) { c.AddService(name, "type", "external") },
	func(c *Cluster, name string) { c.AddService(name, "type", "external", "scheme", "internet-facing") },
	func(c *Cluster, name string) {
		c.AddService(name, "type", "external", "nlb-target-type", "ip", "schema", "internal")
	},
	func(c *Cluster, name string) { c.AddNLB(name, "internet-facing", "ip", Public...) },
	func(c *Cluster, name string) { c.AddClassic(c.AddService(name), "internet-facing", "public-a") },
	func(c *Cluster, name string) {
		service, _ := c.AddNLB(name, "internet-facing", "ip", "public-a")
		service.Annotations[LB+"subnets"] = ID("subnet", "public-a")
	},
	func(c *Cluster, name string) {
		_, balancer := c.AddALB(name, "internet-facing", Public...)
		balancer.Group.HealthCheckPath = new("/")
		c.SetHealth(balancer, "unhealthy", "Target.ResponseCodeMismatch", "Health checks failed with these codes: [404]")
	},
	func(c *Cluster, name string) { // two Ingresses in front of one Service
		c.AddIngress(name)
		second, _ := c.AddIngress(name + "-too")
		second.Spec.DefaultBackend.Service.Name = name
	},
}

var surroundings = []func(*Cluster){
	func(*Cluster) {},
	func(c *Cluster) { c.RetagSubnets(InternalRole) },
	func(c *Cluster) { c.Attach("nodes", "eks-cluster-sg-prod") },
	func(c *Cluster) { c.SetRules("nodes") },
	func(c *Cluster) { c.Propose(c.AddService("next", "type", "external", "nlb-target-type", "ip")) },
	Without("k8s/bindings.json"),
	Without("k8s/endpointslices.json"),
	Without("aws/subnets.json"),
	Without("aws/security-groups.json"),
	Without("aws/health-*"),
	Without("aws/elb*"),
}

func randomCluster(t *testing.T, r *rand.Rand) []snapshot.Change {
	c := EKS(oneOf(r, "v2.4.7", "v2.13.4"))
	Wire(c)
	for i := range 2 + r.IntN(9) {
		oneOf(r, faulty...)(c, fmt.Sprint("app", i))
	}
	oneOf(r, surroundings...)(c)
	if r.IntN(3) == 0 {
		oneOf(r, surroundings...)(c)
	}
	return Read(t, c.Files()).Clusters
}

func requireSameFixes(t *testing.T, name string, got, want []*Fix) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s: got %d fixes, want %d", name, len(got), len(want))
	}
	for i := range got {
		got[i].finish()
		want[i].finish()
		a, errA := json.Marshal(got[i])
		b, errB := json.Marshal(want[i])
		if errA != nil || errB != nil || !slices.Equal(a, b) {
			t.Errorf("%s: %v, %v\n got %s\nwant %s", name, errA, errB, a, b)
		}
	}
}

func TestSharedTrialsGiveWhatSingleOnesGive(t *testing.T) {
	r := rand.New(rand.NewPCG(*seed, 0))
	for run := range *runs {
		clusters := randomCluster(t, r)
		got, want := Make(
			clusters,
			Options{Checks: checks.All()},
		), Make(
			clusters,
			Options{Checks: checks.All(), NoShortcuts: true},
		)
		requireSameFixes(t, fmt.Sprint("run ", run), got.Fixes, want.Fixes)
	}
}

// The checks' own remedies seldom do harm, so each gets a further annotation that may.
func TestSharedTrialsBlameTheRightFix(t *testing.T) {
	r := rand.New(rand.NewPCG(*seed, 1))
	for run := range *runs {
		cluster := randomCluster(t, r)[0]
		p := &planner{Options: Options{Checks: checks.All()}}
		if p.state = p.judge(cluster.After); cluster.Before != nil {
			p.present = p.judge(cluster.Before)
		}
		findings := xslices.Map(p.Findings, func(f check.Finding) check.Finding { return spoilt(r, f) })
		requireSameTrials(t, fmt.Sprint("run ", run), p, findings)
	}
}

func spoilt(r *rand.Rand, f check.Finding) check.Finding {
	edits := f.Remedy.Edits()
	if len(edits) == 0 || edits[0].Kind != edit.Annotation || r.IntN(3) == 0 {
		return f
	}
	setting := oneOf(r,
		[2]string{"scheme", "internal"}, [2]string{"scheme", "internet-facing"}, [2]string{"scheme", "neither"},
		[2]string{"subnets", ID("subnet", "private-a")}, [2]string{"subnets", ID("subnet", "gone")},
		[2]string{"security-groups", ID("sg", "nodes")}, [2]string{"security-groups", ID("sg", "gone")},
		[2]string{"healthcheck-port", "9"}, [2]string{"backend-protocol", "HTTPS"}, [2]string{"group.name", "all"},
		[2]string{"certificate-arn", "arn:aws:acm:us-east-1:111122223333:certificate/" + edits[0].Target.Name},
		[2]string{"manage-backend-security-group-rules", "false"}, [2]string{"shceme", "internal"},
	)
	more := edit.Edit{Kind: edit.Annotation, Target: edits[0].Target, Field: LB + setting[0], New: edit.To(setting[1])}
	if more.TargetKind() == kube.Ingresses {
		more.Field = ALB + setting[0]
	}
	f.Remedy = f.Remedy.Then(check.Remedy{{Text: "And:", Edits: []edit.Edit{more}}})
	return f
}

// obliging reaches the verdict that an Ingress's annotation asks for. All its faults have one cause, and its gaps one need.
var obliging = &check.Check{
	Name: "obliging", Needs: snapshot.Inputs{kube.Ingresses}, AffectedBy: []edit.Kind{edit.Annotation},
	Run: check.Each(check.Records(kube.Ingresses), func(_ *snapshot.Snapshot, in *kube.Ingress) check.Verdict {
		node, gap := kube.Nodes.Ref("worker-a"), fact.Need("more", "ask")
		return map[string]check.Verdict{
			"note":             check.Fail(check.Fault{Severity: check.Note}),
			"warning":          check.Fail(check.Fault{Severity: check.Warning}),
			"error":            check.Fail(check.Fault{Severity: check.Error}),
			"error on a node":  check.Fail(check.Fault{Severity: check.Error}).About(node),
			"error on both":    check.Fail(check.Fault{Severity: check.Error}).About(in.Subject(), node),
			"unknown":          check.Unknown(gap),
			"unknown, own way": check.Unknown(fact.Need("more", "ask "+in.Name)),
			"unknown node":     check.Unknown(gap).About(node),
		}[in.Annotations["verdict"]]
	}),
}

func asking(r *rand.Rand, target subject.Ref) edit.Edit {
	verdict := oneOf(r, "", "", "", "", "", "", "note", "note", "warning", "warning", "error", "error on a node", "error on both",
		"unknown", "unknown, own way", "unknown node")
	return edit.Edit{Kind: edit.Annotation, Target: target, Field: "verdict", New: edit.To(verdict)}
}

// Findings and gaps are merged across subjects, so one fix's part must not rub off on another's.
func TestSharedTrialsUntangleMergedVerdicts(t *testing.T) {
	r := rand.New(rand.NewPCG(*seed, 2))
	s := withIngresses(4).Snapshot(t)
	selected, err := check.Select(checks.All(), []string{"lb-target-type-mismatch"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for run := range 16 * *runs {
		var start []edit.Edit
		for _, in := range kube.Ingresses.Seen(s) {
			if r.IntN(3) == 0 {
				start = append(start, asking(r, in.Subject()))
			}
		}
		before, _ := react(s, start)
		p := &planner{Options: Options{Checks: append(slices.Clip(selected), obliging)}}
		p.state = p.judge(before)
		var findings []check.Finding
		for _, f := range xslices.Without(p.Findings, func(f check.Finding) bool { return f.Check == obliging.Name }) {
			f.Remedy = check.Remedy{{Text: "Do it:", Edits: []edit.Edit{asking(r, f.Subjects[0]), {
				Kind: edit.Annotation, Target: f.Subjects[0], Field: ALB + "target-type", New: edit.To("ip"),
			}}}}
			findings = append(findings, f)
		}
		requireSameTrials(t, fmt.Sprint("run ", run), p, findings)
	}
}

func requireSameTrials(t *testing.T, name string, p *planner, findings []check.Finding) {
	t.Helper()
	got, want := xslices.Map(findings, p.propose), xslices.Map(findings, p.propose)
	p.tryEach(got)
	p.NoShortcuts = true
	p.tryEach(want)
	requireSameFixes(t, name, got, want)
}

// runsOf counts how often fix runs a check with the needs.
func runsOf(t *testing.T, c *Cluster, needs ...snapshot.Input) int64 {
	var count atomic.Int64
	counter := &check.Check{Name: "counter", Needs: needs, Run: func(*check.Pass) check.Verdict {
		count.Add(1)
		return check.Skip()
	}}
	Make(Read(t, c.Files()).Clusters, Options{Checks: append(slices.Clone(checks.All()), counter)})
	return count.Load()
}

func withIngresses(count int, changes ...func(*Cluster)) *Cluster {
	c := With(OnEKS("v2.13.4"), append([]func(*Cluster){Wire}, changes...)...)()
	for i := range count {
		c.AddIngress(fmt.Sprint("site", i))
	}
	return c
}

func TestTrialsDoNotGrowWithIndependentFixes(t *testing.T) {
	for name, change := range map[string]func(*Cluster){"safe": func(*Cluster) {}, "undecided": Without("k8s/bindings.json")} {
		few, many := runsOf(t, withIngresses(4, change), kube.Ingresses), runsOf(t, withIngresses(40, change), kube.Ingresses)
		if many != few {
			t.Errorf("%s: 40 fixes take %d runs, and 4 take %d", name, many, few)
		}
	}
}

func TestTrialSkipsChecksThatDoNotReadTheChange(t *testing.T) {
	if got, want := runsOf(t, withIngresses(2)), runsOf(t, withIngresses(0)); got != want {
		t.Errorf("a check that reads no Ingress runs %d times, and %d without a fix", got, want)
	}
}

func TestConflictsAmongManyFixesAreFoundAsOneByOne(t *testing.T) {
	p := plannerFor(t, func() *Cluster { return withIngresses(3 * fewFixes) })
	var findings []check.Finding
	for i, f := range xslices.Filter(p.Findings, func(f check.Finding) bool { return f.Check == "lb-target-type-mismatch" }) {
		with := func(field, value string) check.Remedy {
			e := edit.Edit{Kind: edit.Annotation, Target: f.Remedy.Edits()[0].Target, Field: ALB + field, New: edit.To(value)}
			return check.Remedy{{Text: "And:", Edits: []edit.Edit{e}}}
		}
		switch i {
		case 3, 17: // each is sound in a group of its own
			f.Remedy = f.Remedy.Then(with("group.name", "both")).Then(with("tags", fmt.Sprint("n=", i)))
		case 5, 20:
			rival := f
			rival.Remedy, f.Remedy = f.Remedy.Then(with("tags", "n=1")), f.Remedy.Then(with("tags", "n=2"))
			findings = append(findings, rival)
		}
		findings = append(findings, f)
	}
	graded := func() []*Fix {
		fixes := xslices.Map(findings, p.propose)
		p.tryEach(fixes)
		p.tryTogether(fixes)
		return fixes
	}
	got := graded()
	p.NoShortcuts = true
	requireSameFixes(t, "together", got, graded())
	if left := xslices.Filter(got, func(f *Fix) bool { return f.Grade == Manual }); len(left) != 3 {
		t.Errorf("%d fixes are left for later, want 3", len(left))
	}
}
