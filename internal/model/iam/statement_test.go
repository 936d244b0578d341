package iam

import (
	"fmt"
	"testing"
)

// applies returns the verdict of an identity policy that has one Allow with these members.
func (c call) applies(members string) string {
	return verdict(c.decide(identity(`{"Effect": "Allow", ` + members + `}`)))
}

func TestActions(t *testing.T) {
	for members, want := range map[string]string{
		`"Action": "S3:getobject"`:                allowed,
		`"Action": "s3:*Obj?ct"`:                  allowed,
		`"Action": "s3:GetObject?"`:               refused,
		`"Action": "s3:Get"`:                      refused,
		`"NotAction": "s3:Put*"`:                  allowed,
		`"NotAction": ["sqs:*", "s3:G*"]`:         refused,
		`"Action": ["s3:PutObject", "..."]`:       unknown,
		`"Action": ["s3:GetObject", "..."]`:       allowed,
		`"Action": "s3:*****"`:                    unknown,
		`"Action": ["s3:PutObject", "sqs:<any>"]`: refused,
	} {
		if got := (call{}).applies(`"Resource": "*", ` + members); got != want {
			t.Errorf("%s: got %s, want %s", members, got, want)
		}
	}
}

func TestResources(t *testing.T) {
	const volume, bucket = "arn:aws:ec2:us-east-1:" + account + ":volume/", "arn:aws:s3:::invoices/"
	tags := keys{"aws:principaltag/app": {"invoices"}, "aws:principaltag/all": {"*"}, "aws:principaltag/unread": nil}
	for _, test := range []struct{ written, asked, want string }{
		{bucket + "*", objectARN, allowed},
		{"arn:aws:s3:::Invoices/*", objectARN, refused},
		{"arn:aws:s3:::invoices", objectARN, refused},
		{"arn:aws:ec2:*:volume/*", volume + "vol-1", allowed},
		{bucket + "a?b", bucket + "a:b", allowed},
		{"arn:aws:ec2:*:*:*", "*", refused},
		{"arn:aws:s3", objectARN, unknown},
		{"arn:aws:sqs", objectARN, refused},
		// Without IsPattern, a * of the request is a character.
		{volume + "?", volume + "*", allowed},
		{volume + "vol-*", volume + "*", refused},

		{volume + "*", volume + Some, allowed},
		{volume + "*?", volume + Some, allowed},
		{volume + "vol-1", volume + Some, unknown},
		{"arn:aws:ec2:*:*:instance/*", volume + Some, refused},

		{"arn:aws:s3:::${aws:PrincipalTag/app}/*", objectARN, allowed},
		{"arn:aws:s3:::${aws:PrincipalTag/app, 'other'}/*", objectARN, allowed},
		{"arn:aws:s3:::${aws:PrincipalTag/none, 'invoices'}/*", objectARN, allowed},
		{"arn:aws:s3:::${aws:PrincipalTag/none}*", objectARN, refused},
		{"arn:aws:s3:::${aws:PrincipalTag/all}", objectARN, refused},
		{"arn:aws:s3:::${aws:PrincipalTag/unread}/*", objectARN, unknown},
		{"arn:aws:s3:::logs/${aws:PrincipalTag/unread}", objectARN, refused},
		{bucket + "${*}${?}${$}", bucket + "*?$", allowed},
		{bucket + "${*}", objectARN, refused},

		{"arn:aws:s3:::<bucket>/*", objectARN, unknown},
		{"arn:aws:s3:::${var.bucket}/*", objectARN, unknown},
		{"arn:aws:s3:::${AWS::StackName}/*", objectARN, unknown},
		{"arn:aws:s3:::${aws:PrincipalTag/<key>}/*", objectARN, unknown},
		{"arn:aws:s3:::*****/*", objectARN, unknown},
		{"arn:aws:kms:us-east-1:XXXXXXXXXXXX:key/xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx", keyARN, unknown},
		{"arn:aws:s3:::<bucket>/*", keyARN, refused},
		{"arn:aws:s3:::redacted-scans/*", objectARN, refused},
		{"arn:aws:s3:::redacted-scans/*", "arn:aws:s3:::redacted-scans/a", allowed},
	} {
		c := call{resource: test.asked, keys: tags}
		opposite := map[string]string{allowed: refused, refused: allowed, unknown: unknown}[test.want]
		for member, want := range map[string]string{"Resource": test.want, "NotResource": opposite} {
			if got := c.applies(fmt.Sprintf(`"Action": "*", %q: %q`, member, test.written)); got != want {
				t.Errorf("%s %s on %s: got %s, want %s", member, test.written, test.asked, got, want)
			}
		}
	}
}

