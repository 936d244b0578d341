package iam

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

type rule struct {
	name string
	call call
	sets []Set
	want string
}

func of(sets ...Set) []Set { return sets }

func checkRules(t *testing.T, rules []rule) {
	t.Helper()
	for _, r := range rules {
		if d := r.call.decide(r.sets...); verdict(d) != r.want {
			t.Errorf("%s: got %s, want %s (%v)", r.name, verdict(d), r.want, d.Allowed.Gap())
		}
	}
}

var admin, nobody = identity(allowAll), identity()

func TestADenyAnywhereRefuses(t *testing.T) {
	kinds := []Kind{Control, Endpoint, Identity, Boundary, Session, Resource}
	for _, denying := range kinds {
		d := call{}.decide(xslices.Map(kinds, func(kind Kind) Set {
			if kind == denying {
				return setOf(kind, to("Allow", "*"), to("Deny", "*"), unread)
			}
			return setOf(kind, to("Allow", "*"))
		})...)
		if gates := d.Refusals(); verdict(d) != refused || len(gates) != 1 || gates[0].Kind != denying ||
			gates[0].By.Number != 2 {
			t.Errorf("%s: got %s by %+v", denying, verdict(d), gates)
		}
	}
}

func TestControlAndEndpointPolicies(t *testing.T) {
	open, shut, linked := setOf(Control, allowAll), setOf(Control, allowOther), call{caller: linkedARN}
	checkRules(t, []rule{
		{"every level allows", call{}, of(open, open, admin), allowed},
		{"one level does not", call{}, of(open, shut, open, admin), refused},
		{"they grant nothing", call{}, of(open, nobody), refused},
		{"they bind what a bucket gives", call{}, of(shut, nobody, resource(to("Allow", sessionARN))), refused},
		{"a service-linked role needs no Allow", linked, of(shut, admin), allowed},
		{"a service-linked role meets no Deny", linked, of(setOf(Control, denyAll, unread), admin), allowed},
		{"an endpoint binds a service-linked role", linked, of(setOf(Endpoint), admin), refused},
		{"an endpoint admits the role", call{}, of(setOf(Endpoint, to("Allow", roleARN)), admin), allowed},
		{"an endpoint admits the account", call{}, of(setOf(Endpoint, to("Allow", account)), admin), allowed},
		{"an endpoint admits another", call{}, of(setOf(Endpoint, to("Allow", userARN)), admin), refused},
		{"an endpoint grants nothing", call{}, of(setOf(Endpoint, to("Allow", "*")), nobody), refused},
	})
}

func TestAResourcesPolicy(t *testing.T) {
	foreign, anySession := call{isForeign: true}, call{isAnySession: true}
	checkRules(t, []rule{
		{"the role's is enough", call{}, of(admin, resource()), allowed},
		{"the bucket's is enough", call{}, of(nobody, resource(to("Allow", roleARN))), allowed},
		{"a path is part of the name", call{}, of(nobody, resource(to("Allow", "arn:aws:iam::"+account+":role/app"))), refused},
		{"a name has no wildcards", call{}, of(nobody, resource(to("Allow", "arn:aws:iam::"+account+":role/*"))), refused},
		{"root only defers", call{}, of(nobody, resource(to("Allow", rootARN))), refused},
		{"the number only defers", call{}, of(nobody, resource(to("Allow", account))), refused},
		{"a Deny of the account hits its roles", call{}, of(admin, resource(to("Deny", rootARN))), refused},
		{"a Deny of another does not", call{}, of(admin, resource(to("Deny", userARN))), allowed},
		{"another session", call{}, of(nobody, resource(to("Allow", sessionARN+"0"))), refused},
		{"one session of any", anySession, of(nobody, resource(to("Allow", sessionARN))), unknown},
		{"a role yet to be named", call{caller: roleARN + Some}, of(nobody, resource(to("Allow", roleARN+"-1"))), unknown},
		{"across accounts both allow", foreign, of(admin, resource(to("Allow", rootARN))), allowed},
		{"across accounts only the role's", foreign, of(admin, resource()), refused},
		{"across accounts only the bucket's", foreign, of(nobody, resource(to("Allow", "*"))), refused},
	})
}

