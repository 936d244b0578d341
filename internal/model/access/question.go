package access

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/iam"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// AllNeeds is what any question of a user's can need.
var AllNeeds = snapshot.Inputs{Needs, KeyNeeds, RepositoryNeeds, BucketNeeds, SignInNeeds, kube.StatefulSets}

var (
	actionForm = regexp.MustCompile(`^[A-Za-z0-9-]+:[A-Za-z][A-Za-z0-9]*$`)
	arnForm    = regexp.MustCompile(`^arn:aws[a-z-]*:[a-z0-9-]+:(?:[a-z]{2,4}(?:-[a-z]+)+-\d+|[*…])?:(?:\d{12}|aws|[*…])?:\S.*$`)
	keyForm    = regexp.MustCompile(`^[\w./-]+:\S.*$`)
	onNothing  = regexp.MustCompile(`(?i)^(?:(?:ec2|autoscaling|elasticloadbalancing):Describe\w+|` +
		`ecr:GetAuthorizationToken|s3:ListAllMyBuckets|route53:ListHostedZones\w*|sts:GetCallerIdentity)$`)
	onObject = regexp.MustCompile(
		`(?i)^s3:(?:(?:Get|Put|Delete|Restore)Object(?:Version)?(?:Acl|Tagging)?|AbortMultipartUpload)$`,
	)
	onBucket = regexp.MustCompile(`(?i)^s3:(?:List|Get|Put|Delete)Bucket\w*$`)
)

// takesNoResource reports whether AWS judges an action on * itself, so that a statement on some ARN is none of its business.
func takesNoResource(action string) bool {
	return onNothing.MatchString(action) && !strings.HasSuffix(action, "Attribute")
}

// actionsOf holds the calls that SDKs name in their errors, and that IAM knows by another name.
var actionsOf = map[string]string{
	"s3:headobject":              "s3:GetObject",
	"s3:headbucket":              "s3:ListBucket",
	"s3:listobjects":             "s3:ListBucket",
	"s3:listobjectsv2":           "s3:ListBucket",
	"s3:listobjectversions":      "s3:ListBucketVersions",
	"s3:listbuckets":             "s3:ListAllMyBuckets",
	"s3:copyobject":              "s3:PutObject",
	"s3:createmultipartupload":   "s3:PutObject",
	"s3:uploadpart":              "s3:PutObject",
	"s3:completemultipartupload": "s3:PutObject",
	"s3:deleteobjects":           "s3:DeleteObject",
	"sqs:sendmessagebatch":       "sqs:SendMessage",
	"sqs:deletemessagebatch":     "sqs:DeleteMessage",
	"sns:publishbatch":           "sns:Publish",
	"lambda:invoke":              "lambda:InvokeFunction",
	"kms:reencrypt":              "kms:ReEncryptFrom and kms:ReEncryptTo",
}

// ParseCall takes a call as a user writes it, with each condition as KEY=VALUE. An error gives the right form.
func ParseCall(action, resource string, conditions []string) (Call, error) {
	c := Call{Action: action, Resource: cmp.Or(resource, "*"), Keys: map[string][]string{}}
	c.IsPattern = !takesNoResource(action)
	if !actionForm.MatchString(action) {
		return c, fmt.Errorf("%q is no action; give one as SERVICE:Name, without wildcards, as in s3:GetObject", action)
	}
	if known := actionsOf[strings.ToLower(action)]; known != "" {
		return c, fmt.Errorf("%s is no action of IAM, which judges that call as %s", action, known)
	}
	for _, unfilled := range placeholder.FindAll(c.Resource) {
		c.Resource = strings.ReplaceAll(c.Resource, unfilled, iam.Some)
	}
	if err := c.checkResource(); err != nil {
		return c, err
	}
	if !c.IsPattern {
		c.Resource = "*"
	}
	tags := map[string]string{}
	for _, condition := range conditions {
		key, value, hasValue := strings.Cut(condition, "=")
		if !hasValue || !keyForm.MatchString(key) {
			return c, errors.New("a condition has to be KEY=VALUE, with the key's prefix, as in aws:RequestTag/team=shop")
		}
		family, tag, _ := strings.Cut(key, "/")
		switch key = strings.ToLower(key); {
		case strings.EqualFold(family, "aws:RequestTag"):
			tags[tag] = value
			c.RequestTags = AllTags(tags)
		case value == "":
			c.Keys[key] = nil
		default:
			c.Keys[key] = append(c.Keys[key], value)
		}
	}
	return c, nil
}

