package lab

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

const homeAccount, otherAccount, trialSession = "111122223333", "444455556666", "pod-1"

// A trial is one request with every policy that has a say in it.
type trial struct {
	// Caller is the ARN of a role or a user.
	Caller, Action, Resource, Owner string
	Keys                            map[string][]string
	Sets                            []trialSet
}

type trialSet struct {
	Kind     iam.Kind
	Policies []trialPolicy
}

type trialPolicy struct {
	Version   string `json:",omitempty"`
	Statement []trialStatement
}

type trialStatement struct {
	Effect                                   string
	Principal, NotPrincipal                  any                            `json:",omitempty"`
	Action, NotAction, Resource, NotResource []string                       `json:",omitempty"`
	Condition                                map[string]map[string][]string `json:",omitempty"`
}

// trialAllow returns a policy that allows an action on everything. The principal is nil where the kind of policy has none.
func trialAllow(principal any, action string) trialPolicy {
	all := trialStatement{Effect: "Allow", Principal: principal, Action: []string{action}, Resource: []string{"*"}}
	return trialPolicy{"2012-10-17", []trialStatement{all}}
}

func (t trial) service() string { return strings.ToLower(t.Action[:strings.IndexByte(t.Action, ':')]) }

// key returns nil for one that the request lacks.
func (t trial) key(name string) []string {
	for key, values := range t.Keys {
		if strings.EqualFold(key, name) {
			return values
		}
	}
	return nil
}

// signer returns the ARN that AWS sees: for a role, that of its session.
func (t trial) signer() string {
	if !strings.Contains(t.Caller, ":role/") {
		return t.Caller
	}
	return "arn:aws:sts::" + homeAccount + ":assumed-role/" + aws.NameInARN(t.Caller) + "/" + trialSession
}

// trialTargets has OWNER in place of the account. The first four can have a policy.
var trialTargets = []struct{ actions, resources []string }{
	{
		[]string{"s3:GetObject", "s3:PutObject", "s3:DeleteObject"},
		[]string{"arn:aws:s3:::data/blue/a.csv", "arn:aws:s3:::data/Red/at:12:30", "arn:aws:s3:::logs/blue/(1)+$2"},
	},
	{
		[]string{"ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"},
		[]string{"arn:aws:ecr:us-east-1:OWNER:repository/blue/web", "arn:aws:ecr:eu-west-1:OWNER:repository/red"},
	},
	{
		[]string{"kms:Decrypt", "kms:CreateGrant", "kms:GenerateDataKeyWithoutPlaintext"},
		[]string{"arn:aws:kms:us-east-1:OWNER:key/1234abcd", "arn:aws:kms:eu-west-1:OWNER:key/5678abcd"},
	},
	{
		[]string{"sts:AssumeRole", "sts:TagSession"},
		[]string{"arn:aws:iam::OWNER:role/blue", "arn:aws:iam::OWNER:role/red/Target"},
	},
	{
		[]string{"ec2:DeleteVolume", "ec2:CreateTags"},
		[]string{"arn:aws:ec2:us-east-1:OWNER:volume/vol-0a", "arn:aws:ec2:eu-west-1:OWNER:volume/vol-0b"},
	},
	{
		[]string{"logs:PutLogEvents", "logs:CreateLogStream"},
		[]string{
			"arn:aws:logs:us-east-1:OWNER:log-group:blue:log-stream:a",
			"arn:aws:logs:us-east-1:OWNER:log-group:red:log-stream:b",
		},
	},
	{[]string{"ec2:DescribeSubnets", "ecr:GetAuthorizationToken"}, []string{"*"}},
}

var (
	stringOperators = strings.Fields(`StringEquals StringNotEquals StringEqualsIgnoreCase StringNotEqualsIgnoreCase
		StringLike StringNotLike`)
	arnOperators   = strings.Fields("ArnEquals ArnNotEquals ArnLike ArnNotLike StringLike StringNotEquals")
	orderOperators = strings.Fields("Equals NotEquals LessThan LessThanEquals GreaterThan GreaterThanEquals")
	trialCallers   = []string{
		"arn:aws:iam::" + homeAccount + ":role/app", "arn:aws:iam::" + homeAccount + ":role/teams/blue/worker",
		"arn:aws:iam::" + homeAccount + ":user/ann",
		"arn:aws:iam::" + homeAccount + ":role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling",
	}
)