func TestNotPrincipal(t *testing.T) {
	spares, bounded := resource(allBut("Deny", rootARN, roleARN, sessionARN)), setOf(Boundary, allowAll)
	checkRules(t, []rule{
		{"not listed", call{}, of(admin, resource(allBut("Deny", userARN))), refused},
		{"listed in full", call{}, of(admin, spares), allowed},
		{"a user listed in full", call{caller: userARN}, of(admin, resource(allBut("Deny", account, userARN))), allowed},
		{"listed in part", call{}, of(admin, resource(allBut("Deny", roleARN))), unknown},
		{"listed, with a boundary", call{}, of(admin, bounded, spares), refused},
		{"an Allow of all others", call{}, of(nobody, resource(allBut("Allow", userARN))), allowed},
		{"an Allow of none", call{}, of(nobody, resource(allBut("Allow", "*"))), refused},
	})
}

func TestBoundariesAndSessionPolicies(t *testing.T) {
	for _, kind := range []Kind{Boundary, Session} {
		t.Run(string(kind), func(t *testing.T) {
			wide, narrow := setOf(kind, allowAll), setOf(kind, allowOther)
			checkRules(t, []rule{
				{"allows too", call{}, of(admin, wide), allowed},
				{"does not", call{}, of(admin, narrow), refused},
				{"grants nothing", call{}, of(nobody, wide), refused},
				{"binds what is given to the role", call{}, of(nobody, narrow, resource(to("Allow", roleARN))), refused},
				{"not to the session", call{}, of(nobody, narrow, resource(to("Allow", sessionARN))), allowed},
				{"nor to anyone", call{}, of(nobody, narrow, resource(to("Allow", "*"))), allowed},
				{"nor to a user", call{caller: userARN}, of(nobody, narrow, resource(to("Allow", userARN))), allowed},
				{
					"except by another account",
					call{isForeign: true},
					of(admin, narrow, resource(to("Allow", sessionARN))),
					refused,
				},
			})
		})
	}
}

func TestKeysAndGrants(t *testing.T) {
	with := func(grants *fact.Fact[*aws.GrantList]) call {
		return call{action: decrypt.action, resource: keyARN, grants: grants, isAnySession: true}
	}
	grant := func(grantee, operation string) call {
		return with(grantsOf(aws.Grant{Grantee: grantee, Operations: []string{"Encrypt", operation}}))
	}
	constrained := with(grantsOf(aws.Grant{Grantee: roleARN, Operations: []string{"Decrypt"}, IsConstrained: true}))
	nameless, foreign := grant("", "Decrypt"), grant(roleARN, "Decrypt")
	nameless.caller, foreign.isForeign = userARN, true
	closed, defers := resource(to("Allow", userARN)), resource(to("Allow", rootARN))
	checkRules(t, []rule{
		{"it does not defer", decrypt, of(admin, closed), refused},
		{"it defers", decrypt, of(admin, defers), allowed},
		{"it defers to nothing", decrypt, of(nobody, defers), refused},
		{"it names the role", decrypt, of(nobody, resource(to("Allow", roleARN))), allowed},
		{"it has no Resource", decrypt, of(admin, resource(`{"Effect": "Allow", "Principal": "*", "Action": "*"}`)), refused},
		{"a grant", grant(roleARN, "Decrypt"), of(nobody, closed), allowed},
		{"from another account", foreign, of(nobody, closed), allowed},
		{"of other operations", grant(roleARN, "Sign"), of(nobody, closed), refused},
		{"to another", grant(userARN, "Decrypt"), of(nobody, closed), refused},
		{"to no one", nameless, of(nobody, resource()), refused},
		{"to one session", grant(sessionARN, "Decrypt"), of(nobody, closed), unknown},
		{"to the account", grant(rootARN, "Decrypt"), of(admin, closed), allowed},
		{"to the account alone", grant(rootARN, "Decrypt"), of(nobody, closed), refused},
		{"beside a Deny", grant(roleARN, "Decrypt"), of(identity(denyAll), closed), refused},
		{"beside a boundary", grant(roleARN, "Decrypt"), of(nobody, setOf(Boundary, allowOther), closed), refused},
		{"with constraints", constrained, of(nobody, closed), unknown},
		{"none", with(new(fact.Absent[*aws.GrantList](fact.Origin{}))), of(nobody, closed), refused},
		{"some of them", with(new(fact.Of(&aws.GrantList{Partial: true}))), of(nobody, closed), unknown},
		{"unread and needed", with(unreadGrants), of(admin, closed), unknown},
		{"unread and not needed", with(unreadGrants), of(admin, defers), allowed},
		{"unread beside a Deny", with(unreadGrants), of(identity(denyAll), closed), refused},
	})
	if !grant(roleARN, "Decrypt").decide(nobody, closed).IsGranted || constrained.decide(admin, defers).IsGranted {
		t.Error("IsGranted is only for a grant that is known to apply")
	}
}

