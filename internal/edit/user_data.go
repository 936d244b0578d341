package edit

import (
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/parse/userdata"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// UserData makes a launch template version from the one in Base, with one value replaced or added.
var UserData = define(spec{
	ID: "user-data", Noun: "user data's", Targets: targets{aws.LaunchTemplates},
	Rights:  []string{"ec2:DescribeLaunchTemplateVersions", "ec2:CreateLaunchTemplateVersion"},
	Command: newVersionCommand,
	Apply: func(d *snapshot.Draft, e Edit) {
		if source, ok := aws.LaunchTemplates.Find(d.Base, e.Key()+":"+e.Base); ok {
			version := *source
			version.Version++
			version.Default, version.UserData = false, editedUserData(source.UserData, e)
			d.Put(aws.LaunchTemplates, &version)
		}
	},
	Risk:   always("the group's next nodes boot with other user data"),
	Record: func(e Edit) (snapshot.Kind, string) { return aws.LaunchTemplates, e.Key() + ":" + e.Base },
})

// Substitution returns how a UserData or FileDNS edit changes its text.
func (e Edit) Substitution() userdata.Substitution {
	if !e.Old.IsSet {
		return userdata.AddDNSOption(e.New.Text)
	}
	return userdata.Replace(e.Old.Text, e.New.Text)
}

// VersionNote is the description of the launch template version that a UserData edit makes.
func (e Edit) VersionNote() string { return notePrefix(e.Base) + e.Field + " " + e.New.Text }

func notePrefix(base string) string { return "kubeseam: version " + base + " with " }

// IsVersionNote reports whether a description is that of a version which was made from base.
func IsVersionNote(description, base string) bool {
	return strings.HasPrefix(description, notePrefix(base))
}

// newVersionCommand passes the user data from one command to the next without showing it, since it holds secrets.
// A source version does not pass on the snapshots of its volumes, so those are given again.
func newVersionCommand(c snapshot.Cluster, e Edit) shell.Command {
	fetch := func(query, output string) shell.Command {
		return c.AWS("ec2", "describe-launch-template-versions", "--launch-template-id", e.Key(), "--versions", e.Base,
			"--query", "LaunchTemplateVersions[0].LaunchTemplateData."+query, "--output", output)
	}
	create := c.AWS("ec2", "create-launch-template-version", "--launch-template-id", e.Key(), "--source-version", e.Base,
		"--version-description", e.VersionNote(), "--query", "LaunchTemplateVersion.VersionNumber", "--output", "text")
	const layout = `data=$(%s | base64 -d | %s | base64 | tr -d '\n') && [ -n "$data" ] && disks=$(%s) && ` +
		`%s=$(%s --launch-template-data "{\"UserData\":\"$data\",\"BlockDeviceMappings\":$disks}")`
	substitute := shell.New("sed", "-E", e.Substitution().Script())
	return shell.Format(layout, fetch("UserData", "text"), substitute, fetch("BlockDeviceMappings || `[]`", "json"),
		versionVariable(e.Key()), create)
}

func editedUserData(data *machine.UserData, e Edit) *machine.UserData {
	edited := *data
	edited.Bootstraps = nil
	for _, old := range data.Bootstraps {
		b := *old
		b.Settings, b.KubeletConfig = replaced(b.Settings, e), replaced(b.KubeletConfig, e)
		b.KubeletFlags = replacedFlags(b.KubeletFlags, e)
		if !e.Old.IsSet && b.By == machine.BootstrapScript {
			b.Settings[machine.DNSAddress] = machine.Setting{Value: e.New.Text, From: trialOrigin}
		}
		edited.Bootstraps = append(edited.Bootstraps, &b)
	}
	return &edited
}

// replaced returns a copy in which each setting with the old value has the new one.
func replaced(settings machine.Settings, e Edit) machine.Settings {
	changed := machine.Settings{}
	for key, setting := range settings {
		if To(setting.Value) == e.Old {
			setting.Value = e.New.Text
		}
		changed[key] = setting
	}
	return changed
}

func replacedFlags(command machine.CommandLine, e Edit) machine.CommandLine {
	command.Flags = slices.Clone(command.Flags)
	for i, flag := range command.Flags {
		if To(flag.Value) == e.Old {
			command.Flags[i].Value = e.New.Text
		}
	}
	return command
}