func TestVariablesNeedTheNewerVersion(t *testing.T) {
	const statement = `"Statement": {"Effect": "Allow", "Action": "*", "Resource": "arn:aws:s3:::${aws:username}/*"}}`
	for version, want := range map[string]string{`{"Version": "2012-10-17",`: allowed, `{"Version": "2008-10-17",`: refused, `{`: refused} {
		set := Set{Kind: Identity, Policies: []Policy{policyOf(version + statement)}}
		if got := verdict(call{keys: keys{"aws:username": {"invoices"}}}.decide(set)); got != want {
			t.Errorf("%s: got %s, want %s", version, got, want)
		}
	}
}

func TestAPatternMeansEveryMatch(t *testing.T) {
	for _, test := range []struct{ effect, member, written, asked, want string }{
		{"Allow", "Resource", "inv*", "invoices/*", allowed},
		{"Allow", "Resource", "invoices/2026/*", "invoices/*", refused},
		{"Allow", "Resource", "invoices/?", "invoices/*", refused},
		{"Allow", "NotResource", "invoices/secret", "invoices/*", refused},
		{"Allow", "NotResource", "logs/*", "invoices/*", allowed},
		{"Deny", "Resource", "*.key", "invoices/*", refused},
		{"Deny", "Resource", "logs/*", "invoices/*", allowed},
		{"Deny", "NotResource", "invoices/2026/*", "invoices/*", refused},
		{"Deny", "NotResource", "invoices/*", "invoices/*", allowed},
		{"Allow", "Resource", "invoices/*", Some + "/*", unknown},
		{"Deny", "Resource", "invoices/*", Some + "/*", unknown},
	} {
		statements := []string{
			fmt.Sprintf(`{"Effect": %q, "Action": "*", %q: "arn:aws:s3:::%s"}`, test.effect, test.member, test.written),
		}
		if test.effect == "Deny" {
			statements = append(statements, allowAll)
		}
		c := call{resource: "arn:aws:s3:::" + test.asked, isPattern: true}
		if got := verdict(c.decide(identity(statements...))); got != test.want {
			t.Errorf("%+v: got %s", test, got)
		}
	}
}