func TestAnUnreadPolicyCountsOnlyIfItCouldChangeTheAnswer(t *testing.T) {
	checkRules(t, []rule{
		{"it could allow", call{}, of(identity(allowOther, unread)), unknown},
		{"it could deny", call{}, of(identity(allowAll, unread)), unknown},
		{"a bucket's could deny", call{}, of(admin, resource(unread)), unknown},
		{"a bucket's could allow", call{}, of(nobody, resource(unread)), unknown},
		{"a bucket's could pass a boundary", call{}, of(admin, setOf(Boundary, allowOther), resource(unread)), unknown},
		{"another account's could not", call{isForeign: true}, of(nobody, resource(unread)), refused},
		{"beside a Deny", call{}, of(identity(denyAll, unread)), refused},
		{"a boundary could not allow", call{}, of(nobody, setOf(Boundary, unread)), refused},
		{"behind a boundary", call{}, of(identity(unread), setOf(Boundary, allowOther)), refused},
		{"a key that does not defer", decrypt, of(identity(unread), resource(to("Allow", userARN))), refused},
	})
}

func TestAMalformedStatementNamesItsFileAndPlace(t *testing.T) {
	for statement, want := range map[string]string{
		`{"Effect": "Allow", "Resource": "*"}`:                                   "statement 2 has no Action",
		`{"Effect": "allow", "Action": "*", "Resource": "*"}`:                    "statement 2 has neither Allow nor Deny",
		`{"Effect": "Deny", "Action": "*", "Resource": "*", "Condition": "..."}`: "statement 2 has a Condition",
		`"..."`:                             "statement 2 has",
		`{"Effect": "Deny", "Action": "*"}`: "statement 2 of policy p",
		`{"Sid": "Odd", "Effect": "Deny", "Action": "*", "Resource": "*", "Condition": {"Near": {"k": "v"}}}`: "statement Odd of policy p",
	} {
		gap := call{}.decide(identity(allowAll, statement)).Allowed.Gap()
		if gap == nil || !strings.Contains(gap.Needs, want) || !strings.Contains(gap.Needs, "p.json:3") {
			t.Errorf("%s: got %+v, want %q and the file", statement, gap, want)
		}
		if got := verdict(call{}.decide(identity(denyAll, statement))); got != refused {
			t.Errorf("%s: beside a Deny, got %s", statement, got)
		}
	}
}

