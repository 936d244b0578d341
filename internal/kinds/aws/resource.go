package aws

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
)

var text = value[string]

// value returns what one of the SDK's optional fields holds, or the zero value.
func value[T any](field *T) (held T) { return ptr.Deref(field, held) }

// Resource is what every AWS record has.
type Resource struct {
	ID      string      `json:"ID"` // an id, an ARN or a name: whatever other records refer to it by
	VPC     string      `json:"VPC"`
	Tags    Tags        `json:"Tags"`
	Created time.Time   `json:"Created"`
	From    fact.Origin `json:"From"`
}

// Key returns the ID.
func (r *Resource) Key() string { return r.ID }

// A Record embeds a Resource.
type Record interface{ Common() *Resource }

// Common returns the Resource within a record.
func (r *Resource) Common() *Resource { return r }

// Scope implements snapshot.Scoped.
func (r *Resource) Scope() string { return r.VPC }

// Origin returns where it was read.
func (r *Resource) Origin() fact.Origin { return r.From }

// SetOrigin changes that, for a record that a plan edits.
func (r *Resource) SetOrigin(to fact.Origin) { r.From = to }

// Happened returns the latest time that it tells of, for the clock of saved input.
func (r *Resource) Happened() time.Time { return r.Created }

func labelled(id, name string) string {
	if name == "" {
		return id
	}
	return id + " (" + name + ")"
}

// named returns the Resource of what lies in no VPC.
func named(id *string, created *time.Time, from fact.Origin) Resource {
	return Resource{ID: text(id), Created: value(created), From: from}
}

// planned returns the same for one of Terraform's resources.
func planned(v terraform.Values, id string) Resource { return Resource{ID: id, From: v.From()} }

func ec2Resource(id, vpc *string, tags []ec2types.Tag, from fact.Origin) Resource {
	return Resource{
		ID: text(id), VPC: text(vpc), From: from,
		Tags: convertTags(tags, func(t ec2types.Tag) (*string, *string) { return t.Key, t.Value }),
	}
}

func convertTags[T any](tags []T, pair func(T) (key, value *string)) Tags {
	converted := make(Tags, len(tags))
	for _, tag := range tags {
		key, value := pair(tag)
		converted[text(key)] = text(value)
	}
	return converted
}

// appendRange takes a range or a single address, and passes over what is neither.
func appendRange(ranges []netip.Prefix, value *string) []netip.Prefix {
	prefix, err := netip.ParsePrefix(text(value))
	if address, addressErr := netip.ParseAddr(text(value)); addressErr == nil {
		prefix, err = address.Prefix(address.BitLen())
	}
	if err != nil || slices.Contains(ranges, prefix) {
		return ranges
	}
	return append(ranges, prefix)
}

// resourceFromPlan returns what every record of EC2 has, and a piece for each part of it that is not known yet.
func resourceFromPlan(v terraform.Values, id string) (resource Resource, unresolved pieces) {
	tags, hasTags := v.Tags()
	resource = Resource{ID: id, VPC: v.ID("vpc_id", terraform.VPC), Tags: tags, From: v.From()}
	if vpc, _, isAdopted := strings.Cut(id, ".default_"); isAdopted && resource.VPC == "" {
		resource.VPC = vpc
	} else if vpc, isMain := strings.CutSuffix(id, terraform.MainTableOf); isMain && resource.VPC == "" {
		resource.VPC = vpc
	}
	if resource.VPC == terraform.AfterApply {
		unresolved = append(unresolved, v.Unresolved("vpc_id"))
	}
	// Only the kinds that findings can be about have tags that a model reads.
	if !hasTags && v.Kind.Spec().Subject != "" {
		unresolved = append(unresolved, v.Unresolved("tags", id))
	}
	return resource, unresolved
}

// createdFromPlan matters where a role is made again after its access entry.
func createdFromPlan(v terraform.Values, key string) time.Time {
	if v.IsNew() {
		return v.PlanTime()
	}
	created, _ := time.Parse(time.RFC3339, v.Known(key)) // without it no order is assumed
	return created
}

// unlessAdopted keeps what an aws_default_ resource leaves in place when it is deleted.
func unlessAdopted(v terraform.Values, all pieces) pieces {
	if strings.HasPrefix(v.Type, "aws_default_") && !v.IsAfter && v.Action.Removes() {
		return nil
	}
	return all
}
