package kube

import (
	"net/netip"
	"regexp"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/placeholder"
)

// EFSDriverName is the name of the CSI driver of EFS.
const EFSDriverName = "efs.csi.aws.com"

// MountSettings are the attributes and mount options that decide where and as whom EFS is mounted. Others are not kept.
// They mirror NodePublishVolume of aws-efs-csi-driver, and the options of efs-utils.
type MountSettings struct {
	// IsPlain is set if encryptInTransit is false.
	IsPlain bool `json:"IsPlain"`
	// UsesIAM is set by the option iam, and NamesCredentials by one that picks others than the node plugin's.
	UsesIAM          bool `json:"UsesIAM"`
	NamesCredentials bool `json:"NamesCredentials"`
	// IsCrossAccount is set if the file system is said to be another account's.
	IsCrossAccount bool `json:"IsCrossAccount"`
	// Address and Zone, where set, pick the mount target for every node.
	Address netip.Addr `json:"Address"`
	Zone    string     `json:"Zone"`
	// Region and AccessPoint are those of the options, or "".
	Region      string `json:"Region"`
	AccessPoint string `json:"AccessPoint"`
	// IsUnread is set if one of these has a value that is not understood, such as a placeholder.
	IsUnread bool `json:"IsUnread"`
}

func mountSettingsOf(driver string, attributes map[string]string, options []string) (settings MountSettings) {
	if driver != EFSDriverName {
		return settings
	}
	for name, value := range attributes {
		switch name = strings.ToLower(name); name {
		case "encryptintransit":
			settings.IsPlain = !settings.flag(value)
		case "crossaccount":
			settings.IsCrossAccount = settings.flag(value) || settings.IsCrossAccount
		case "mounttargetipmap": // the controller writes it for another account's file system
			settings.IsCrossAccount = true
		case "mounttargetip":
			settings.option(name, value)
		}
	}
	for option := range strings.SplitSeq(strings.ToLower(strings.Join(options, ",")), ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(option), "=")
		settings.option(name, value)
	}
	return settings
}

func (m *MountSettings) option(name, value string) {
	switch name {
	case "iam":
		m.UsesIAM = true
	case "awsprofile", "rolearn", "jwtpath":
		m.NamesCredentials = true
	case "crossaccount":
		m.IsCrossAccount = true
	case "mounttargetip":
		address, err := netip.ParseAddr(value)
		m.Address, m.IsUnread = address.WithZone(""), m.IsUnread || err != nil
	case "az":
		m.Zone = m.word(value)
	case "region":
		m.Region = m.word(value)
	case "accesspoint":
		m.AccessPoint = m.word(value)
	default:
		m.IsUnread = m.IsUnread || placeholder.In(name)
	}
}

func (m *MountSettings) flag(value string) bool {
	isSet, err := strconv.ParseBool(value)
	m.IsUnread = m.IsUnread || err != nil
	return isSet
}

var mountWord = regexp.MustCompile(`^[a-z]+(-[a-z0-9]+)+$`)

// word keeps only what has the form of a zone, a region or an id.
func (m *MountSettings) word(value string) string {
	m.IsUnread = m.IsUnread || !mountWord.MatchString(value)
	return mountWord.FindString(value)
}

// A handle has the form [efs:]FILE-SYSTEM[:PATH[:ACCESS-POINT]].
var efsHandle = regexp.MustCompile(`^(?:efs:)?(fs-[0-9a-f]{8,40})(?::[^:]*(?::(fsap-[0-9a-f]{8,40})?)?)?$`)

// ParseEFSHandle returns the ids in a volume's handle, or in a class's fileSystemId. Both are "" if it has another form.
func ParseEFSHandle(handle string) (fileSystem, accessPoint string) {
	if match := efsHandle.FindStringSubmatch(handle); match != nil {
		return match[1], match[2]
	}
	return "", ""
}
