package edit

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// A Shell writes commands that reach one cluster.
type Shell struct{ snapshot.Cluster }

// Commands returns what makes the edits by hand. Neighbours that set one tag alike share a command.
func (sh Shell) Commands(edits []Edit) (commands []string) {
	for len(edits) > 0 {
		e, count := edits[0], 1
		switch e.Kind.Side() {
		case InKubernetes:
			commands = append(commands, sh.inKubernetes(e)...)
		case OnThisMachine:
			commands = append(commands, onThisMachine(e))
		default:
			ids := []string{e.Key()}
			for ; e.Kind == Tag && count < len(edits) && edits[count].Kind == Tag && edits[count].Field == e.Field && edits[count].New == e.New; count++ {
				ids = append(ids, edits[count].Key())
			}
			commands = append(commands, sh.inAWS(e, ids))
		}
		edits = edits[count:]
	}
	return commands
}

type object = map[string]any

func asJSON(value any) string {
	text, _ := json.Marshal(value) // plain data, which cannot fail
	return string(text)
}

// tagArgument returns a tag as the AWS CLI takes it. Its shorthand gives commas and brackets a meaning.
func tagArgument(key string, value Value) string {
	text := key + value.Text
	switch isPlain := shell.Quote(text) == text && !strings.ContainsAny(text, ",=@"); {
	case isPlain && !value.IsSet:
		return "Key=" + key
	case isPlain && value.Text != "":
		return "Key=" + key + ",Value=" + value.Text
	case !value.IsSet:
		return asJSON([]object{{"Key": key}})
	}
	return asJSON([]object{{"Key": key, "Value": value.Text}})
}

var attributeFlags = map[string]string{aws.DNSSupport: "--enable-dns-support", aws.DNSHostnames: "--enable-dns-hostnames"}

func (sh Shell) inAWS(e Edit, ids []string) string {
	switch id := e.Key(); e.Kind {
	case Tag:
		verb := map[bool]string{true: "create-tags", false: "delete-tags"}[e.New.IsSet]
		return sh.AWS(slices.Concat([]string{"ec2", verb, "--resources"}, ids, []string{"--tags", tagArgument(e.Field, e.New)})...)
	case GroupTag:
		tag := object{"ResourceId": id, "ResourceType": "auto-scaling-group", "Key": e.Field, "Value": e.New.Text, "PropagateAtLaunch": false}
		return sh.AWS("autoscaling", "create-or-update-tags", "--tags", asJSON([]object{tag}))
	case VPCAttribute:
		return sh.AWS("ec2", "modify-vpc-attribute", "--vpc-id", id, attributeFlags[e.Field])
	case Rule:
		direction, rule, _ := e.Rule() // Allow wrote it
		return sh.AWS("ec2", "authorize-security-group-"+direction, "--group-id", id, "--ip-permissions", permissionArgument(rule))
	case AccessEntry:
		return sh.AWS("eks", "create-access-entry", "--cluster-name", id, "--principal-arn", e.Field, "--type", e.New.Text)
	case DefaultVersion:
		return sh.AWS("ec2", "modify-launch-template", "--launch-template-id", id) + ` --default-version "` + sh.NewestVersion(id) + `"`
	case GroupVersion:
		return sh.AWS("autoscaling", "update-auto-scaling-group", "--auto-scaling-group-name", id) +
			" --launch-template " + shell.Quote("LaunchTemplateId="+e.Field+",Version=") + `"` + sh.NewestVersion(e.Field) + `"`
	default:
		return sh.newVersion(e)
	}
}

// newVersion passes the user data from one command to the next without showing it, since it holds secrets.
// A source version does not pass on the snapshots of its volumes, so those are given again.
func (sh Shell) newVersion(e Edit) string {
	fetch := func(query, output string) string {
		return sh.AWS("ec2", "describe-launch-template-versions", "--launch-template-id", e.Key(), "--versions", e.Base,
			"--query", "LaunchTemplateVersions[0].LaunchTemplateData."+query, "--output", output)
	}
	create := sh.AWS("ec2", "create-launch-template-version", "--launch-template-id", e.Key(), "--source-version", e.Base,
		"--version-description", e.VersionNote(), "--query", "LaunchTemplateVersion.VersionNumber", "--output", "text")
	return strings.Join([]string{
		fmt.Sprintf(`data=$(%s | base64 -d | %s | base64 | tr -d '\n')`, fetch("UserData", "text"), shell.Join("sed", "-E", e.Substitution().Script())),
		`[ -n "$data" ]`,
		"disks=$(" + fetch("BlockDeviceMappings || `[]`", "json") + ")",
		versionVariable(e.Key()) + "=$(" + create + ` --launch-template-data "{\"UserData\":\"$data\",\"BlockDeviceMappings\":$disks}")`,
	}, " && ")
}

