// Package aws reads AWS resources, from the APIs or from what the AWS CLI
// printed. Both end in the SDK's own types, and so in the same conversion.
package aws

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/lenient"
)

// A Reply is one kind of AWS CLI output, known by its top-level key.
type Reply struct {
	Kind *snapshot.Kind
	// Streamed replies are decoded element by element, and the others whole.
	Streamed bool
	// Lists is set if the reply shows all of its kind, and not just what was asked for by name.
	Lists bool
	// ByVPC is set if a list that shows some VPCs says nothing about the others.
	ByVPC bool
	// Flat is set if the subject stands beside the key, so that Decode needs the whole reply.
	Flat bool
	// Common is set if other tools' files have the key too.
	Common bool

	decode func(raw []byte, from fact.Origin) ([]snapshot.Record, error)
}

type conversion[T any] func(*T, fact.Origin) []snapshot.Record

// ErrOtherShape means that a value has a reply's key but not its shape.
var ErrOtherShape = errors.New("not the shape that the AWS CLI prints")

var replies = map[string]*Reply{
	"Vpcs":                      {Kind: snapshot.VPCs, Streamed: true, decode: decoder(convertVPC)},
	"EnableDnsSupport":          {Kind: snapshot.VPCAttributes, Flat: true, decode: decoder(convertVPCAttributes)},
	"EnableDnsHostnames":        {Kind: snapshot.VPCAttributes, Flat: true, decode: decoder(convertVPCAttributes)},
	"Subnets":                   {Kind: snapshot.Subnets, Streamed: true, Lists: true, ByVPC: true, decode: decoder(convertSubnet)},
	"RouteTables":               {Kind: snapshot.RouteTables, Streamed: true, Lists: true, ByVPC: true, decode: decoder(convertRouteTable)},
	"AvailabilityZones":         {Kind: snapshot.Zones, Streamed: true, decode: decoder(convertZone)},
	"SecurityGroups":            {Kind: snapshot.SecurityGroups, Streamed: true, Lists: true, ByVPC: true, decode: decoder(convertSecurityGroup)},
	"Reservations":              {Kind: snapshot.Instances, Streamed: true, Lists: true, ByVPC: true, decode: decoder(convertReservation)},
	"NetworkInterfaces":         {Kind: snapshot.Interfaces, Streamed: true, Lists: true, ByVPC: true, decode: decoder(convertInterface)},
	"LaunchTemplateVersions":    {Kind: snapshot.LaunchTemplates, Streamed: true, decode: decoder(convertLaunchTemplate)},
	"LaunchConfigurations":      {Kind: snapshot.LaunchConfigurations, Streamed: true, decode: decoder(convertLaunchConfiguration)},
	"AutoScalingGroups":         {Kind: snapshot.ScalingGroups, Streamed: true, Lists: true, decode: decoder(convertScalingGroup)},
	"cluster":                   {Kind: snapshot.EKSClusters, Common: true, decode: decoder(convertCluster)},
	"nodegroup":                 {Kind: snapshot.NodeGroups, decode: decoder(convertNodeGroup)},
	"DhcpOptions":               {Kind: snapshot.DHCPOptions, Streamed: true, decode: decoder(convertDHCPOptions)},
	"Images":                    {Kind: snapshot.Images, Streamed: true, Common: true, decode: decoder(convertImage)},
	"UserData":                  {Kind: snapshot.InstanceData, Flat: true, Common: true, decode: decoder(convertUserData)},
	"UserId":                    {Kind: snapshot.Callers, Flat: true, Common: true, decode: decoder(convertCaller)},
	"Role":                      {Kind: snapshot.Roles, Common: true, decode: decoder(convertSavedRole)},
	"Roles":                     {Kind: snapshot.Roles, Streamed: true, Lists: true, Common: true, decode: decoder(convertSavedRole)},
	"InstanceProfile":           {Kind: snapshot.InstanceProfiles, Common: true, decode: decoder(convertInstanceProfile)},
	"InstanceProfiles":          {Kind: snapshot.InstanceProfiles, Streamed: true, decode: decoder(convertInstanceProfile)},
	"accessEntries":             {Kind: snapshot.Principals, Streamed: true, Lists: true, Common: true, decode: decoder(convertPrincipal)},
	"accessEntry":               {Kind: snapshot.AccessEntries, decode: decoder(convertAccessEntry)},
	"associatedAccessPolicies":  {Kind: snapshot.AccessPolicies, Flat: true, decode: decoder(convertAccessPolicies)},
	"NetworkAcls":               {Kind: snapshot.NetworkACLs, Streamed: true, Lists: true, ByVPC: true, decode: decoder(convertNetworkACL)},
	"Entries":                   {Kind: snapshot.PrefixLists, Flat: true, Common: true, decode: decoder(convertPrefixEntries)},
	"NatGateways":               {Kind: snapshot.NATGateways, Streamed: true, Lists: true, ByVPC: true, decode: decoder(convertNATGateway)},
	"VpcEndpoints":              {Kind: snapshot.VPCEndpoints, Streamed: true, Lists: true, ByVPC: true, decode: decoder(convertVPCEndpoint)},
	"InstanceTypes":             {Kind: snapshot.InstanceTypes, Streamed: true, Common: true, decode: decoder(convertInstanceType)},
	"OpenIDConnectProviderList": {Kind: snapshot.OIDCProviders, Streamed: true, Lists: true, decode: decoder(convertListedProvider)},
	"ClientIDList":              {Kind: snapshot.OIDCProviders, Flat: true, decode: decoder(convertProvider)},
	"associations":              {Kind: snapshot.Associations, Streamed: true, Lists: true, Common: true, decode: decoder(convertAssociation)},
	"association":               {Kind: snapshot.Associations, Common: true, decode: decoder(convertAssociation)},
	"LoadBalancerDescriptions":  {Kind: snapshot.ClassicBalancers, Streamed: true, Lists: true, decode: decoder(convertClassicBalancer)},
	"LoadBalancers":             {Kind: snapshot.Balancers, Streamed: true, Lists: true, decode: decoder(convertBalancer)},
	"TagDescriptions":           {Kind: snapshot.BalancerTags, Streamed: true, decode: decoder(convertTagDescription)},
	"TargetGroups":              {Kind: snapshot.TargetGroups, Streamed: true, Lists: true, decode: decoder(convertTargetGroup)},
	"TargetHealthDescriptions":  {Kind: snapshot.TargetHealth, decode: decoder(convertTargetHealth)},
	"InstanceStates":            {Kind: snapshot.InstanceHealth, decode: decoder(convertInstanceHealth)},
}

