package awsapi

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/kms"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// These steps read KMS keys, and who may use them.

var (
	keyResource   = regexp.MustCompile(`^key/(mrk-[0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})$`)
	aliasResource = regexp.MustCompile(`^alias/[\w/-]+$`)
)

func getEBSEncryption(c *call) error {
	reply, err := c.ec2.GetEbsEncryptionByDefault(c.ctx, &ec2.GetEbsEncryptionByDefaultInput{})
	if err == nil && reply.EbsEncryptionByDefault != nil {
		c.keep(&aws.EBSDefault{Resource: c.resource(aws.OfRegion), Value: strconv.FormatBool(*reply.EbsEncryptionByDefault)})
	}
	return err
}

func getEBSKey(c *call) error {
	return c.keepReply(c.ec2.GetEbsDefaultKmsKeyId(c.ctx, &ec2.GetEbsDefaultKmsKeyIdInput{}))
}

func (r *reader) isHome(arn aws.ARN) bool {
	return arn.AccountID == r.account && arn.Region == r.region
}

// aliases leaves out those of other accounts and regions, since an alias is recorded by its name alone.
func (r *reader) aliases() []aws.ARN {
	return xslices.Filter(r.requestedInRegions("kms", aliasResource), r.isHome)
}

func namesAlias(r *reader) bool { return len(r.aliases()) > 0 }

// listAliases does not leave them to DescribeKey, which makes the key of an alias such as aws/ebs if there is none yet.
func listAliases(c *call) error {
	return pages(c, kms.NewListAliasesPaginator(c.kms, &kms.ListAliasesInput{Limit: smallPageSize}))
}

// wantedKeys returns an ARN for each id. Of a multi-region key's replicas, which share theirs, it is the cluster's own region's.
func (c *call) wantedKeys() []aws.ARN {
	arns := c.requestedInRegions("kms", keyResource)
	aliases := xslices.GroupBy(aws.KeyAliases.ReadIn(c.earlier...), (*aws.KeyAlias).Key)
	for _, arn := range c.aliases() {
		if alias, ok := xslices.First(aliases[arn.Resource]); ok && alias.Target != "" {
			arn.Resource = "key/" + alias.Target
			arns = append(arns, arn)
		}
	}
	var keys []aws.ARN
	for _, replicas := range xslices.InKeyOrder(xslices.GroupBy(arns, nameIn)) {
		keys = append(keys, replicas[max(slices.IndexFunc(replicas, c.isHome), 0)])
	}
	return keys
}

func inRegionOfKey(key aws.ARN) func(*kms.Options) {
	return func(o *kms.Options) { o.Region = key.Region }
}

func describeKeys(c *call) error {
	return eachByPlace(c, c.wantedKeys(), func(ctx context.Context, key aws.ARN) error {
		err := c.keepReply(c.kms.DescribeKey(ctx, &kms.DescribeKeyInput{KeyId: new(key.String())}, inRegionOfKey(key)))
		if isGone(err) && key.AccountID == c.account { // another account need not tell what it has
			c.showAbsent(nameIn(key))
		}
		return err
	})
}

// customerKeys leaves out those that are seen not to exist, and those that AWS manages, whose policy nobody can change.
func (c *call) customerKeys() []aws.ARN {
	isOfAWS := map[string]bool{}
	for _, alias := range aws.KeyAliases.ReadIn(c.earlier...) {
		isOfAWS[alias.Target] = isOfAWS[alias.Target] || strings.HasPrefix(alias.ID, "alias/aws/")
	}
	for _, key := range aws.Keys.ReadIn(c.earlier...) {
		isOfAWS[key.ID] = key.IsAWSManaged
	}
	return xslices.Without(c.wantedKeys(), func(key aws.ARN) bool {
		return isOfAWS[nameIn(key)] || isAbsent(c.earlier, aws.Keys, nameIn(key))
	})
}

func getKeyPolicies(c *call) error {
	return eachByPlace(c, c.customerKeys(), func(ctx context.Context, key aws.ARN) error {
		id := nameIn(key)
		if key.AccountID != c.account && c.account != "" {
			c.withhold(id, "the policy of key "+id+", which KMS shows only to account "+key.AccountID,
				"save the output of aws kms get-key-policy, with that account's credentials")
			return nil
		}
		input := &kms.GetKeyPolicyInput{KeyId: new(key.String()), PolicyName: new("default")}
		reply, err := c.kms.GetKeyPolicy(ctx, input, inRegionOfKey(key))
		if err == nil {
			c.keepPolicy(id, reply.Policy)
		}
		return err
	})
}

// mostGrantPages bounds the read of a key that has a grant for each of thousands of volumes.
const mostGrantPages = 20

func listGrants(c *call) error {
	return eachByPlace(c, c.customerKeys(), func(ctx context.Context, key aws.ARN) error {
		list := &aws.GrantList{Resource: c.resource(nameIn(key))}
		p := kms.NewListGrantsPaginator(c.kms, &kms.ListGrantsInput{KeyId: new(key.String()), Limit: smallPageSize})
		for n := 0; n < mostGrantPages && p.HasMorePages(); n++ {
			page, err := p.NextPage(ctx, inRegionOfKey(key))
			if err != nil {
				return err
			}
			list.Grants = append(list.Grants, xslices.Map(page.Grants, aws.GrantFromAPI)...)
		}
		list.Partial = p.HasMorePages()
		c.keep(list)
		return nil
	})
}
