package access

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var keylessCall = regexp.MustCompile(
	`(?i)^kms:(CreateKey|ListKeys|ListAliases|ListRetirableGrants|GenerateRandom|\w*CustomKeyStores?)$`,
)

func takesKey(action string) bool { return !keylessCall.MatchString(action) }

func (t *target) takeKey(s *snapshot.Snapshot, arn string) {
	t.mustDefer = true
	id, gap := KeyID(s, arn).Unpack()
	if id == "" {
		t.take(
			"key "+arn,
			unread("the key's policy", fact.FirstGap(gap, fact.Need("a key for "+arn+", which names none", "correct the ARN"))),
		)
		return
	}
	parsed := aws.ParseARN(arn)
	parsed.Resource = "key/" + id
	t.arn = parsed.String()
	// The replicas of a key have its id, and each has a policy of its own.
	if t.key, _ = aws.Keys.Find(s, id); t.key != nil && aws.ParseARN(t.key.ARN).Region != parsed.Region && t.key.ARN != "" {
		t.key = nil
		t.take("key "+id, unread("the key's policy", fact.Need("the policy of key "+id+" in "+parsed.Region,
			"ask with the replies of that region alone")))
		return
	}
	policy, grants := held(s, aws.KeyPolicies, id, "the policy of key "+id), aws.KeyGrants.Require(s, id)
	if !grants.IsKnown() {
		grants = fact.Unknown[*aws.GrantList](missing(s, aws.KeyGrants, id, "the grants of key "+id))
	}
	t.take("key "+id, policy)
	t.grants = &grants
}

// KeyARN returns the ARN for a key's id, for an alias, or for the ARN of either.
func KeyARN(s *snapshot.Snapshot, name string) string {
	switch {
	case strings.HasPrefix(name, "arn:"):
		return name
	case strings.HasPrefix(name, "alias/"):
		return ARN(s, "kms", name)
	}
	if key, ok := aws.Keys.Find(s, name); ok && key.ARN != "" {
		return key.ARN
	}
	return ARN(s, "kms", "key/"+name)
}

// KeyID returns the id of the key that the ARN of a key or an alias names. It is absent for an alias that does not exist, and ""
// for one of AWS's own whose key has yet to be made.
func KeyID(s *snapshot.Snapshot, arn string) fact.Fact[string] {
	parsed := aws.ParseARN(arn)
	if id, ok := strings.CutPrefix(parsed.Resource, "key/"); ok {
		return fact.Of(id)
	}
	if !IsHome(s, arn) {
		return fact.Unknown[string](
			fact.Need("the key behind "+arn+", which is of another account or region", "name the key by its own ARN"),
		)
	}
	return fact.Map(aws.KeyAliases.Get(s, parsed.Resource), func(alias *aws.KeyAlias) string { return alias.Target })
}

var usesKey = regexp.MustCompile(
	`(?i)^kms:(Encrypt|Decrypt|ReEncrypt\w+|GenerateDataKey\w*|Sign|Verify\w*|GenerateMac|CreateGrant)$`,
)

// KeyFault says why a key does no work, whoever may ask it to. It is "" for a key that does, and for any other resource.
func (a Answer) KeyFault() string {
	if a.Key == nil || !usesKey.MatchString(a.Call.Action) || slices.Contains([]string{"", "Enabled", "Updating"}, a.Key.State) {
		return ""
	}
	return "key " + a.Key.ID + " is in the state " + a.Key.State
}