// unusedReplies are the keys of replies that people save beside the others, and that no check uses.
var unusedReplies = []string{
	"Activities", "AttachedPolicies", "Attributes", "InstanceTypeOfferings", "InternetGateways",
	"LaunchTemplates", "Listeners", "LoadBalancerAttributes", "PolicyDocument", "PrefixLists", "Rules", "SecurityGroupRules",
	"Volumes", "addon", "addons", "fargateProfile", "nodegroups",
}

// LookupReply returns the reply that has the top-level key, or nil.
func LookupReply(key string) *Reply { return replies[key] }

// IsUnusedReply reports whether key marks an AWS reply that no check uses.
func IsUnusedReply(key string) bool { return slices.Contains(unusedReplies, key) }

// IsPageToken reports whether key holds the token of the next page.
func IsPageToken(key string) bool {
	return key == "NextToken" || key == "nextToken" || key == "NextMarker" || key == "Marker"
}

// Decode converts one element of a streamed reply, or the whole value of another.
func (r *Reply) Decode(raw []byte, from fact.Origin) ([]snapshot.Record, error) {
	opens := "{"
	if r.Kind == snapshot.Principals {
		opens = `"`
	} else if !r.Streamed {
		opens = "{["
	}
	if len(raw) == 0 || !strings.Contains(opens, string(raw[:1])) {
		return nil, ErrOtherShape
	}
	records, err := r.decode(raw, from)
	if err != nil {
		return nil, err
	}
	isHealth := r.Kind == snapshot.TargetHealth || r.Kind == snapshot.InstanceHealth
	lacksID := func(record snapshot.Record) bool { return record.Key() == "" }
	if (len(records) == 0 && !r.Streamed) || (!isHealth && slices.ContainsFunc(records, lacksID)) {
		return nil, ErrOtherShape
	}
	return records, nil
}

// Verdicts rest on these fields, so a reply in which one is unreadable is refused.
var decisiveFields = []string{
	"Tags", "Routes", "Associations", "Groups", "SecurityGroups", "SecurityGroupIds", "Subnets",
	"AvailabilityZones", "LoadBalancerArns", "Instances", "Target", "TargetHealth",
	"Roles", "UserData", "kubernetesGroups", "associatedAccessPolicies", "DhcpConfigurations",
	"IpPermissions", "IpPermissionsEgress", "IpRanges", "UserIdGroupPairs", "FromPort", "ToPort", "Entries", "PortRange",
}

var savedOptions = json.JoinOptions(
	json.MatchCaseInsensitiveNames(true), // EKS prints lowerCamelCase
	json.WithUnmarshalers(json.UnmarshalFromFunc(decodeTime)),
)

func decoder[T any](convert conversion[T]) func([]byte, fact.Origin) ([]snapshot.Record, error) {
	return func(raw []byte, from fact.Origin) ([]snapshot.Record, error) {
		value, dropped, err := lenient.Unmarshal[T](raw, savedOptions)
		if err != nil {
			return nil, errors.Join(ErrOtherShape, err)
		}
		for _, field := range dropped {
			if isDecisive(field.Pointer) {
				return nil, fmt.Errorf("%s has a value of the wrong type", strings.TrimPrefix(field.Pointer, "/"))
			}
		}
		return convert(value, from), nil
	}
}

// isDecisive reports whether the pointer names a decisive field, one of its elements, or a tag's part.
func isDecisive(pointer string) bool {
	names := slices.DeleteFunc(strings.Split(pointer, "/")[1:], func(token string) bool {
		_, err := strconv.Atoi(token)
		return err == nil
	})
	return len(names) == 0 || slices.Contains(decisiveFields, names[len(names)-1]) || slices.Contains(names, "Tags")
}

// decodeTime takes each form that a release of the CLI has printed. No verdict
// rests on a time that is in none of them, so that one is left at zero.
func decodeTime(dec *jsontext.Decoder, t *time.Time) error {
	raw, err := dec.ReadValue()
	if err != nil {
		return err
	}
	value := strings.Trim(string(raw), `"`)
	if seconds, err := strconv.ParseFloat(value, 64); err == nil {
		*t = time.Unix(int64(seconds), 0).UTC()
		return nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05"} {
		if parsed, err := time.Parse(layout, strings.Replace(value, " ", "T", 1)); err == nil {
			*t = parsed
			break
		}
	}
	return nil
}
