package fix

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/model/templates"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source/config"
)

var tried = fact.Origin{Source: "the fix", Planned: true}

// overlay returns the snapshot as it would be read right after the edits. Those whose targets it lacks change nothing.
func overlay(s *snapshot.Snapshot, edits []edit.Edit) *snapshot.Snapshot {
	t := s.Try()
	for _, e := range edits {
		switch e.Kind.Side() {
		case edit.InAWS:
			layInAWS(s, t, e)
		case edit.InKubernetes:
			layInKubernetes(s, t, e)
		case edit.OnThisMachine:
			layOnMachine(s, t, e)
		}
	}
	return t.Done()
}

func with[M ~map[K]string, K comparable](values M, key K, to edit.Value) M {
	changed := M{}
	maps.Copy(changed, values)
	if changed[key] = to.Text; !to.IsSet {
		delete(changed, key)
	}
	return changed
}

func layInAWS(s *snapshot.Snapshot, t *snapshot.Trial, e edit.Edit) {
	switch id := e.Key(); e.Kind {
	case edit.Tag:
		snapshot.Alter(t, snapshot.Subnets, id, func(r *snapshot.Subnet) { r.Tags = with(r.Tags, e.Field, e.New) })
		snapshot.Alter(t, snapshot.SecurityGroups, id, func(r *snapshot.SecurityGroup) { r.Tags = with(r.Tags, e.Field, e.New) })
	case edit.GroupTag:
		snapshot.Alter(t, snapshot.ScalingGroups, id, func(r *snapshot.ScalingGroup) { r.Tags = with(r.Tags, e.Field, e.New) })
	case edit.VPCAttribute:
		snapshot.Alter(t, snapshot.VPCAttributes, id+"/"+e.Field, func(a *snapshot.VPCAttribute) { a.On = e.New.Text == "true" })
	case edit.Rule:
		direction, rule, _ := e.Rule() // forbidden has parsed it
		snapshot.Alter(t, snapshot.SecurityGroups, id, func(g *snapshot.SecurityGroup) {
			rules := map[string]*[]snapshot.GroupRule{"ingress": &g.In, "egress": &g.Out}[direction]
			*rules = append(slices.Clip(*rules), rule)
		})
	case edit.AccessEntry:
		if id == s.Cluster.Name.Value() {
			principal := snapshot.Resource{ID: e.Field, From: tried}
			t.Put(snapshot.Principals, &snapshot.Principal{Resource: principal})
			t.Put(snapshot.AccessEntries, snapshot.NodeEntry(principal, id, e.New.Text))
			t.Put(snapshot.AccessPolicies, &snapshot.EntryPolicies{Resource: principal, Cluster: id})
		}
	case edit.UserData:
		if source, ok := snapshot.LaunchTemplatesOf(s).Find(id + ":" + e.Base); ok {
			version := *source
			version.Version, version.Default, version.UserData = source.Version+1, false, editedUserData(source.UserData, e)
			t.Put(snapshot.LaunchTemplates, &version)
		}
	case edit.DefaultVersion:
		for _, version := range templates.Versions(s, id) {
			if strconv.FormatInt(version.Version, 10) == e.Old.Text {
				snapshot.Alter(t, snapshot.LaunchTemplates, version.Key(), func(v *snapshot.LaunchTemplate) { v.Default = false })
				snapshot.Alter(t, snapshot.LaunchTemplates, id+":"+strconv.FormatInt(version.Version+1, 10), func(v *snapshot.LaunchTemplate) { v.Default = true })
			}
		}
	case edit.GroupVersion:
		old, _ := strconv.Atoi(e.Old.Text) // the check wrote it
		snapshot.Alter(t, snapshot.ScalingGroups, id, func(g *snapshot.ScalingGroup) {
			g.Templates = []snapshot.TemplateRef{{ID: e.Field, Version: strconv.Itoa(old + 1)}}
		})
	default:
	}
}

func editedUserData(data *snapshot.UserData, e edit.Edit) *snapshot.UserData {
	edited := *data
	edited.Bootstraps = nil
	for _, old := range data.Bootstraps {
		b := *old
		b.Settings, b.KubeletConfig, b.KubeletFlags = replaced(b.Settings, e), replaced(b.KubeletConfig, e), *replacedFlags(&b.KubeletFlags, e)
		if !e.Old.IsSet && b.By == snapshot.BootstrapScript {
			b.Settings[snapshot.DNSAddress] = snapshot.Setting{Value: e.New.Text, From: tried}
		}
		edited.Bootstraps = append(edited.Bootstraps, &b)
	}
	return &edited
}

// replaced returns a copy in which each setting with the old value has the new one.
func replaced(settings snapshot.Settings, e edit.Edit) snapshot.Settings {
	changed := snapshot.Settings{}
	for key, setting := range settings {
		if edit.To(setting.Value) == e.Old {
			setting.Value = e.New.Text
		}
		changed[key] = setting
	}
	return changed
}

