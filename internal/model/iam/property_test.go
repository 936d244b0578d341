package iam

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
)

type drawer struct{ *rand.Rand }

func (d drawer) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d drawer) principal() string { return d.pick("*", rootARN, roleARN, sessionARN, userARN) }

func (d drawer) statement() string {
	negate := func(member string) string { return d.pick("Not", "", "", "", "", "") + member }
	condition := d.pick("", "", fmt.Sprintf(
		`"%s%s%s": {%q: %q}`,
		d.pick("", "", "ForAllValues:", "ForAnyValue:"),
		d.pick("StringEquals", "StringNotLike", "ArnLike", "ArnNotEquals"),
		d.pick(
			"",
			"IfExists",
		),
		d.pick("k:a", "k:b"),
		d.pick("invoices", "*", "${k:b}", "arn:aws:s3${k:b}", "${k:b, 'invoices'}"),
	))
	return fmt.Sprintf(
		`{"Effect": %q, %q: {"AWS": [%q, %q, %q]}, %q: %q, %q: %q, "Condition": {%s}}`,
		d.pick("Deny", "Allow", "Allow", "Allow", "Allow", "Allow", "Allow", "Allow"),
		negate("Principal"),
		d.principal(),
		d.principal(),
		userARN,
		negate("Action"),
		d.pick("*", "*", "*", "s3:*", "kms:*"),
		negate(
			"Resource",
		),
		d.pick("*", "*", "*", "arn:aws:s3:::${k:a}/*", "arn:aws:s3${k:b}/*", "arn:aws:s3:::invoices/2*"),
		condition,
	)
}

func draw(seed uint64) (call, []Set) {
	d := drawer{rand.New(rand.NewPCG(seed, 1))}
	c := call{resource: d.pick(objectARN, "arn:aws:s3:::invoices/*"), isPattern: true}
	if d.IntN(2) == 0 {
		c = decrypt
		c.grants = grantsOf(aws.Grant{Grantee: d.principal(), Operations: []string{d.pick("Decrypt", "Sign")}})
	}
	c.caller, c.isForeign, c.keys = d.pick(roleARN, roleARN, userARN, linkedARN), d.IntN(4) == 0, keys{}
	for _, name := range []string{"k:a", "k:b"} {
		for range d.IntN(3) {
			c.keys[name] = append(c.keys[name], d.pick("invoices", ":::invoices", "arn:aws:s3:::invoices"))
		}
	}
	var sets []Set
	for _, kind := range []Kind{Control, Control, Endpoint, Identity, Boundary, Session, Resource} {
		if kind == Identity || kind == Resource || d.IntN(4) == 0 {
			sets = append(sets, Set{Kind: kind, Policies: slices.Concat(
				setOf(kind, d.statement()).Policies, setOf(kind, d.statement()).Policies)})
		}
	}
	return c, sets
}

// withheld returns the decision without each input in turn.
func withheld(c call, sets []Set) map[string]Decision {
	all := map[string]Decision{}
	for i, set := range sets {
		for j := range set.Policies {
			less := slices.Clone(sets)
			less[i].Policies = slices.Clone(set.Policies)
			less[i].Policies[j].Document = fact.Unknown[*aws.Policy](unreadGap)
			all[fmt.Sprintf("policy %d of set %d", j, i)] = c.decide(less...)
		}
	}
	for _, name := range []string{"k:a", "k:b"} {
		all["key "+name] = c.withKey(name, nil).decide(sets...)
		if len(c.keys[name]) == 1 {
			all["the value of "+name] = c.withKey(name, []string{Some}).decide(sets...)
		}
	}
	policies := c.policies(sets)
	policies.IsOwnAccount = fact.Unknown[bool](unreadGap)
	all["the owner"] = Decide(c.request(), policies)
	less := c
	less.isAnySession = true
	all["the session's name"] = less.decide(sets...)
	if less = c; c.grants != nil {
		less.grants = unreadGrants
		all["the grants"] = less.decide(sets...)
	}
	return all
}

func TestWithholdingNeverFlipsAnAnswerAndGatesExplainIt(t *testing.T) {
	const seeds = 2000
	counts := map[string]int{}
	for seed := range uint64(seeds) {
		c, sets := draw(seed)
		decisions := withheld(c, sets)
		decisions["nothing"] = c.decide(sets...)
		whole := verdict(decisions["nothing"])
		counts[whole]++
		for what, d := range decisions {
			got := verdict(d)
			if got != unknown && got != whole {
				t.Fatalf("seed %d: %s, but %s without %s", seed, whole, got, what)
			}
			if gates := d.Refusals(); (got == refused) != (len(gates) > 0) {
				t.Fatalf("seed %d without %s: %s, and %d gates refuse", seed, what, got, len(gates))
			}
			for _, gate := range d.Gates {
				isDecided := gate.Effect == Allows || gate.Effect == Defers || gate.Effect == Denies
				if (gate.Effect == Undecided) != (gate.Gap != nil) ||
					(isDecided && gate.By.Statement.Deny != (gate.Effect == Denies)) {
					t.Fatalf("seed %d without %s: %+v does not show its reason", seed, what, gate)
				}
			}
		}
	}
	if counts[allowed] < seeds/5 || counts[refused] < seeds/5 {
		t.Errorf("the answers are too alike to prove much: %v", counts)
	}
}
