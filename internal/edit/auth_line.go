package edit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/shell"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// NoMap is the Base of a line for an aws-auth that does not exist.
const NoMap = "no ConfigMap"

// AuthLine adds a line to aws-auth, for the role in its Field.
var AuthLine = define(spec{
	ID: "aws-auth-line", Noun: "line for", Targets: targets{kube.ConfigMaps}, Creates: true,
	Rights: []string{"get", "update", "create", "delete"}, OnlyNames: []string{"aws-auth"},
	Command: func(c snapshot.Cluster, e Edit) shell.Command {
		if e.Base == NoMap {
			return c.Kubectl(e.Target.Namespace, "create", "configmap", e.Target.Name, "--from-literal", "mapRoles="+e.New.Text)
		}
		return throughFilter(c, e, e.Target.Name, "json", "replace", "jq", "--arg", "line", e.New.Text, addAuthLine)
	},
	Apply: func(d *snapshot.Draft, e Edit) {
		if e.Base == NoMap {
			d.Put(kube.ConfigMaps, &kube.ConfigMap{
				Meta: kube.Meta{Namespace: e.Target.Namespace, Name: e.Target.Name, From: trialOrigin}, Auth: &kube.AWSAuth{},
			})
		}
		if m, ok := kube.ConfigMaps.Edit(d, e.Key()); ok {
			m.Auth = new(*m.Auth)
			m.Auth.Roles = slices.Concat(rolesIn(e.New.Text).Roles, m.Auth.Roles)
		}
	},
	Risk: always("it lets the role sign in as a node"),
	Made: func(e Edit) string {
		if e.Base == NoMap {
			return "the " + e.String() + ", with the ConfigMap if it holds nothing else"
		}
		return "the " + e.String()
	},
	Get: getAuthLine,
	Set: setAuthLine,
	Create: func(e Edit, _ func(string) (*Object, error)) (*Object, error) {
		return &Object{Object: fields{"apiVersion": "v1", "kind": "ConfigMap", "data": fields{"mapRoles": e.New.Text}}}, nil
	},
})

// The line goes ahead of the first, and is indented like it.
const addAuthLine = `.data.mapRoles |= (. // "" | if test("(?m)^ *- ") ` +
	`then sub("(?m)^(?<i> *)- "; "\(.i)\($line)\n\(.i)- ") else $line + "\n" + . end)`

var (
	mapRoles  = textPath{"data", "mapRoles"}
	firstItem = regexp.MustCompile(`(?m)^( *)- `)
)

func ownLine(e Edit) *regexp.Regexp {
	return regexp.MustCompile(`(?m)^ *` + regexp.QuoteMeta(e.New.Text) + `(?:\n|\z)`)
}

func rolesIn(text string) *kube.AWSAuth {
	return kube.ParseAWSAuth(map[string]string{"mapRoles": text})
}

func getAuthLine(o *Object, e Edit) Value {
	roles := mapRoles.get(o).Text
	switch {
	case ownLine(e).MatchString(roles):
		return e.New
	case slices.ContainsFunc(rolesIn(roles).Roles, func(m kube.Mapping) bool { return strings.EqualFold(m.ARN, e.Field) }):
		return To("a line that kubeseam did not write")
	}
	return None
}

// setAuthLine reads the result back, since a mapRoles that does not parse locks every node out.
func setAuthLine(o *Object, e Edit, to Value) error {
	before := mapRoles.get(o).Text
	after, more := ownLine(e).ReplaceAllLiteralString(before, ""), -1
	if at := firstItem.FindStringSubmatchIndex(before); to.IsSet && at != nil {
		after, more = before[:at[3]]+to.Text+"\n"+before[at[0]:], 1
	} else if to.IsSet {
		after, more = to.Text+"\n"+before, 1
	}
	if parsed := rolesIn(after); parsed.RolesFault != "" || len(parsed.Roles) != len(rolesIn(before).Roles)+more {
		return Refusal("mapRoles is not a list with one dash for each role; edit it by hand")
	}
	return mapRoles.set(o, Value{after, after != ""})
}
