package lab

import (
	"bufio"
	"bytes"
	_ "embed"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var trialCount = flag.Int("trials", 6000, "how many requests to put to the IAM simulator")

//go:embed simulator.cjs
var simulatorScript string

// The first three are the simulator's words.
const (
	isAllowed   = "Allowed"
	lacksAllow  = "ImplicitlyDenied"
	meetsDeny   = "ExplicitlyDenied"
	isRefused   = "refused, whether or not by a Deny"
	isUndecided = "unknown"
)

func TestIAMModelAgreesWithTheSimulator(t *testing.T) {
	simulate := startSimulator(t)
	agreed, excepted, failures := map[string]int{}, map[string]int{}, 0
	for seed := range uint64(max(*trialCount, 0)) {
		drawn := drawTrial(seed)
		model, judged := drawn.decide(t), simulate(drawn)
		if isRejection(judged) {
			t.Fatalf("seed %d: the simulator says %s to %s", seed, judged, must(json.Marshal(drawn))(t))
		}
		if isSameAnswer(model, judged) {
			agreed[model]++
			continue
		}
		if fault := simulate.faultIn(drawn, model); fault != "" {
			excepted[fault]++
			continue
		}
		small := drawn.shrunk(func(less trial) bool {
			model, judged := less.decide(t), simulate(less)
			return !isSameAnswer(model, judged) && !isRejection(judged) && simulate.faultIn(less, model) == ""
		})
		t.Errorf("seed %d: the model says %s and the simulator %s to %s",
			seed, small.decide(t), simulate(small), must(json.Marshal(small))(t))
		if failures++; failures == 10 {
			t.FailNow()
		}
	}

	for answer, count := range xslices.InKeyOrder(agreed) {
		t.Logf("%5d (%4.1f%%) %s", count, 100*float64(count)/float64(*trialCount), answer)
	}
	for _, fault := range simulatorFaults {
		t.Logf("%5d where the simulator %s", excepted[fault.name], fault.name)
	}
	if count := agreed[isAllowed] + agreed[lacksAllow] + agreed[meetsDeny]; count < 5000 {
		t.Errorf("they agree on only %d", count)
	}
	if agreed[isUndecided] > *trialCount/10 {
		t.Errorf("the model is unknown on %d of %d", agreed[isUndecided], *trialCount)
	}
	for _, answer := range []string{isAllowed, lacksAllow, meetsDeny} {
		if agreed[answer] < *trialCount/6 {
			t.Errorf("only %d of %d are %s, which proves too little", agreed[answer], *trialCount, answer)
		}
	}
}

func isSameAnswer(model, judged string) bool {
	return model == judged || model == isUndecided || (model == isRefused && (judged == lacksAllow || judged == meetsDeny))
}

// isRejection reports whether the simulator finds fault with the trial itself.
func isRejection(s string) bool {
	return strings.HasPrefix(s, "Invalid") || strings.HasPrefix(s, "Ignored")
}

// decide returns the model's answer.
func (t trial) decide(tb testing.TB) string {
	switch decision := t.decision(tb); {
	case decision.Allowed.Is(true):
		return isAllowed
	case !decision.Allowed.Is(false):
		return isUndecided
	case decision.Refusals()[0].Effect == iam.Denies:
		return meetsDeny
	}
	// With an Allow in every set, only a Deny that cannot be judged keeps the call from being allowed.
	open := t.clone()
	for i := range open.Sets {
		open.Sets[i].Policies = append(open.Sets[i].Policies, trialAllow("*", "*"))
	}
	if open.decision(tb).Allowed.Is(true) {
		return lacksAllow
	}
	return isRefused
}

// decision reads the policies as those of any input are read.
func (t trial) decision(tb testing.TB) iam.Decision {
	policies := iam.Policies{
		IsOwnAccount: fact.Of(t.Owner == homeAccount),
		MustDefer:    t.service() == "kms" || t.service() == "sts",
	}
	for _, set := range t.Sets {
		policies.Sets = append(
			policies.Sets,
			iam.Set{Kind: set.Kind, Policies: xslices.Map(set.Policies, func(p trialPolicy) iam.Policy {
				return iam.Policy{Document: fact.Of(aws.ParsePolicy(string(must(json.Marshal(p))(tb))))}
			})},
		)
	}
	return iam.Decide(iam.Request{
		Principal: iam.Principal{Type: iam.AWS, Name: t.Caller, Session: trialSession}, Action: t.Action, Resource: t.Resource,
		Key: func(name string) fact.Fact[[]string] { return fact.Of(t.key(name)) },
	}, policies)
}

// simulation returns the trial as the simulator takes it.
func (t trial) simulation() map[string]any {
	keys, levels := map[string]any{}, []any{}
	for _, key := range trialKeys {
		if values := t.Keys[key.name]; values != nil && key.isList {
			keys[key.name] = values
		} else if values != nil {
			keys[key.name] = values[0]
		}
	}
	all := map[string]any{"resourceControlPolicies": []any{}, "request": map[string]any{
		"principal": t.signer(), "action": t.Action, "contextVariables": keys,
		"resource": map[string]string{"resource": t.Resource, "accountId": t.Owner},
	}}
	for i, set := range t.Sets {
		named := []any{}
		for j, policy := range set.Policies {
			named = append(named, map[string]any{"name": fmt.Sprint(i, "-", j), "policy": policy})
		}
		switch {
		case set.Kind == iam.Control:
			levels = append(levels, map[string]any{"orgIdentifier": fmt.Sprint("ou-", i), "policies": named})
		case set.Kind == iam.Endpoint:
			all["vpcEndpointPolicies"] = named
		case set.Kind == iam.Identity:
			all["identityPolicies"] = named
		case set.Kind == iam.Boundary:
			all["permissionBoundaryPolicies"] = named
		case set.Kind == iam.Session:
			all["sessionPolicy"] = set.Policies[0]
		case len(set.Policies) > 0:
			all["resourcePolicy"] = set.Policies[0]
		}
	}
	all["serviceControlPolicies"] = levels
	return all
}

func startSimulator(t *testing.T) simulator {
	cache := os.Getenv("KUBESEAM_LAB_CACHE")
	cmd := exec.CommandContext(t.Context(), filepath.Join(cache, "node/bin/node"), "--eval", simulatorScript)
	cmd.Env, cmd.Dir, cmd.Stderr = []string{"NODE_PATH=" + filepath.Join(cache, "simulator/node_modules")}, t.TempDir(), os.Stderr
	questions, answers := must(cmd.StdinPipe())(t), bufio.NewReader(must(cmd.StdoutPipe())(t))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	var last []byte
	answer := ""
	return func(question trial) string {
		// Most ways to avoid a fault leave a trial as it is.
		if line := append(must(json.Marshal(question.simulation()))(t), '\n'); !bytes.Equal(line, last) {
			must(questions.Write(line))(t)
			last, answer = line, strings.TrimSpace(must(answers.ReadString('\n'))(t))
		}
		return answer
	}
}

func (t trial) clone() trial { return t.rewritten(func(iam.Kind, *trialPolicy, *trialStatement) {}) }

// rewritten returns a copy in which edit has seen each statement. It may set fields, and delete or add conditions' operators.
func (t trial) rewritten(edit func(kind iam.Kind, p *trialPolicy, s *trialStatement)) trial {
	t.Sets = xslices.Map(t.Sets, func(set trialSet) trialSet {
		return trialSet{set.Kind, xslices.Map(set.Policies, func(p trialPolicy) trialPolicy {
			p.Statement = slices.Clone(p.Statement)
			for i := range p.Statement {
				p.Statement[i].Condition = maps.Clone(p.Statement[i].Condition)
				edit(set.Kind, &p, &p.Statement[i])
			}
			return p
		})}
	})
	return t
}

// shrunk takes away or simplifies each part without which the trial still fails, so that a person can see the cause.
func (t trial) shrunk(fails func(trial) bool) trial {
	try := func(less trial) {
		if fails(less) {
			t = less
		}
	}
	for i, set := range slices.Backward(t.Sets) {
		if less := t; set.Kind != iam.Identity && set.Kind != iam.Resource {
			less.Sets = slices.Delete(slices.Clone(t.Sets), i, i+1)
			try(less)
		}
	}
	for i := range t.Sets {
		for j, policy := range slices.Backward(t.Sets[i].Policies) {
			for k := range slices.Backward(policy.Statement) {
				for _, simplify := range []func(*trialStatement){
					func(s *trialStatement) { s.Condition = nil },
					func(s *trialStatement) { s.Action, s.NotAction = []string{"*"}, nil },
					func(s *trialStatement) { s.Resource, s.NotResource = []string{"*"}, nil },
				} {
					less := t.clone()
					simplify(&less.Sets[i].Policies[j].Statement[k])
					try(less)
				}
				less := t.clone()
				set := &less.Sets[i]
				if set.Policies[j].Statement = slices.Delete(
					set.Policies[j].Statement,
					k,
					k+1,
				); len(
					set.Policies[j].Statement,
				) == 0 {
					set.Policies = slices.Delete(set.Policies, j, j+1)
				}
				if len(set.Policies) > 0 || set.Kind == iam.Identity {
					try(less)
				}
			}
		}
	}
	for name := range xslices.InKeyOrder(t.Keys) {
		less := t
		less.Keys = maps.Clone(t.Keys)
		delete(less.Keys, name)
		try(less)
	}
	return t
}