func prefixed(prefix string, names []string) []string {
	return xslices.Map(names, func(name string) string { return prefix + name })
}

// A trialKey is a condition key, with the values that a request can send and the further ones that a policy can ask for.
type trialKey struct {
	name                   string
	operators, sent, asked []string
	isList                 bool
}

var trialKeys = []trialKey{
	{name: "aws:PrincipalTag/team", operators: stringOperators, sent: []string{"blue", "Blue", "red", "b*", "a.b"}},
	{name: "aws:PrincipalTag/owner", operators: stringOperators, sent: []string{"blue", "red", "Red"}},
	{name: "aws:PrincipalTag/mark", operators: []string{"BinaryEquals"}, sent: []string{"Ymx1ZQ==", "cmVk"}},
	{name: "aws:RequestedRegion", operators: stringOperators, sent: []string{"us-east-1", "eu-west-1"}},
	{name: "aws:PrincipalArn", operators: arnOperators, sent: trialCallers},
	{name: "aws:SourceArn", operators: arnOperators, sent: []string{
		"arn:aws:s3:::blue", "arn:aws:logs:us-east-1:" + homeAccount + ":log-group:red",
	}},
	{name: "aws:SecureTransport", operators: []string{"Bool"}, sent: []string{"true", "false"}},
	{
		name:      "aws:MultiFactorAuthAge",
		operators: prefixed("Numeric", orderOperators),
		sent:      []string{"0", "90", "3600"},
		asked:     []string{"90.5"},
	},
	{
		name: "aws:CurrentTime", operators: prefixed("Date", orderOperators),
		sent:  []string{"2025-01-01T00:00:00Z", "2026-06-30T12:00:00Z"},
		asked: []string{"2025-01-01", "2026-06-30T14:00:00+02:00", "1735689600"},
	},
	{
		name: "aws:SourceIp", operators: []string{"IpAddress", "NotIpAddress"},
		sent:  []string{"203.0.113.7", "198.51.100.1", "2001:db8::1"},
		asked: []string{"203.0.113.0/24", "203.0.113.128/25", "0.0.0.0/0", "2001:DB8::/32"},
	},
	{name: "aws:CalledVia", operators: stringOperators, isList: true, sent: []string{
		"athena.amazonaws.com", "kms.amazonaws.com", "dynamodb.amazonaws.com",
	}},
	{
		name:      "aws:PrincipalOrgPaths",
		operators: stringOperators,
		isList:    true,
		sent:      []string{"o-a/r-1/ou-blue/", "o-a/r-1/ou-red/"},
	},
}

// A drawer makes up one trial. Its statements are mostly about the request, since others would all miss it alike.
type drawer struct {
	*rand.Rand
	trial
}

func (d *drawer) oneIn(n int) bool { return d.IntN(n) == 0 }

// several draws at least one and at most n.
func several[T any](d *drawer, n int, draw func() T) (drawn []T) {
	for range 1 + d.IntN(n) {
		drawn = append(drawn, draw())
	}
	return drawn
}

