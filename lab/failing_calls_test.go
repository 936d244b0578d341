package lab

import (
	"encoding/json"
	"fmt"
	"maps"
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

// A faultRig plays a cluster's tape to runs of kubeseam, and fails each call in the first run that makes it.
type faultRig struct {
	t    *testing.T
	tape *tape
	// used also gives the replies that moto lacks.
	used *ledger
	// hidesAPIs denies discovery. Not knowing what is served, kubeseam then asks for every custom resource.
	hidesAPIs bool
	// failed holds the calls that have had their turn.
	failed map[string]bool
	runs   atomic.Int32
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
	return permission + " " + c.form.Get("Version")
}

// failEach returns the report of the run without a fault.
func (rig *faultRig) failEach(args ...string) report.Report {
	var made sync.Map
	clean := rig.run(func(_ http.ResponseWriter, r *http.Request, c call) bool {
		made.Store(nameOf(r, c), true)
		return false
	}, "1m", args).expect(rig.t, 1).report(rig.t)
	var group errgroup.Group
	group.SetLimit(12) // most of a run is waiting
	for key := range made.Range {
		name := key.(string)
		if rig.failed[name] {
			continue
		}
		rig.failed[name] = true
		for _, way := range apiFaults {
			for _, isOnce := range []bool{true, false} {
				// An empty page that comes each time leads on all the same.
				if isOnce && !way.passes || !isOnce && way.name == "an empty page" {
					continue
				}
				group.Go(func() error {
					if wrong := rig.fail(name, way.fault, isOnce, clean, args); wrong != "" {
						rig.t.Errorf("%s, %s (once: %t): %s", name, way.name, isOnce, wrong)
					}
					return nil
				})
			}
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

func TestEachCallFailsInEachWay(t *testing.T) {
	c := withEverythingToRead(t)
	c.addUnofferedPool(t)
	farEnds := c.needingFarEnds(t)
	rig := &faultRig{
		t:      t,
		tape:   c.newTape(),
		used:   &ledger{aws: map[string]bool{}, kube: map[string]bool{}},
		failed: map[string]bool{},
	}
	rig.tape.isEKS = true

	clean := rig.failEach("check")
	requireFailuresOfAWS(t, clean)
	requireFinding(t, clean, unlaunchable, "nodepool/unoffered", region+oldZone)
	for _, name := range []string{"lb-zone-missing", "vpc-dns-disabled", "volume-binds-early", dnsCheck} {
		if statusIn(clean, name) != check.Failed {
			t.Errorf("%s has no finding to lose", name)
		}
	}
	rig.failEach("check", "--ignore-file", needingABucket(t))
	rig.failEach("check", "--ignore-file", farEnds)
	rig.failEach("check", "--live", namingACertificateAndAQueue(t))
	rig.failEach("check", "--live", takingTheVersionBack(t))
	rig.failEach("KUBECONFIG=/dev/null", "check")
	rig.hidesAPIs = true
	c.addNodeGroups(t, 15, c.addManagedPolicy)
	rig.tape = c.newTape()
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
	t.Logf(
		"%d calls, and %d runs that met their fault: %q",
		len(rig.failed),
		rig.runs.Load(),
		slices.Sorted(maps.Keys(rig.failed)),
	)
}
