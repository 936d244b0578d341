package kubeapi

import (
	"context"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/compat"
	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// readDefinitions asks which of the custom resources that controllers need are served, as those controllers do. The definitions
// themselves come only with their schemas, which can be tens of megabytes, and take a permission of their own.
func (c *Client) readDefinitions(ctx context.Context, served map[string]bool) *snapshot.Read {
	read := snapshot.LiveRead("Kubernetes", "get /apis")
	from := fact.Origin{Source: read.Source, Live: true}
	names := xslices.SortedSet(xslices.Map(compat.AllNeeds, compat.Need.Name))
	apis := xslices.SortedKeys(served)
	if served == nil {
		apis = xslices.SortedSet(xslices.Map(compat.AllNeeds, compat.Need.API))
	}
	versions := map[string][]string{}
	for _, api := range apis {
		group, version, _ := strings.Cut(api, "/")
		if !compat.IsNeededGroup(group) {
			continue
		}
		var list metav1.APIResourceList
		err := c.getJSON(ctx, func(raw []byte) error { return json.Unmarshal(raw, &list) }, "/apis/"+api)
		switch {
		case apierrors.IsForbidden(err):
			const permission = "permission to get /apis/*, which the role system:discovery gives"
			read.Status, read.Detail = snapshot.StatusFailed, "denied: needs "+permission
			read.Deny(kube.Definitions, permission)
			return read
		case err != nil && !apierrors.IsNotFound(err):
			read.Fail(c.Explain(ctx, err))
			read.Miss(kube.Definitions)
			return read
		}
		for _, resource := range list.APIResources {
			if name := resource.Name + "." + group; slices.Contains(names, name) {
				versions[name] = append(versions[name], version)
			}
		}
	}
	for name, own := range xslices.InKeyOrder(versions) {
		read.Add(kube.Definitions, &kube.Definition{Meta: kube.Meta{Name: name, From: from}, Served: own})
	}
	read.Lists, read.Detail = []snapshot.List{{Kind: kube.Definitions, Scopes: names}}, keptDetail(len(versions))
	return read
}
