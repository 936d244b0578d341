package lab

import (
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/report"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// untruths returns what a run with a fault says that the clean one does not bear out.
func untruths(clean, faulty report.Report) (found []string) {
	for _, f := range faulty.Findings {
		if !slices.ContainsFunc(
			clean.Findings,
			func(g check.Finding) bool { return g.Check == f.Check && g.Severity >= f.Severity },
		) {
			found = append(found, "gains "+f.Check+": "+f.Summary)
		}
	}
	for _, outcome := range faulty.Checks {
		isSilent := outcome.Status == check.Passed || outcome.Status == check.NotApplicable
		if was := statusIn(clean, outcome.Check); isSilent && (was == check.Failed || was == check.Undecided) {
			found = append(found, fmt.Sprint(outcome.Check, " is ", outcome.Status, ", and was ", was))
		}
	}
	return found
}

func statusIn(r report.Report, name string) check.Status {
	outcome, _ := xslices.Find(r.Checks, func(o check.Outcome) bool { return o.Check == name })
	return outcome.Status
}

// healthCalls are those that read failures. Most are made only where there is one.
var healthCalls = []string{
	"autoscaling:DescribeScalingActivities 2011-01-01", "ec2:DescribeInstanceTypeOfferings 2016-11-15",
	"ec2:GetConsoleOutput 2016-11-15", "eks:ListAddons", "eks:DescribeAddon", "eks:DescribeAddonVersions", "eks:ListInsights",
	"eks:ListFargateProfiles", "eks:DescribeFargateProfile", "/api/v1/events", "/apis/karpenter.sh/v1/nodeclaims",
}

// policyCalls are made only for a role, key or repository that the cluster uses.
var policyCalls = []string{
	"iam:ListAttachedRolePolicies 2010-05-08",
	"iam:GetRolePolicy 2010-05-08",
	"iam:GetPolicyVersion 2010-05-08",
	"kms:ListAliases",
	"kms:DescribeKey",
	"kms:GetKeyPolicy",
	"kms:ListGrants",
	"ecr:GetRepositoryPolicy",
	"organizations:DescribeOrganization",
}

// A faultRig plays a cluster's tape to runs of kubeseam, and fails each call in the first run that makes it.
type faultRig struct {
	t    *testing.T
	tape *tape
	// used also gives the replies that moto lacks.
	used *ledger
	// hidesAPIs denies discovery. Not knowing what is served, kubeseam then asks for every custom resource.
	hidesAPIs bool
	// takesTurns has each call denied, and failed in only two of the other ways.
	takesTurns bool
	// failed holds the calls that have had their turn.
	failed map[string]bool
	runs   atomic.Int32
}

// rewind starts a tape of the cluster as it is now.
func (rig *faultRig) rewind(c *cluster) {
	rig.tape = c.newTape()
	rig.tape.isEKS = true
}

func (rig *faultRig) run(f fault, timeout string, args []string) outcome {
	variables, stop := rig.tape.serve(rig.t, "2", func(w http.ResponseWriter, r *http.Request, c call) bool {
		filled := httptest.NewRecorder()
		if rig.used.record(filled, r, c) && (c.isAWS || rig.hidesAPIs) {
			c.reply = filled
		}
		return f(w, r, c) || play(w, c.reply)
	})
	defer stop()
	return kubeseam(rig.t, slices.Concat(variables, args, []string{"-o", "json", "--timeout", timeout})...)
}

// nameOf is the same for all requests of one action, or for one list.
func nameOf(r *http.Request, c call) string {
	if !c.isAWS {
		return c.name
	}
	permission, _ := permissionFor(r, c)
	return strings.TrimSpace(permission + " " + c.form.Get("Version"))
}

// A way is a fault that comes once, or each time.
type way struct {
	name   string
	fault  fault
	isOnce bool
}

// ways returns those for the next call.
func (rig *faultRig) ways() (all []way) {
	for _, f := range apiFaults {
		if f.name != "an empty page" { // one that comes each time leads on all the same
			all = append(all, way{f.name, f.fault, false})
		}
		if f.passes {
			all = append(all, way{f.name, f.fault, true})
		}
	}
	if !rig.takesTurns {
		return all
	}
	denial, others := all[0], all[1:]
	turn := 2 * len(rig.failed)
	return []way{denial, others[turn%len(others)], others[(turn+1)%len(others)]}
}

// failEach returns the report of the run without a fault.
func (rig *faultRig) failEach(args ...string) report.Report {
	var mu sync.Mutex
	made := map[string]bool{}
	clean := rig.run(func(_ http.ResponseWriter, r *http.Request, c call) bool {
		mu.Lock()
		defer mu.Unlock()
		made[nameOf(r, c)] = true
		return false
	}, "1m", args).expect(rig.t, 1).report(rig.t)
	var group errgroup.Group
	group.SetLimit(12) // most of a run is waiting
	for _, name := range xslices.SortedKeys(made) {
		if rig.failed[name] {
			continue
		}
		rig.failed[name] = true
		for _, w := range rig.ways() {
			group.Go(func() error {
				if wrong := rig.fail(name, w.fault, w.isOnce, clean, args); wrong != "" {
					rig.t.Errorf("%s, %s (once: %t): %s", name, w.name, w.isOnce, wrong)
				}
				return nil
			})
		}
	}
	_ = group.Wait() // the runs report for themselves
	return clean
}

// fail says what is wrong with a run in which one call fails, or returns "".
func (rig *faultRig) fail(name string, f fault, isOnce bool, clean report.Report, args []string) string {
	var hits atomic.Int32
	var mu sync.Mutex
	timeout := "2s"
	if isOnce {
		timeout = "1m"
	}
	o := rig.run(func(w http.ResponseWriter, r *http.Request, c call) bool {
		if nameOf(r, c) != name {
			return false
		}
		if isOnce {
			mu.Lock()
			defer mu.Unlock()
		}
		return (!isOnce || hits.Load() == 0) && f(w, r, c) && hits.Add(1) > 0
	}, timeout, args)
	rig.runs.Add(min(hits.Load(), 1))
	var r report.Report
	switch err := json.Unmarshal([]byte(o.stdout), &r); {
	case err != nil || o.code > 2 || strings.Contains(o.stderr, "internal error"):
		return fmt.Sprintf("exit %d: %s", o.code, o.stderr)
	case isOnce && (verdictsOf(r) != verdictsOf(clean) || o.code != 1):
		return "it was not got over: " + o.stderr
	}
	return strings.Join(untruths(clean, r), "; ")
}

var everyWay = flag.Bool("every-way", false, "fail the rarer calls in every way too, which takes ten minutes")

func TestEachCallFailsInEachWay(t *testing.T) {
	c := withFaultsToLose(t)
	c.addUnofferedPool(t)
	c.addPolicyHolders(t)
	rig := &faultRig{
		t:      t,
		used:   &ledger{aws: map[string]bool{}, kube: map[string]bool{}},
		failed: map[string]bool{},
	}
	rig.rewind(c)

	clean := rig.failEach("check")
	requireFailuresOfAWS(t, clean)
	requireFinding(t, clean, unlaunchable, "nodepool/unoffered", region+oldZone)
	for _, name := range []string{"lb-zone-missing", "vpc-dns-disabled", "volume-binds-early", dnsCheck} {
		if statusIn(clean, name) != check.Failed {
			t.Errorf("%s has no finding to lose", name)
		}
	}
	for _, name := range slices.Concat(healthCalls, policyCalls) {
		if !rig.failed[name] {
			t.Errorf("%s is not among the calls: %q", name, xslices.SortedKeys(rig.failed))
		}
	}

	c.addCausesOfRarerCalls(t)
	farEnds := c.needingFarEnds(t)
	rig.takesTurns = !*everyWay
	rig.rewind(c)
	rig.failEach("check", "--ignore-file", needingABucket(t))
	rig.failEach("check", "--ignore-file", farEnds)
	rig.failEach("check", "--live", namingACertificateAndAQueue(t))
	rig.failEach("check", "--live", takingTheVersionBack(t))
	rig.failEach("KUBECONFIG=/dev/null", "check")
	rig.hidesAPIs = true
	c.addNodeGroups(t, 15, c.addManagedPolicy)
	rig.rewind(c)
	rig.failEach("check")

	var policy struct{ Statement []struct{ Action []string } }
	must(0, json.Unmarshal(must(os.ReadFile(deployed("iam-policy.json")))(t), &policy))(t)
	for _, statement := range policy.Statement {
		if missed := xslices.Without(
			statement.Action,
			func(action string) bool { return rig.used.aws[action] },
		); len(
			missed,
		) > 0 {
			t.Errorf("these calls were never failed: %q", missed)
		}
	}
	t.Logf("%d calls, and %d runs that met their fault", len(rig.failed), rig.runs.Load())
}