func drawTrial(seed uint64) trial {
	d := &drawer{Rand: rand.New(rand.NewPCG(seed, 17))}
	kind := d.IntN(len(trialTargets))
	if d.oneIn(2) {
		kind = d.IntN(4)
	}
	canHavePolicy := kind < 4
	d.Caller, d.Owner = trialCallers[pick(d.Rand, 0, 0, 0, 1, 1, 1, 2, 3)], homeAccount
	if canHavePolicy && d.oneIn(3) {
		d.Owner = otherAccount
	}
	d.Action = pick(d.Rand, trialTargets[kind].actions...)
	d.Resource = strings.Replace(pick(d.Rand, trialTargets[kind].resources...), "OWNER", d.Owner, 1)
	d.drawKeys()

	if d.oneIn(3) {
		for range 1 + d.IntN(3) {
			d.addSet(iam.Control, 2)
		}
	}
	if d.oneIn(5) {
		d.addSet(iam.Endpoint, 1)
	}
	if d.addSet(iam.Identity, 3); d.oneIn(4) {
		d.Sets[len(d.Sets)-1].Policies = nil
	}
	if d.oneIn(4) {
		d.addSet(iam.Boundary, 1)
	}
	if d.signer() != d.Caller && d.oneIn(4) {
		d.addSet(iam.Session, 1)
	}
	if canHavePolicy {
		if d.addSet(iam.Resource, 1); d.oneIn(4) && (d.service() == "s3" || d.service() == "ecr") {
			d.Sets[len(d.Sets)-1].Policies = nil
		}
	}
	return d.trial
}

func (d *drawer) drawKeys() {
	d.Keys = map[string][]string{}
	for _, key := range trialKeys {
		value := func() string { return pick(d.Rand, key.sent...) }
		switch {
		case d.oneIn(4):
		case key.isList:
			d.Keys[key.name] = xslices.SortedSet(several(d, 3, value))
		default:
			d.Keys[key.name] = []string{value()}
		}
	}
	d.Keys["aws:PrincipalArn"] = []string{d.Caller}
}

func (d *drawer) addSet(kind iam.Kind, most int) {
	d.Sets = append(d.Sets, trialSet{kind, several(d, most, func() trialPolicy {
		policy := trialPolicy{Version: "2012-10-17", Statement: several(d, 3, func() trialStatement { return d.statement(kind) })}
		if d.oneIn(6) {
			policy.Version = pick(d.Rand, "2008-10-17", "")
		}
		// Most policies that only narrow others start from everything, as FullAWSAccess does.
		if kind != iam.Identity && kind != iam.Resource && d.oneIn(2) {
			all := trialStatement{Effect: "Allow", Action: []string{"*"}, Resource: []string{"*"}}
			if kind == iam.Endpoint {
				all.Principal = "*"
			}
			policy.Statement = append(policy.Statement, all)
		}
		return policy
	})})
}

func (d *drawer) statement(kind iam.Kind) trialStatement {
	s := trialStatement{Effect: "Allow", Action: several(d, 2, d.action), Resource: several(d, 2, d.resource)}
	if d.oneIn(9) {
		s.Effect = "Deny"
	}
	if d.oneIn(8) {
		s.Action, s.NotAction = nil, s.Action[:1]
	}
	if d.oneIn(8) {
		s.Resource, s.NotResource = nil, s.Resource[:1]
	}
	if kind == iam.Resource && (d.service() == "sts" || d.service() == "ecr") {
		s.Resource, s.NotResource = nil, nil
	}
	if kind == iam.Endpoint {
		s.Principal = "*" // the simulator takes no other
	}
	if kind == iam.Resource {
		s.Principal = map[string][]string{"AWS": several(d, 2, d.principal)}
		switch d.IntN(12) {
		case 0:
			s.Principal = "*"
		case 1:
			s.Principal = map[string][]string{"Service": {"ec2.amazonaws.com"}}
		case 2:
			if d.service() != "sts" { // a trust policy cannot have one
				s.Effect, s.Principal, s.NotPrincipal = pick(d.Rand, "Allow", "Deny"), nil, s.Principal
			}
		}
	}
	if d.oneIn(2) {
		s.Condition = map[string]map[string][]string{}
		for range pick(d.Rand, 1, 1, 1, 2, 3) {
			d.addCondition(s.Condition)
		}
	}
	return s
}

func (d *drawer) principal() string {
	return pick(d.Rand, d.Caller, d.Caller, d.signer(), "*", homeAccount, "arn:aws:iam::"+homeAccount+":root",
		pick(d.Rand, trialCallers...), strings.Replace(d.signer(), trialSession, "pod-2", 1),
		pick(d.Rand, otherAccount, "arn:aws:iam::"+otherAccount+":root", strings.Replace(d.Caller, homeAccount, otherAccount, 1)))
}