func replacedFlags(command *snapshot.CommandLine, e edit.Edit) *snapshot.CommandLine {
	if command == nil {
		return nil
	}
	changed := *command
	changed.Flags = slices.Clone(command.Flags)
	for i, flag := range changed.Flags {
		if edit.To(flag.Value) == e.Old {
			changed.Flags[i].Value = e.New.Text
		}
	}
	return &changed
}

func layOnMachine(s *snapshot.Snapshot, t *snapshot.Trial, e edit.Edit) {
	for _, machine := range snapshot.MachinesOf(s).Seen() {
		if !machine.Local || e.Kind.IsNudge() {
			continue
		}
		snapshot.Alter(t, snapshot.Machines, machine.Key(), func(m *snapshot.Machine) {
			m.Kubelet.Command, m.Kubelet.Configs = replacedFlags(m.Kubelet.Command, e), slices.Clone(m.Kubelet.Configs)
			for i, file := range m.Kubelet.Configs {
				if file.From.Source == e.Key() {
					m.Kubelet.Configs[i] = &snapshot.ConfigFile{Path: file.Path, Settings: replaced(file.Settings, e), From: file.From}
				}
			}
		})
	}
}

func layInKubernetes(s *snapshot.Snapshot, t *snapshot.Trial, e edit.Edit) {
	namespace, name := e.Object()
	switch table, key := edit.Tables[e.Type()], e.Key(); e.Kind {
	case edit.Annotation:
		layAnnotation(t, e)
	case edit.AuthLine:
		if e.Base == edit.NoMap {
			t.Put(table, &snapshot.ConfigMap{Meta: snapshot.Meta{Namespace: namespace, Name: name, From: tried}, Auth: &snapshot.AWSAuth{}})
		}
		snapshot.Alter(t, table, key, func(m *snapshot.ConfigMap) {
			m.Auth = new(*m.Auth)
			m.Auth.Roles = slices.Concat(config.AWSAuth(map[string]string{"mapRoles": e.New.Text}).Roles, m.Auth.Roles)
		})
	case edit.Server:
		snapshot.Alter(t, table, key, func(m *snapshot.ConfigMap) {
			m.Kubeconfig = new(*m.Kubeconfig)
			m.Kubeconfig.Server = snapshot.ParseAddress(e.New.Text, "")
		})
	case edit.ProxyName:
		snapshot.Alter(t, table, key, func(w *snapshot.Workload) { w.Containers = withOwnName(w.Containers, e.Field) })
	case edit.SolverClass:
		snapshot.Alter(t, table, key, func(issuer *snapshot.Issuer) {
			issuer.Solvers = slices.Clone(issuer.Solvers)
			if solver := &issuer.Solvers[solverIndex(e)]; strings.HasSuffix(e.Field, "/class") {
				solver.Class = e.New.Text
			} else {
				solver.ClassName = e.New.Text
			}
		})
	case edit.ClassCopy:
		if model, ok := snapshot.StorageClassesOf(s).Find(e.Base); ok {
			class := *model
			class.Meta, class.Default, class.WaitsForPod = snapshot.Meta{Name: name, From: tried}, false, true
			t.Put(table, &class)
		}
	default:
	}
}

// solverIndex takes it from a pointer such as /spec/acme/solvers/0/http01/ingress/class.
func solverIndex(e edit.Edit) int {
	index, _ := strconv.Atoi(strings.Split(e.Field, "/")[4]) // the check wrote it
	return index
}

// The models predict what a controller makes of an object only if that is marked as proposed.
func layAnnotation(t *snapshot.Trial, e edit.Edit) {
	annotate := func(m *snapshot.Meta) { m.Annotations, m.Proposed = with(m.Annotations, e.Field, e.New), true }
	switch table := edit.Tables[e.Type()]; table {
	case snapshot.Services:
		snapshot.Alter(t, table, e.Key(), func(service *snapshot.Service) { annotate(&service.Meta) })
	case snapshot.Ingresses:
		snapshot.Alter(t, table, e.Key(), func(in *snapshot.Ingress) { annotate(&in.Meta) })
	default:
		snapshot.Alter(t, table, e.Key(), func(class *snapshot.StorageClass) {
			annotate(&class.Meta)
			class.Default = e.New.Text == "true"
		})
	}
}

func withOwnName(containers []snapshot.Container, name string) []snapshot.Container {
	containers = slices.Clone(containers)
	for i, c := range containers {
		if c.Name == name && c.Proxy != nil {
			proxy := *c.Proxy
			proxy.Command.Flags = append(slices.Clip(proxy.Command.Flags), snapshot.Flag{Name: "hostname-override", Setting: snapshot.Setting{Value: snapshot.OwnNodeName, From: tried}})
			containers[i].Proxy = &proxy
		}
	}
	return containers
}