func TestConditions(t *testing.T) {
	c := call{keys: keys{
		"team":        {"Blue"},
		"list":        {"a", "b"},
		"aws:tagkeys": {"a"},
		"arn":         {roleARN},
		"on":          {"true"},
		"n":           {"10"},
		"date": {
			"2025-01-01T00:00:00Z",
		},
		"ip":             {"203.0.113.7"},
		"id":             {"vol-" + Some},
		"aws:unread":     nil,
		"sts:externalid": {"a"},
	}}
	for condition, want := range map[string]string{
		`"StringEquals": {"TEAM": ["red", "Blue"]}`:                         allowed,
		`"StringEquals": {"team": ["blue", "B*"]}`:                          refused,
		`"StringEquals": {"team": "Blue", "n": "11"}`:                       refused,
		`"StringNotEquals": {"team": ["red", "Blue"]}`:                      refused,
		`"StringEqualsIgnoreCase": {"team": "bLUE"}`:                        allowed,
		`"StringNotEqualsIgnoreCase": {"team": "bLUE"}`:                     refused,
		`"StringLike": {"arn": "arn:aws:*:role/*"}`:                         allowed,
		`"StringNotEquals": {"team": "${aws:none}"}`:                        allowed,
		`"ArnEquals": {"arn": "arn:aws:iam::*:role/*"}`:                     allowed,
		`"ArnLike": {"arn": "arn:*:` + account + `:*:*:*"}`:                 refused,
		`"ArnLike": {"arn": "arn:aws:iam::*"}`:                              unknown,
		`"ArnLike": {"arn": "arn:aws:iam::${aws:unread}"}`:                  unknown,
		`"ArnNotLike": {"arn": "arn:aws:iam::*:user/*"}`:                    allowed,
		`"Bool": {"on": true}`:                                              allowed,
		`"NumericLessThan": {"n": 9.5}`:                                     refused,
		`"NumericGreaterThanEquals": {"n": "10.0"}`:                         allowed,
		`"NumericGreaterThan": {"n": "NaN"}`:                                unknown,
		`"DateEquals": {"date": "1735689600"}`:                              allowed,
		`"DateLessThan": {"date": "2025-01-01T01:00:00+01:00"}`:             refused,
		`"IpAddress": {"ip": ["2001:db8::/32", "0.0.0.0/0"]}`:               allowed,
		`"NotIpAddress": {"ip": "203.0.113.7"}`:                             refused,
		`"IpAddress": {"ip": "x.x.x.x/32"}`:                                 unknown,
		`"ForAllValues:StringEquals": {"list": ["a", "b", "c"]}`:            allowed,
		`"ForAllValues:StringEquals": {"list": "a"}`:                        refused,
		`"ForAnyValue:StringNotEquals": {"list": "a"}`:                      allowed,
		`"StringEquals": {"list": "c"}`:                                     refused,
		`"StringEquals": {"list": "a"}`:                                     unknown,
		`"StringEquals": {"aws:TagKeys": "a"}`:                              unknown,
		`"StringEquals": {"none": "a"}`:                                     refused,
		`"StringNotEquals": {"none": "a"}`:                                  allowed,
		`"StringEqualsIfExists": {"none": "a"}`:                             allowed,
		`"StringEqualsIfExists": {"team": "a"}`:                             refused,
		`"ForAllValues:StringEquals": {"none": "a"}`:                        allowed,
		`"ForAnyValue:StringNotEquals": {"none": "a"}`:                      refused,
		`"ForAnyValue:StringEqualsIfExists": {"none": "a"}`:                 allowed,
		`"Null": {"none": "true", "team": false}`:                           allowed,
		`"Null": {"team": "true"}`:                                          refused,
		`"Null": {"team": "<value>"}`:                                       unknown,
		`"StringLike": {"id": "vol-*"}`:                                     allowed,
		`"StringLike": {"id": "vol-0*"}`:                                    unknown,
		`"StringLike": {"id": "snap-*"}`:                                    refused,
		`"StringEquals": {"aws:unread": "a"}`:                               unknown,
		`"StringEquals": {"aws:unread": "a", "team": "a"}`:                  refused,
		`"StringEquals": {"sts:ExternalId": "a"}`:                           unknown,
		`"StringEquals": {"<key>": "a"}`:                                    unknown,
		`"NotStringEquals": {"team": "a"}`:                                  unknown,
		`"Near": {"team": "a"}, "StringEquals": {"team": "a"}`:              refused,
		`"ForAllValues:ForAnyValue:StringEquals": {"list": ["a", "b", ""]}`: unknown,
	} {
		if got := c.applies(`"Action": "*", "Resource": "*", "Condition": {` + condition + `}`); got != want {
			t.Errorf("%s: got %s, want %s", condition, got, want)
		}
	}
	// The values under a secret's key are not kept, which must not read as a list that nothing matches.
	if c.applies(`"Action": "*", "Resource": "*", "Condition": {"Null": {"sts:ExternalId": "false"}}`) == refused {
		t.Error("a Null that holds refuses")
	}
}

func TestIsPlaceholder(t *testing.T) {
	for want, values := range map[bool][]string{
		true: {
			"<ACCOUNT>", "id/XXXXXXXX", "role/[REDACTED]", "my-redacted-role", "id/AB12...", "id/AB12…", "************",
			"${NAME}", "${var.name}", "${AWS::AccountId}", "${NAME:-default}", "{{ .Values.name }}", "${{ env.NAME }}",
		},
		false: {
			"", "*", roleARN, "arn:aws:s3:::a/**", "arn:aws:s3:::xxl-images/..", "arn:aws:s3:::unredacted", "a<b", "{json}",
			"${aws:username}", "${*}${*}${*}", "${aws:PrincipalTag/a b, 'c'}", "${cognito-identity.amazonaws.com:sub}",
			"${oidc.eks.us-east-1.amazonaws.com/id/AB12:sub}", "${iot:Connection.Thing.Attributes[a]}",
		},
	} {
		for _, value := range values {
			if IsPlaceholder(value) != want {
				t.Errorf("%q: want %t", value, want)
			}
		}
	}
	checkRules(t, []rule{
		{"it may hide the role", call{}, of(nobody, resource(to("Allow", "arn:aws:iam::<ACCOUNT>:role/teams/app"))), unknown},
		{"it may hide the account", decrypt, of(admin, resource(to("Allow", "arn:aws:iam::XXXXXXXXXXXX:root"))), unknown},
		{"it hides another", call{}, of(admin, resource(to("Deny", "arn:aws:iam::<ACCOUNT>:user/ann"))), allowed},
	})
}
