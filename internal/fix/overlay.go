package fix

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/templates"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

var tried = fact.Origin{Source: "the fix", Planned: true}

// overlay returns the snapshot as it would be read right after the edits. Those whose targets it lacks change nothing.
func overlay(s *snapshot.Snapshot, edits []edit.Edit) *snapshot.Snapshot {
	t := s.Draft()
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

func layInAWS(s *snapshot.Snapshot, t *snapshot.Draft, e edit.Edit) {
	switch id := e.Key(); e.Kind {
	case edit.Tag:
		alter(t, aws.Subnets, id, func(r *aws.Subnet) { r.Tags = with(r.Tags, e.Field, e.New) })
		alter(t, aws.SecurityGroups, id, func(r *aws.SecurityGroup) { r.Tags = with(r.Tags, e.Field, e.New) })
	case edit.GroupTag:
		alter(t, aws.ScalingGroups, id, func(r *aws.ScalingGroup) { r.Tags = with(r.Tags, e.Field, e.New) })
	case edit.VPCAttribute:
		alter(t, aws.VPCAttributes, id+"/"+e.Field, func(a *aws.VPCAttribute) { a.On = e.New.Text == "true" })
	case edit.Rule:
		direction, rule, _ := e.Rule() // forbidden has parsed it
		alter(t, aws.SecurityGroups, id, func(g *aws.SecurityGroup) {
			rules := map[string]*[]aws.GroupRule{"ingress": &g.In, "egress": &g.Out}[direction]
			*rules = append(slices.Clip(*rules), rule)
		})
	case edit.AccessEntry:
		if id == s.Cluster.Name.Or("") {
			principal := aws.Resource{ID: e.Field, From: tried}
			t.Put(aws.Principals, &aws.Principal{Resource: principal})
			t.Put(aws.AccessEntries, aws.NodeEntry(principal, id, e.New.Text))
			t.Put(aws.AccessPolicies, &aws.EntryPolicies{Resource: principal, Cluster: id})
		}
	case edit.UserData:
		if source, ok := aws.LaunchTemplates.Of(s).Find(id + ":" + e.Base); ok {
			version := *source
			version.Version, version.Default, version.UserData = source.Version+1, false, editedUserData(source.UserData, e)
			t.Put(aws.LaunchTemplates, &version)
		}
	case edit.DefaultVersion:
		for _, version := range templates.Versions(s, id) {
			if strconv.FormatInt(version.Version, 10) == e.Old.Text {
				alter(t, aws.LaunchTemplates, version.Key(), func(v *aws.LaunchTemplate) { v.Default = false })
				alter(t, aws.LaunchTemplates, id+":"+strconv.FormatInt(version.Version+1, 10), func(v *aws.LaunchTemplate) { v.Default = true })
			}
		}
	case edit.GroupVersion:
		old, _ := strconv.Atoi(e.Old.Text) // the check wrote it
		alter(t, aws.ScalingGroups, id, func(g *aws.ScalingGroup) {
			g.Templates = []aws.TemplateRef{{ID: e.Field, Version: strconv.Itoa(old + 1)}}
		})
	default:
	}
}

func editedUserData(data *machine.UserData, e edit.Edit) *machine.UserData {
	edited := *data
	edited.Bootstraps = nil
	for _, old := range data.Bootstraps {
		b := *old
		b.Settings, b.KubeletConfig, b.KubeletFlags = replaced(b.Settings, e), replaced(b.KubeletConfig, e), *replacedFlags(&b.KubeletFlags, e)
		if !e.Old.IsSet && b.By == machine.BootstrapScript {
			b.Settings[machine.DNSAddress] = machine.Setting{Value: e.New.Text, From: tried}
		}
		edited.Bootstraps = append(edited.Bootstraps, &b)
	}
	return &edited
}

// replaced returns a copy in which each setting with the old value has the new one.
func replaced(settings machine.Settings, e edit.Edit) machine.Settings {
	changed := machine.Settings{}
	for key, setting := range settings {
		if edit.To(setting.Value) == e.Old {
			setting.Value = e.New.Text
		}
		changed[key] = setting
	}
	return changed
}

func replacedFlags(command *machine.CommandLine, e edit.Edit) *machine.CommandLine {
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

func layOnMachine(s *snapshot.Snapshot, t *snapshot.Draft, e edit.Edit) {
	for _, files := range machine.Machines.Of(s).Seen() {
		if !files.Local || e.Kind.IsNudge() {
			continue
		}
		alter(t, machine.Machines, files.Key(), func(m *machine.Machine) {
			m.Kubelet.Command, m.Kubelet.Configs = replacedFlags(m.Kubelet.Command, e), slices.Clone(m.Kubelet.Configs)
			for i, file := range m.Kubelet.Configs {
				if file.From.Source == e.Key() {
					m.Kubelet.Configs[i] = &machine.ConfigFile{Path: file.Path, Settings: replaced(file.Settings, e), From: file.From}
				}
			}
		})
	}
}

func layInKubernetes(s *snapshot.Snapshot, t *snapshot.Draft, e edit.Edit) {
	namespace, name := e.Object()
	switch table, key := edit.Tables[e.Type()], e.Key(); e.Kind {
	case edit.Annotation:
		layAnnotation(t, e)
	case edit.AuthLine:
		if e.Base == edit.NoMap {
			t.Put(table, &kube.ConfigMap{Meta: kube.Meta{Namespace: namespace, Name: name, From: tried}, Auth: &kube.AWSAuth{}})
		}
		alter(t, table, key, func(m *kube.ConfigMap) {
			m.Auth = new(*m.Auth)
			m.Auth.Roles = slices.Concat(kube.ParseAWSAuth(map[string]string{"mapRoles": e.New.Text}).Roles, m.Auth.Roles)
		})
	case edit.Server:
		alter(t, table, key, func(m *kube.ConfigMap) {
			m.Kubeconfig = new(*m.Kubeconfig)
			m.Kubeconfig.Server = inet.ParseAddress(e.New.Text, "")
		})
	case edit.ProxyName:
		alter(t, table, key, func(w *kube.Workload) { w.Containers = withOwnName(w.Containers, e.Field) })
	case edit.SolverClass:
		alter(t, table, key, func(issuer *kube.Issuer) {
			issuer.Solvers = slices.Clone(issuer.Solvers)
			if solver := &issuer.Solvers[solverIndex(e)]; strings.HasSuffix(e.Field, "/class") {
				solver.Class = e.New.Text
			} else {
				solver.ClassName = e.New.Text
			}
		})
	case edit.ClassCopy:
		if model, ok := kube.StorageClasses.Of(s).Find(e.Base); ok {
			class := *model
			class.Meta, class.Default, class.WaitsForPod = kube.Meta{Name: name, From: tried}, false, true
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
func layAnnotation(t *snapshot.Draft, e edit.Edit) {
	annotate := func(m *kube.Meta) { m.Annotations, m.Proposed = with(m.Annotations, e.Field, e.New), true }
	switch table := edit.Tables[e.Type()]; table {
	case kube.Services:
		alter(t, table, e.Key(), func(service *kube.Service) { annotate(&service.Meta) })
	case kube.Ingresses:
		alter(t, table, e.Key(), func(in *kube.Ingress) { annotate(&in.Meta) })
	default:
		alter(t, table, e.Key(), func(class *kube.StorageClass) {
			annotate(&class.Meta)
			class.Default = e.New.Text == "true"
		})
	}
}

func withOwnName(containers []kube.Container, name string) []kube.Container {
	containers = slices.Clone(containers)
	for i, c := range containers {
		if c.Name == name && c.Proxy != nil {
			proxy := *c.Proxy
			proxy.Command.Flags = append(slices.Clip(proxy.Command.Flags), machine.Flag{Name: "hostname-override", Setting: machine.Setting{Value: kube.OwnNodeName, From: tried}})
			containers[i].Proxy = &proxy
		}
	}
	return containers
}

func alter[T snapshot.Record](d *snapshot.Draft, kind snapshot.Kind, key string, change func(T)) {
	if record, ok := d.Edit(kind, key).(T); ok {
		change(record)
	}
}