func (d *drawer) action() string {
	action := d.Action
	if d.oneIn(5) {
		action = pick(d.Rand, pick(d.Rand, trialTargets...).actions...)
	}
	service, name, _ := strings.Cut(action, ":")
	if d.oneIn(8) {
		return pick(d.Rand, "*", service+":*", strings.ToUpper(action))
	}
	return service + ":" + d.blur(name)
}

func (d *drawer) resource() string {
	arn := d.Resource
	if d.oneIn(6) {
		arn = strings.Replace(pick(d.Rand, pick(d.Rand, trialTargets...).resources...), "OWNER", d.Owner, 1)
	}
	if arn == "*" || d.oneIn(4) {
		return "*"
	}
	return d.blurARN(arn)
}

// blurARN leaves the service as it is, since IAM takes no wildcard there.
func (d *drawer) blurARN(arn string) string {
	fields := strings.SplitN(arn, ":", 6)
	for _, i := range []int{1, 3, 4} {
		if d.oneIn(6) {
			fields[i] = "*"
		}
	}
	fields[5] = d.blur(d.withVariable(fields[5]))
	switch d.IntN(30) {
	case 0: // the last wildcard has to match colons
		fields = append(fields[:3+d.IntN(2)], "*")
	case 1: // and here one in the middle
		fields = slices.Concat(fields[:3], []string{"*"}, fields[5:])
	}
	return strings.Join(fields, ":")
}

// blur puts wildcards into a text, cuts it short or changes its case. It spares one that has a variable.
func (d *drawer) blur(s string) string {
	i := d.IntN(len(s))
	if strings.Contains(s, "${") {
		return s
	}
	return pick(d.Rand, s, s, s, s, s+"*", s[:i]+"*", s[:i]+"*", "*"+s[i:], s[:i]+"?"+s[i+1:], s[:i]+"*"+s[i+d.IntN(len(s)-i):],
		pick(d.Rand, s+"?", s[:i+1], strings.ToUpper(s), strings.ToLower(s)))
}

func (d *drawer) withVariable(s string) string {
	if !d.oneIn(3) {
		return s
	}
	return strings.NewReplacer(
		"blue", pick(d.Rand, "${aws:PrincipalTag/team}", "${aws:principaltag/OWNER}", "${aws:PrincipalTag/team, 'blue'}"),
		"red", pick(d.Rand, "${aws:PrincipalTag/owner}", "${aws:PrincipalTag/unset, 'red'}", "${aws:PrincipalTag/unset}"),
		"*", "${*}", "$", "${$}", ".", pick(d.Rand, ".", "${?}"),
	).Replace(s)
}

func (d *drawer) addCondition(conditions map[string]map[string][]string) {
	key := pick(d.Rand, trialKeys...)
	operator := pick(d.Rand, key.operators...)
	values := several(d, 2, func() string {
		value := pick(d.Rand, slices.Concat(key.sent, key.asked, d.Keys[key.name])...)
		switch {
		case strings.HasPrefix(value, "arn:"):
			return d.blurARN(value)
		case strings.HasPrefix(operator, "String"):
			return d.blur(d.withVariable(value))
		}
		return value
	})
	if d.oneIn(4) {
		operator += "IfExists"
	}
	// Now and then a list lacks its quantifier, or a single value has one, as in policies that people write.
	if key.isList != d.oneIn(8) {
		operator = pick(d.Rand, "ForAllValues:", "ForAnyValue:") + operator
	}
	if d.oneIn(10) {
		operator, values = "Null", []string{pick(d.Rand, "true", "false")}
	}
	if conditions[operator] == nil {
		conditions[operator] = map[string][]string{}
	}
	conditions[operator][pick(d.Rand, key.name, key.name, key.name, strings.ToLower(key.name))] = values
}
