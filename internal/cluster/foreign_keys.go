package cluster

import (
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// accountIn returns the account that the cluster's own description or machines show, or "".
func (m landmarks) accountIn(reads snapshot.Reads) string {
	for _, instance := range aws.Instances.ReadIn(reads...) {
		if m.instances[instance.ID] && instance.Profile != "" {
			return aws.ParseARN(instance.Profile).AccountID
		}
	}
	for _, eks := range aws.EKSClusters.ReadIn(reads...) {
		if m.name == "" || eks.ID == m.name {
			return aws.ParseARN(eks.ARN).AccountID
		}
	}
	return ""
}

// placeOfKeys returns the ARN of one of a reply's keys or aliases, or the zero value.
func placeOfKeys(read *snapshot.Read) aws.ARN {
	if keys := read.Records[aws.Keys]; len(keys) > 0 {
		return aws.ParseARN(keys[0].(*aws.Key).ARN)
	}
	if aliases := read.Records[aws.KeyAliases]; len(aliases) > 0 {
		return aws.ParseARN(aliases[0].(*aws.KeyAlias).ARN)
	}
	return aws.ARN{}
}

func (m landmarks) otherRegionOfKeys(read *snapshot.Read) string {
	if region := placeOfKeys(read).Region; region != "" && m.region != "" && region != m.region {
		return "the cluster is in " + m.region + ", and these keys are of " + region
	}
	return ""
}

// otherKeys says why a reply of KMS must not speak for the cluster's keys, or is "". That says nothing of the replies beside it,
// since a cluster may use another account's key. A key's replica in another region has its id, and a state of its own.
func (m landmarks) otherKeys(read *snapshot.Read) string {
	if account := placeOfKeys(read).AccountID; len(read.Lists) > 0 && account != "" && m.account != "" && account != m.account {
		return "the cluster is in account " + m.account + ", and these keys are of " + account
	}
	return m.otherRegionOfKeys(read)
}

// otherCertificates is otherKeys for a list of ACM. CloudFront takes its certificates from us-east-1, so people save that too.
func (m landmarks) otherCertificates(read *snapshot.Read) string {
	listed := read.Records[aws.Certificates]
	if len(listed) == 0 || len(read.Lists) == 0 {
		return ""
	}
	switch place := aws.ParseARN(listed[0].Key()); {
	case place.Region != "" && m.region != "" && place.Region != m.region:
		return "the cluster is in " + m.region + ", and these certificates are of " + place.Region
	case place.AccountID != "" && m.account != "" && place.AccountID != m.account:
		return "the cluster is in account " + m.account + ", and these certificates are of " + place.AccountID
	}
	return ""
}