var notInVariable = regexp.MustCompile(`[^A-Za-z0-9]`)

func versionVariable(template string) string {
	return "version_" + notInVariable.ReplaceAllString(template, "_")
}

// NewestVersion returns shell text that gives the number of the launch template version which an earlier command
// has made. In another shell it asks EC2, whose answer can lag.
func (sh Shell) NewestVersion(template string) string {
	ask := sh.AWS("ec2", "describe-launch-template-versions", "--launch-template-id", template, "--versions", Latest,
		"--query", "LaunchTemplateVersions[0].VersionNumber", "--output", "text")
	return "${" + versionVariable(template) + ":-$(" + ask + ")}"
}

func permissionArgument(rule aws.GroupRule) string {
	from, to := PortRange(rule.Ports)
	permission := fmt.Sprintf("IpProtocol=%s,FromPort=%d,ToPort=%d", ProtocolName(rule.Protocol), from, to)
	switch {
	case rule.Group != "":
		return permission + ",UserIdGroupPairs=[{GroupId=" + rule.Group + "}]"
	case rule.Range.Addr().Is6():
		return permission + ",Ipv6Ranges=[{CidrIpv6=" + rule.Range.String() + "}]"
	}
	return permission + ",IpRanges=[{CidrIp=" + rule.Range.String() + "}]"
}

// The line goes ahead of the first, and is indented like it.
const addAuthLine = `.data.mapRoles |= (. // "" | if test("(?m)^ *- ") then sub("(?m)^(?<i> *)- "; "\(.i)\($line)\n\(.i)- ") else $line + "\n" + . end)`

func (sh Shell) inKubernetes(e Edit) []string {
	namespace, name := e.Object()
	kubectl := func(words ...string) string { return sh.Kubectl(namespace, words...) }
	through := func(name, format, verb string, filter ...string) []string {
		return []string{kubectl("get", e.Type(), name, "-o", format) + " | " + shell.Join(filter...) + " | " + kubectl(verb, "-f", "-")}
	}
	switch e.Kind {
	case AuthLine:
		if e.Base == NoMap {
			return []string{kubectl("create", "configmap", name, "--from-literal", "mapRoles="+e.New.Text)}
		}
		return through(name, "json", "replace", "jq", "--arg", "line", e.New.Text, addAuthLine)
	case Server:
		return through(name, "yaml", "replace", "sed", "s|server: https://[][A-Za-z0-9_.:/-]*|server: "+e.New.Text+"|")
	case ClassCopy:
		return through(e.Base, "json", "create", "jq", "--arg", "name", name,
			`.metadata = {name: $name, annotations: {"`+CopyKey+`": .metadata.name}} | .volumeBindingMode = "WaitForFirstConsumer"`)
	case ProxyName:
		pod := object{"spec": object{"containers": []object{{"name": e.Field, "env": []object{NameSource()}}}}}
		return []string{
			kubectl("patch", "daemonset", name, "-p", asJSON(object{"spec": object{"template": pod}})),
			kubectl("patch", "daemonset", name, "--type=json", "-p", asJSON([]object{{"op": "add", "path": "/spec/template/spec/containers/" + e.Base + "/-", "value": NameFlag}})),
		}
	case SolverClass:
		operation := object{"op": "remove", "path": e.Field}
		if e.New.IsSet {
			operation["op"], operation["value"] = "add", e.New.Text
		}
		return []string{kubectl("patch", e.Type()+"s.cert-manager.io", name, "--type", "json", "-p", asJSON([]object{operation}))}
	case Restart:
		return []string{kubectl("rollout", "restart", "daemonset", name)}
	default:
		return []string{kubectl("annotate", "--overwrite", e.Type(), name, e.Field+"="+e.New.Text)}
	}
}

func onThisMachine(e Edit) string {
	switch e.Kind {
	case FileDNS:
		return shell.Join("sudo", "sed", "-E", "-i", "--follow-symlinks", e.Substitution().Script(), e.Key())
	case SnapDNS:
		return shell.Join("sudo", "snap", "set", e.Key(), "cluster-dns="+e.New.Text)
	default:
		return shell.Join("sudo", "systemctl", "restart", e.Key())
	}
}
