package kube

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// PodAccess is what decides how a pod signs in to AWS and to its registries, besides its containers' images and variables.
// It is nil for a pod that has none of it.
type PodAccess struct {
	InitImages    []string `json:"InitImages"`
	HasPullSecret bool     `json:"HasPullSecret"`
	// WithSecret names the containers that take all the variables of a Secret, and WithFolder those that mount a .aws folder.
	WithSecret []string `json:"WithSecret"`
	WithFolder []string `json:"WithFolder"`
}

func accessOf(spec *corev1.PodSpec) *PodAccess {
	access := PodAccess{HasPullSecret: len(spec.ImagePullSecrets) > 0}
	for i := range spec.InitContainers {
		access.InitImages = append(access.InitImages, spec.InitContainers[i].Image)
	}
	for i := range spec.Containers {
		c := &spec.Containers[i]
		if slices.ContainsFunc(c.EnvFrom, func(source corev1.EnvFromSource) bool { return source.SecretRef != nil }) {
			access.WithSecret = append(access.WithSecret, c.Name)
		}
		if slices.ContainsFunc(
			c.VolumeMounts,
			func(m corev1.VolumeMount) bool { return strings.Contains(m.MountPath+"/", "/.aws/") },
		) {
			access.WithFolder = append(access.WithFolder, c.Name)
		}
	}
	if !access.HasPullSecret && len(access.InitImages)+len(access.WithSecret)+len(access.WithFolder) == 0 {
		return nil
	}
	return new(access)
}