// checkResource also refuses the commonest slip with S3, since granting the action on that ARN would allow nothing.
func (c Call) checkResource() error {
	arn := aws.ParseARN(c.Resource)
	switch isBucket := aws.BucketIn(c.Resource) != ""; {
	case c.Resource == "*", c.Resource == iam.Some:
	case serviceOf(c.Action) == "s3" && arn.Service != "" && !isOfS3(arn):
		return fmt.Errorf(
			"%s is no ARN of S3; a bucket's has neither region nor account, as in arn:aws:s3:::BUCKET/KEY",
			c.Resource,
		)
	case !arnForm.MatchString(c.Resource) || strings.ContainsFunc(c.Resource, unicode.IsControl):
		return fmt.Errorf("%q is no resource; give * or arn:PARTITION:SERVICE:REGION:ACCOUNT:NAME, as in "+
			"arn:aws:s3:::BUCKET/KEY or arn:aws:sqs:us-east-1:111122223333:QUEUE", c.Resource)
	case isBucket && onObject.MatchString(c.Action) && !strings.Contains(arn.Resource, "/"):
		return fmt.Errorf(
			"%s is a call on objects, and %s is their bucket; give one's key, or %[2]s/* for all",
			c.Action,
			c.Resource,
		)
	case isBucket && onBucket.MatchString(c.Action) && strings.Contains(arn.Resource, "/"):
		return fmt.Errorf("%s is a call on a bucket, and %s is in one; give arn:%s:s3:::%s",
			c.Action, c.Resource, arn.Partition, aws.BucketIn(c.Resource))
	}
	return nil
}

// isOfS3 takes an account only in the ARN of something other than a bucket.
func isOfS3(arn aws.ARN) bool {
	sort, _, _ := strings.Cut(arn.Resource, "/")
	others := []string{"accesspoint", "job", "storage-lens", "storage-lens-group", "access-grants", "async-request", "*"}
	return arn.Service == "s3" && (arn.Region+arn.AccountID == "" || slices.Contains(others, sort))
}

// String reads as in "s3:GetObject on arn:aws:s3:::invoices/*".
func (c Call) String() string {
	if c.Resource == "*" && !c.IsPattern {
		return c.Action
	}
	return c.Action + " on " + c.Resource
}

// A Verdict is all that stands between an actor and a call: its sign-in, and then the policies.
type Verdict struct {
	SignIn SignIn
	Answer
}

// Works reports whether the call gets through both, to a resource that can serve it.
func (v Verdict) Works() fact.Fact[bool] {
	return fact.And(v.SignIn.Works, v.Allowed, fact.Of(v.KeyFault() == ""))
}

// Reason says in a clause why it does not.
func (v Verdict) Reason() string {
	if v.SignIn.Fault == "" && v.Allowed.Is(false) {
		return v.Answer.Reason()
	}
	return cmp.Or(v.SignIn.Fault, v.KeyFault())
}

// Refused returns the calls that policies refuse.
func (v Verdict) Refused() []Answer {
	return xslices.Filter(append(slices.Clone(v.SignIn.Chain), v.Answer), func(a Answer) bool { return a.Allowed.Is(false) })
}

// Judge puts a call to each of the actors.
func Judge(s *snapshot.Snapshot, actors []*Actor, c Call) []Verdict {
	return xslices.Map(actors, func(a *Actor) Verdict { return Verdict{a.SignIn(s), Ask(s, a, c)} })
}

// Asked returns the ARNs whose policies have a say in a call of the actors.
func Asked(actors []*Actor, c Call) []string {
	return append(xslices.FlatMap(actors, (*Actor).Roles), c.Resource)
}

// A Need is a call that a team says a subject has to be able to make.
type Need struct {
	Subject subject.Ref
	Call    Call
	// Cluster is "" for every one.
	Cluster string
	From    fact.Origin
}
