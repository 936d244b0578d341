package logs

import "testing"

func TestParseDenial(t *testing.T) {
	const session = "arn:aws:sts::111122223333:assumed-role/web/i-0abc"
	for rest, want := range map[string]Denial{
		"ec2:DescribeVolumes": {Action: "ec2:DescribeVolumes"},
		"ec2:CreateTags on resource: arn:aws:ec2:*:*:volume/*. Encoded authorization failure message: s3cret": {
			Action: "ec2:CreateTags", Resource: "arn:aws:ec2:*:*:volume/*",
		},
		`s3:GetObject on resource: \"arn:aws:s3:::a/b c\" because no VPC endpoint policy allows the s3:GetObject action`: {
			Action: "s3:GetObject", Resource: "arn:aws:s3:::a/b c", Policy: "VPC endpoint policy",
		},
		"ecr:GetAuthorizationToken on resource: * with an explicit deny in a permissions boundary": {
			Action: "ecr:GetAuthorizationToken", Resource: "*", Policy: "permissions boundary", IsExplicit: true,
		},
		"iam:GetRole on resource: role web with an explicit deny in an identity-based policy": {
			Action: "iam:GetRole", Policy: "identity-based policy", IsExplicit: true,
		},
		"sqs:SendMessage; another is not authorized to perform: sns:Publish because no session policy allows it": {Action: "sqs:SendMessage"},
	} {
		want.Principal = session
		if got := ParseDenial(
			"AccessDenied: User: " + session + " is not authorized to perform: " + rest,
		); got == nil ||
			*got != want {
			t.Errorf("%s:\n got %+v\nwant %+v", rest, got, want)
		}
	}
	if got := ParseDenial("Not authorized to perform sts:AssumeRoleWithWebIdentity"); got != nil {
		t.Errorf("a line without a principal gives %+v", got)
	}
}

func TestDenialsOnNeighbouringObjectsAreOneLine(t *testing.T) {
	key := func(session, object string) string {
		return Recognise("User: arn:aws:sts::111122223333:assumed-role/web/" + session +
			" is not authorized to perform: s3:GetObject on resource: arn:aws:s3:::invoices/" + object).Key()
	}
	if key("1", "2026/a") != key("2", "2026/b/c") || key("1", "2026/a") == key("1", "2025/a") {
		t.Error("want one line for each role and first folder")
	}
}