func TestGatesTellTheirEffectAndStatement(t *testing.T) {
	type shown struct {
		effect Effect
		by     int
	}
	for name, test := range map[string]struct {
		call call
		sets []Set
		want []shown
	}{
		"the first Allow": {call{}, of(identity(allowOther, allowAll, allowAll), resource()), []shown{{Allows, 2}, {Silent, 0}}},
		"the first Deny":  {call{}, of(identity(allowAll, denyAll, denyAll, allowAll)), []shown{{Denies, 2}}},
		"the closest name": {
			call{}, of(nobody, resource(to("Allow", rootARN), to("Allow", roleARN))), []shown{{Silent, 0}, {Allows, 2}},
		},
		"deferral":       {decrypt, of(nobody, resource(to("Allow", rootARN))), []shown{{Lacks, 0}, {Defers, 1}}},
		"no deferral":    {decrypt, of(admin, resource()), []shown{{Allows, 1}, {Lacks, 0}}},
		"unread":         {call{}, of(nobody, resource(unread)), []shown{{Silent, 0}, {Undecided, 0}}},
		"service-linked": {call{caller: linkedARN}, of(setOf(Control, denyAll), admin), []shown{{Silent, 0}, {Allows, 1}}},
	} {
		gates := test.call.decide(test.sets...).Gates
		if got := xslices.Map(gates, func(g Gate) shown { return shown{g.Effect, g.By.Number} }); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
	refusals := call{}.decide(setOf(Control), nobody, setOf(Session, denyAll)).Refusals()
	if got := xslices.Map(refusals, func(g Gate) Kind { return g.Kind }); !slices.Equal(got, []Kind{Session, Control, Identity}) {
		t.Errorf("got %v, want the denial first", got)
	}
}

func TestNearestHoldsTheClosestMisses(t *testing.T) {
	statements := []string{
		to("Allow", userARN),
		`{"Effect": "Allow", "Principal": "*", "Action": "s3:PutObject", "Resource": "*"}`,
		`{"Effect": "Allow", "Principal": "*", "Action": "*", "Resource": "arn:aws:s3:::logs/*"}`,
		`{"Effect": "Allow", "Principal": "*", "Action": "*", "Resource": "*", "Condition": {"Bool": {"a": "true", "b": "true"}}}`,
		`{"Effect": "Allow", "Principal": "*", "Action": "*", "Resource": "*", "Condition": {"Bool": {"a": "true"}}}`,
	}
	for i, part := range []Part{ByPrincipal, ByAction, ByResource, ByCondition, ByCondition} {
		nearest := call{}.decide(resource(append(slices.Clone(statements[:i+1]), statements[:i+1]...)...)).Gates[0].Nearest
		if len(nearest) != 2 || nearest[0].Number != i+1 || nearest[0].Part != part {
			t.Errorf("of the first %d, twice over: got %+v", i+1, nearest)
		}
	}
}

// longPolicy is of the size and shape of ReadOnlyAccess. Only its last action is that of the default call.
func longPolicy() Set {
	var actions []string
	for i := range 2000 {
		actions = append(actions, fmt.Sprintf(`"%s%d:%sResourceIndex*"`, []string{"s3", "ec2", "sagemaker", "xray"}[i%4], i/8,
			[]string{"Describe", "Get", "List"}[i%3]))
	}
	return identity(`{"Effect": "Allow", "Resource": "*", "Action": [` + strings.Join(actions, ",") + `, "s3:Get*"]}`)
}

func TestActionsThatDoNotMatchAllocateNothing(t *testing.T) {
	set := longPolicy()
	if count := testing.AllocsPerRun(5, func() { call{action: "s3:PutObject"}.decide(set) }); count > 20 {
		t.Errorf("%.0f allocations for one decision", count)
	}
}

func BenchmarkLongPolicy(b *testing.B) {
	set := longPolicy()
	for want, c := range xslices.InKeyOrder(map[string]call{allowed: {}, refused: {action: "s3:PutObject"}}) {
		b.Run(want, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if got := verdict(c.decide(set)); got != want {
					b.Fatalf("got %s", got)
				}
			}
		})
	}
}
