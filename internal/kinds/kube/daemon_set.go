package kube

import (
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

// DaemonSets is the kind of DaemonSet objects.
var DaemonSets = define(Type{
	ID:         "daemon-sets",
	Object:     "DaemonSet",
	Namespaced: true,
	Terraform:  "daemon_set",
	Pieces: snapshot.PieceNames{
		"plugin-settings": PluginSettings{},
		"policy-switch":   PolicySwitch{},
		"set-leaves":      DaemonSetDeletion(""),
		"image-tag":       ImageTag{},
	},
}, version(convertDaemonSet, "apps/v1", "apps/v1beta2", "extensions/v1beta1"))

func convertDaemonSet(in *appsv1.DaemonSet, meta Meta) *Workload {
	hasStatus := in.Status.ObservedGeneration > 0 || in.Status.DesiredNumberScheduled > 0
	count := PodCount{Desired: in.Status.DesiredNumberScheduled, Ready: in.Status.NumberReady}
	return convertWorkload(&in.Spec.Template, meta, hasStatus && in.Status.NumberReady == 0, count)
}

// VPCCNISet is the key of the DaemonSet that EKS installs.
const VPCCNISet = "kube-system/aws-node"

// PluginSettings are the variables that the add-on vpc-cni lays over those of DaemonSet aws-node.
type PluginSettings struct {
	snapshot.Part
	Env map[string]string `json:"Env"`
}

func (p PluginSettings) change(d *snapshot.Draft, change func(env map[string]string)) {
	set, ok := DaemonSets.Edit(d, VPCCNISet)
	for i := 0; ok && i < len(set.Containers); i++ {
		if c := &set.Containers[i]; c.Software() == VPCCNI {
			c.Env = maps.Collect(maps.All(c.Env))
			change(c.Env)
		}
	}
}

// Put implements snapshot.Piece.
func (p PluginSettings) Put(d *snapshot.Draft) {
	p.change(d, func(env map[string]string) { maps.Copy(env, p.Env) })
}

// Take implements snapshot.Piece.
func (p PluginSettings) Take(d *snapshot.Draft) {
	p.change(d, func(env map[string]string) {
		maps.DeleteFunc(env, func(name, _ string) bool { _, was := p.Env[name]; return was })
	})
}

// An ImageTag is the version that an add-on gives the program in its DaemonSet. Tag is "" if it is not known yet.
type ImageTag struct {
	snapshot.Part
	Set  string      `json:"Set"`
	Tag  string      `json:"Tag"`
	From fact.Origin `json:"From"`
}

// Put implements snapshot.Piece.
func (p ImageTag) Put(d *snapshot.Draft) {
	set, ok := DaemonSets.Edit(d, p.Set)
	for i := 0; ok && i < len(set.Containers); i++ {
		if c := &set.Containers[i]; c.Software() == VPCCNI || c.Proxy != nil {
			c.Image, set.From = strings.TrimSuffix(c.Program()+":"+p.Tag, ":"), p.From
		}
	}
}

// DaemonSetDeletion is a DaemonSet that goes away, with its pods.
type DaemonSetDeletion string

// Stage implements snapshot.Piece.
func (DaemonSetDeletion) Stage() snapshot.Stage { return snapshot.PutRecords }

// Target returns the id of the resource that it changes.
func (p DaemonSetDeletion) Target() string { return string(p) }

// Put implements snapshot.Piece.
func (DaemonSetDeletion) Put(*snapshot.Draft) {}

// Take implements snapshot.Piece.
func (p DaemonSetDeletion) Take(d *snapshot.Draft) { d.Delete(DaemonSets, string(p)) }
