package aws

import (
	"slices"
	"strconv"
	"strings"

	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
)

// TargetGroupAttributes is the kind of GroupAttributes.
var TargetGroupAttributes = define(Type{
	ID: "target-group-attributes", Name: "target group attributes",
	Commands: byKey("elbv2 describe-target-group-attributes", "--target-group-arn").
		from("elbv2 describe-target-groups", "TargetGroups[].TargetGroupArn"),
	Terraform: conversions{"aws_lb_target_group": groupAttributesFromPlan, "aws_alb_target_group": groupAttributesFromPlan},
	Unnamed: &Naming{
		Noun: "target group", ListedBy: "describe-target-groups", Candidates: targetGroupsIn, Strict: &StrictNaming{},
	},
}, object("Attributes", groupAttributesFromAPI).common().decisive("Key"))

// The attributes of a target group that are kept, as the API names them.
const (
	ProxyProtocol    = "proxy_protocol_v2.enabled"
	PreserveClientIP = "preserve_client_ip.enabled"
)

// GroupAttributes are those of a target group, whose ID it has. Each is nil if it was not among them.
type GroupAttributes struct {
	Resource
	SendsHeader  *bool `json:"SendsHeader"`
	KeepsClients *bool `json:"KeepsClients"`
}

// Get returns ProxyProtocol or PreserveClientIP.
func (a *GroupAttributes) Get(name string) *bool {
	if name == ProxyProtocol {
		return a.SendsHeader
	}
	return a.KeepsClients
}

// Load balancers and listeners have Attributes of the same shape, and none whose name begins with one of these.
var groupAttributeFamilies = []string{"deregistration_delay", "stickiness", "proxy_protocol_v2", "preserve_client_ip", "lambda"}

func groupAttributesFromAPI(in *[]elbtypes.TargetGroupAttribute, from fact.Origin) *GroupAttributes {
	attributes, isOfGroup := &GroupAttributes{Resource: Resource{From: from}}, false
	for _, attribute := range *in {
		family, _, _ := strings.Cut(text(attribute.Key), ".")
		isOfGroup = isOfGroup || slices.Contains(groupAttributeFamilies, family)
		switch text(attribute.Key) {
		case ProxyProtocol:
			attributes.SendsHeader = parseSwitch(text(attribute.Value))
		case PreserveClientIP:
			attributes.KeepsClients = parseSwitch(text(attribute.Value))
		}
	}
	if !isOfGroup {
		return nil
	}
	return attributes
}

func parseSwitch(value string) *bool {
	if isOn, err := strconv.ParseBool(value); err == nil {
		return &isOn
	}
	return nil
}

func groupAttributesFromPlan(v terraform.Values) pieces {
	const header, clients = "proxy_protocol_v2", "preserve_client_ip"
	for _, key := range []string{header, clients} {
		if v.IsUnread(key) {
			return pieces{v.Unresolved(key, v.Named("arn"))}
		}
	}
	return pieces{v.Whole(&GroupAttributes{
		Resource: planned(v, v.Named("arn")), SendsHeader: v.Flag(header, false), KeepsClients: parseSwitch(v.Text(clients)),
	})}
}
