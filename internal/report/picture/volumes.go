package picture

import (
	"cmp"
	"strings"

	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/volumes"
)

// volumes returns those that are tied to a zone, by that zone. They go by their claims' names, as they do in findings.
func (d *drawing) volumes() map[string][]Part {
	byZone := map[string][]Part{}
	for _, volume := range kube.Volumes.Seen(d.Snapshot) {
		id := volume.Handle[strings.LastIndexByte(volume.Handle, '/')+1:]
		part := Part{
			Kind:    Volume,
			Name:    cmp.Or(volume.Claim, volume.Name),
			Details: []string{id},
			Marks:   d.marks(kube.Claims.Refs(volume.Claim), id),
		}
		for _, zone := range volumes.Zones(volume) {
			d.addZone(zone)
			byZone[zone] = append(byZone[zone], part)
		}
	}
	return byZone
}
