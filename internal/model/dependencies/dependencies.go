// Package dependencies tells which hosts a pod's settings name.
//
// It gives each container its variables as the kubelet's makeEnvironmentVariables does: those of envFrom in their order, and
// then those of env. It reads no Secret and no file.
package dependencies

import (
	"cmp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/parse/setting"
	"github.com/kubeseam/kubeseam/internal/placeholder"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// Needs is what the package reads.
var Needs = snapshot.Inputs{
	kube.Pods, kube.Deployments, kube.DaemonSets, kube.StatefulSets, kube.Rollouts,
	kube.Services, kube.ConfigMaps, kube.SettingMaps,
}

// A Dependency is a host of AWS, or a Service that exists.
type Dependency struct {
	// Host is NAME.NS.svc where the setting has a short name.
	Host string
	// Port is 0 if none is given.
	Port   int32
	Scheme string
	// Service is nil for a host of AWS.
	Service *kube.Service
	// Setting says which variable, argument or key of a ConfigMap names it.
	Setting fact.Evidence
}

// ServicePort returns the port that is called on the Service: the given one, the scheme's, or its only one. Otherwise it is 0.
func (d Dependency) ServicePort() int32 {
	port := cmp.Or(d.Port, setting.UsualPort(d.Scheme))
	if port == 0 && d.Service != nil && len(d.Service.Ports) == 1 {
		return d.Service.Ports[0].Port
	}
	return port
}

// mostAliases ends a circle of ExternalName Services.
const mostAliases = 5

// FarEnd returns the host itself if it is of AWS, or that at which ExternalName Services end. For other Services it is absent.
func (d Dependency) FarEnd(s *snapshot.Snapshot) fact.Fact[string] {
	host, _ := d.follow(s)
	return host
}

// Called returns the dependency with the Service at which its ExternalName Services end, which is nil if they end at a host.
func (d Dependency) Called(s *snapshot.Snapshot) Dependency {
	_, d.Service = d.follow(s)
	return d
}

func (d Dependency) follow(s *snapshot.Snapshot) (fact.Fact[string], *kube.Service) {
	host, service := fact.Known(d.Host, d.Setting.From), d.Service
	if service == nil {
		return host, nil
	}
	for range mostAliases {
		if service == nil || service.Type != "ExternalName" {
			return fact.Absent[string](d.Setting.From), service
		}
		host = service.ExternalName.Fact(service.From)
		next := setting.Host{Name: host.Or("")}
		if !next.IsService() {
			return host, nil
		}
		var gap *fact.Gap
		if service, gap = kube.Services.Get(s, next.Service("")).Unpack(); gap != nil {
			return fact.Unknown[string](gap), nil
		}
	}
	return fact.Absent[string](d.Setting.From), nil
}

// A List is what a pod names, each host and port once.
type List struct {
	All []Dependency
	// Gap is set if it may name more.
	Gap *fact.Gap
	// Domains are the hosts that an object of the cluster publishes, such as an Ingress. DomainGap is set if they were not kept.
	Domains   []Dependency
	DomainGap *fact.Gap
}

// Of returns what a pod names.
func Of(s *snapshot.Snapshot, pod *kube.Pod) List {
	settings, gap := pod.Settings.Fact(pod.From).Unpack()
	list := List{Gap: gap}
	if len(pod.Containers) > 0 { // snapshots gained both at once
		list.DomainGap = pod.Containers[0].Listening.Fact(pod.From).Gap()
	}
	if settings == nil {
		return list
	}
	r := reader{s: s, pod: pod, isListed: map[setting.Host]bool{}, List: list}
	for i := range settings.Containers {
		r.readContainer(&settings.Containers[i])
	}
	return r.List
}

type reader struct {
	s        *snapshot.Snapshot
	pod      *kube.Pod
	isListed map[setting.Host]bool
	List
}

// A source is a value with where it stands. configMap is "" for one in the pod itself.
type source struct {
	kube.SettingValue
	configMap, key string
	from           fact.Origin
}

func (r *reader) lacks(gap *fact.Gap) { r.Gap = cmp.Or(r.Gap, gap) }

func (r *reader) readContainer(c *kube.ContainerSettings) {
	variables := r.variablesOf(c)
	ports := map[string]int32{}
	for name, v := range xslices.InKeyOrder(variables) {
		if v.Port != 0 && !strings.EqualFold(name, "PORT") { // that is the one on which the program itself listens
			ports[strings.ToUpper(name)] = v.Port
		}
	}
	for name, v := range xslices.InKeyOrder(variables) {
		if len(v.Hosts)+len(v.Domains) == 0 {
			r.noteDoubts(v)
		} else {
			r.add(v, name, ports[setting.PortBeside(name)])
		}
	}
	r.add(source{SettingValue: c.Arguments, from: r.pod.From}, "an argument of container "+c.Name, 0)
}

func (r *reader) variablesOf(c *kube.ContainerSettings) map[string]source {
	variables := map[string]source{}
	for _, m := range c.Maps {
		all, from, isKnown := r.configMap(m.ConfigMap, "", m.IsOptional)
		if !isKnown {
			clear(variables) // it may hide any of them
		}
		for key, value := range all.Values {
			variables[m.Prefix+key] = source{value.In(m.Prefix + key), m.ConfigMap, key, from}
		}
	}
	for _, v := range c.Variables {
		if v.ConfigMap == "" {
			variables[v.Name] = source{SettingValue: v.Value, from: r.pod.From}
			continue
		}
		all, from, isKnown := r.configMap(v.ConfigMap, v.Key, v.IsOptional)
		if value, has := all.Values[v.Key]; has || !isKnown {
			variables[v.Name] = source{value.In(v.Name), v.ConfigMap, v.Key, from}
		}
	}
	return variables
}

// configMap takes the key that is wanted, or "" for all.
func (r *reader) configMap(name, key string, isOptional bool) (all kube.MapSettings, from fact.Origin, isKnown bool) {
	found := kube.SettingsIn(r.s, r.pod.Namespace+"/"+name)
	all, gap := found.Unpack()
	switch _, has := all.Values[key]; {
	case !all.Tells(key):
		all, gap = kube.MapSettings{}, kube.SettingMaps.Gap()
	case gap == nil && !isOptional && (found.IsAbsent() || (key != "" && !has)):
		// No pod starts without it, so the pods have had one that is gone, or will get one that was not given.
		gap = fact.Need("ConfigMaps or keys that workloads require, and that were not found", "add their manifests")
	}
	r.lacks(gap)
	return all, found.From(), gap == nil
}

var unclear = fact.Need("the host in a setting where it cannot be told from a password",
	"write each @ of that URL's password and parameters as %40")

func (r *reader) noteDoubts(v source) {
	switch {
	case v.IsUnfilled:
		r.lacks(placeholder.Gap)
	case v.IsUnclear:
		r.lacks(unclear)
	case v.LostNames:
		r.lacks(cmp.Or(
			kube.Services.Incomplete(r.s),
			fact.Need(
				"the short host names that a snapshot without Services did not keep",
				"kubeseam collect, with the Services",
			),
		))
	}
}

// add takes the port that stands beside the setting, or 0.
func (r *reader) add(v source, name string, port int32) {
	r.noteDoubts(v)
	for _, host := range v.Domains {
		d := Dependency{Host: host.Name, Port: cmp.Or(host.Port, port), Scheme: host.Scheme}
		d.Setting = r.evidence(v, name, d)
		r.Domains = append(r.Domains, d)
	}
	for _, host := range v.Hosts {
		d := Dependency{Host: host.Name, Port: cmp.Or(host.Port, port), Scheme: host.Scheme}
		if !host.IsOfAWS() {
			service, gap := kube.Services.Get(r.s, host.Service(r.pod.Namespace)).Unpack()
			if r.lacks(gap); service == nil {
				continue
			}
			if d.Service = service; host.IsShort() {
				d.Host = service.Name + "." + service.Namespace + ".svc"
			}
		}
		if id := (setting.Host{Name: d.Host, Port: d.ServicePort()}); !r.isListed[id] {
			r.isListed[id] = true
			d.Setting = r.evidence(v, name, d)
			r.All = append(r.All, d)
		}
	}
}
