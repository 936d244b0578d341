// Package kubeapi reads Kubernetes through its API server, once or as it changes.
package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A Session is a live read in progress. The AWS side takes what it needs from
// the short lists without waiting for the pods.
type Session struct {
	kinds []snapshot.Kind
	lists map[snapshot.Kind]func() *snapshot.Read
}

// Wait returns the reads of the given kinds, or of all if none is given, once they have ended.
func (s *Session) Wait(kinds ...snapshot.Kind) (reads snapshot.Reads) {
	if len(kinds) == 0 {
		kinds = s.kinds
	}
	for _, kind := range kinds {
		if list := s.lists[kind]; list != nil {
			if read := list(); read != nil && !slices.Contains(reads, read) {
				reads = append(reads, read)
			}
		}
	}
	return reads
}

// Unavailable returns a session that has ended, in which no kind could be read.
func Unavailable(kinds []snapshot.Kind, reason string, fatal bool) *Session {
	read := unavailable(kinds, reason, fatal)
	return newSession(kinds, func(*Session, snapshot.Kind) *snapshot.Read { return read })
}

func unavailable(kinds []snapshot.Kind, reason string, fatal bool) *snapshot.Read {
	read := &snapshot.Read{
		Source: "Kubernetes API",
		Live:   true,
		Format: "Kubernetes",
		Status: snapshot.StatusSkipped,
		Detail: reason,
	}
	if fatal {
		read.Fail(reason)
	}
	for _, kind := range kinds {
		if kind.Spec().Source == snapshot.FromKubernetes {
			read.Lists = append(read.Lists, snapshot.List{Kind: kind, Failure: &fact.Gap{
				Needs: "access to Kubernetes", Get: "a kubeconfig with which kubectl get nodes works", Tried: true,
			}})
		}
	}
	return read
}

func newSession(kinds []snapshot.Kind, read func(*Session, snapshot.Kind) *snapshot.Read) *Session {
	s := &Session{lists: map[snapshot.Kind]func() *snapshot.Read{}}
	for _, kind := range kinds {
		if kind.Spec().Source == snapshot.FromKubernetes {
			s.kinds = append(s.kinds, kind)
			s.lists[kind] = sync.OnceValue(func() *snapshot.Read { return read(s, kind) })
		}
	}
	for _, list := range s.lists {
		go list()
	}
	return s
}

// Start lists the kinds side by side. Progress is told the number of objects in each page.
func (c *Client) Start(ctx context.Context, kinds []snapshot.Kind, progress func(objects int)) *Session {
	type greeting struct {
		version *snapshot.Read
		served  map[string]bool
		failure *snapshot.Read
	}
	greet := sync.OnceValue(func() greeting {
		version, served, err := c.greet(ctx)
		if err != nil {
			return greeting{failure: unavailable(kinds, c.Explain(ctx, err), true)}
		}
		return greeting{version: version, served: served}
	})
	return newSession(kinds, func(s *Session, kind snapshot.Kind) *snapshot.Read {
		switch g := greet(); {
		case g.failure != nil:
			return g.failure
		case kind == kube.ServerVersions:
			return g.version
		case kind == kube.Definitions:
			return c.readDefinitions(ctx, g.served)
		case kind == kube.SettingMaps:
			read, _ := c.readSettingMaps(ctx, kube.NamedMaps(append(s.Wait(namingKinds...), c.saved()...)), progress)
			return read
		case len(kube.TypeOf(kind).Keys) > 0:
			return c.readNamed(ctx, kind,
				append(namedByFlags(s.Wait(kube.Deployments, kube.DaemonSets)), kube.TypeOf(kind).Keys...))
		case isSuperseded(kind, g.served):
			return nil
		default:
			read, _ := c.read(ctx, kind, g.served, progress)
			return read
		}
	})
}

// isSuperseded is true for Endpoints where the slices say the same.
func isSuperseded(kind snapshot.Kind, served map[string]bool) bool {
	return kind == kube.Endpoints && served["discovery.k8s.io/v1"]
}

func (c *Client) greet(ctx context.Context) (version *snapshot.Read, served map[string]bool, err error) {
	if version, err = c.version(ctx); err == nil {
		served, err = c.servedAPIs(ctx)
	}
	return version, served, err
}

func (c *Client) version(ctx context.Context) (*snapshot.Read, error) {
	read := snapshot.LiveRead("Kubernetes", "get /version")
	var info struct {
		GitVersion string `json:"gitVersion"`
	}
	var status apierrors.APIStatus
	switch err := c.getJSON(ctx, func(raw []byte) error { return json.Unmarshal(raw, &info) }, "/version"); {
	case apierrors.IsForbidden(err) || apierrors.IsNotFound(err):
		read.Status = snapshot.StatusSkipped
		read.Detail = "the server does not tell its version"
		read.Routine = true
		return read, nil
	case errors.As(err, new(damaged)):
		return nil, fmt.Errorf("its reply to /version is not Kubernetes's: %w", err)
	case errors.As(err, &status) && !apierrors.IsUnauthorized(err): // a server that is overloaded may still give some lists
		read.Fail(c.Explain(ctx, err))
		return read, nil
	case err != nil:
		return nil, err
	}
	read.Add(kube.ServerVersions, &kube.ServerVersion{
		Version: info.GitVersion, From: fact.Origin{Source: read.Source, Live: true},
	})
	return read, nil
}

// servedAPIs returns the group versions that the server has, or nil if it does not tell.
func (c *Client) servedAPIs(ctx context.Context) (map[string]bool, error) {
	var list metav1.APIGroupList
	// Without an answer the lists still work, so this may not use up their time.
	soon, cancel := context.WithTimeout(ctx, firstAnswerTimeout)
	defer cancel()
	err := c.getJSON(soon, func(raw []byte) error { return json.Unmarshal(raw, &list) }, "/apis")
	if apierrors.IsUnauthorized(err) || ctx.Err() != nil {
		return nil, err
	}
	if err != nil || len(list.Groups) == 0 {
		return nil, nil // Each list then finds out for itself.
	}
	served := map[string]bool{"v1": true}
	for _, group := range list.Groups {
		for _, version := range group.Versions {
			served[version.GroupVersion] = true
		}
	}
	return served, nil
}

func listSource(kind snapshot.Kind) string { return "list " + kube.TypeOf(kind).QualifiedName() }
func keptDetail(records int) string        { return fmt.Sprintf("%d kept", records) }

// A cursor is where a list ended, and a watch goes on.
type cursor struct {
	resource     *kube.Version
	api, version string
	// namespace is "" for all.
	namespace string
	// only holds the keys of the objects that are kept. It is nil for all.
	only map[string]bool
}

// read returns a nil cursor unless the list is whole.
func (c *Client) read(
	ctx context.Context,
	kind snapshot.Kind,
	served map[string]bool,
	progress func(int),
) (read *snapshot.Read, end *cursor) {
	return c.readOnly(ctx, kind, nil, served, progress)
}

// readOnly is read for the objects with some keys, or for nil all.
func (c *Client) readOnly(
	ctx context.Context,
	kind snapshot.Kind,
	keys, served map[string]bool,
	progress func(int),
) (read *snapshot.Read, end *cursor) {
	read = snapshot.LiveRead("Kubernetes", listSource(kind))
	for _, resource := range kube.TypeOf(kind).Versions {
		for _, api := range resource.APIs {
			if served != nil && !served[api] {
				continue
			}
			at := &cursor{resource: resource, api: api, only: keys}
			err := c.list(ctx, at, read, progress)
			switch {
			case apierrors.IsNotFound(err):
				continue
			case err == nil:
				read.Lists = append(read.Lists, snapshot.List{Kind: kind})
				read.Detail, end = keptDetail(len(read.Records[kind])), at
			case apierrors.IsForbidden(err):
				permission := "permission to list " + kube.TypeOf(kind).QualifiedName()
				if resource.Namespaced {
					permission += " in all namespaces"
				}
				read.Status, read.Detail = snapshot.StatusFailed, "denied: needs "+permission
				read.Deny(kind, permission)
				end = c.readOwnNamespace(ctx, at, read, progress)
			default:
				read.Fail(c.Explain(ctx, err))
				read.Miss(kind)
			}
			return read, end
		}
	}
	read.Status = snapshot.StatusSkipped
	if api := c.otherVersion(ctx, kube.TypeOf(kind), served); api != "" {
		read.Detail = "not read: the cluster serves it only as " + api + ", which kubeseam does not know"
		read.Lists = []snapshot.List{{Kind: kind, Failure: &fact.Gap{
			Needs: "the " + kind.Name() + ", which the cluster serves only as " + api,
			Get:   "use a release of kubeseam that reads it",
			Tried: true,
		}}}
		return read, nil
	}
	read.Detail = "the cluster does not serve it"
	read.Routine = true
	if kind != kube.EndpointSlices { // there, Endpoints say what the slices would
		read.Lists = []snapshot.List{{Kind: kind}}
	}
	return read, nil
}

// otherVersion returns an API that may have a kind which none of its known ones has, or "".
func (c *Client) otherVersion(ctx context.Context, t *kube.Type, served map[string]bool) string {
	for _, api := range xslices.SortedKeys(served) {
		if !strings.HasPrefix(api, t.Group+"/") || kube.Lookup(api, t.Object) != nil {
			continue
		}
		var list metav1.APIResourceList
		err := c.getJSON(ctx, func(raw []byte) error { return json.Unmarshal(raw, &list) }, "/apis/"+api)
		isKind := func(r metav1.APIResource) bool { return r.Name == t.Plural }
		if (err != nil && !apierrors.IsNotFound(err)) || slices.ContainsFunc(list.APIResources, isKind) {
			return api
		}
	}
	return ""
}

// readOwnNamespace is for a user who may not list a kind in all namespaces. The denial stays, for the others.
func (c *Client) readOwnNamespace(ctx context.Context, at *cursor, read *snapshot.Read, progress func(int)) *cursor {
	kind := at.resource.Kind
	if !at.resource.Namespaced || c.namespace == "" {
		return nil
	}
	at.namespace = c.namespace
	switch err := c.list(ctx, at, read, progress); {
	case err == nil:
		read.Lists = append(read.Lists, snapshot.List{Kind: kind, Scopes: []string{c.namespace}})
		read.Status, read.Detail = snapshot.StatusRead, keptDetail(len(read.Records[kind]))
		read.Remark = "read only in namespace " + c.namespace + ", for want of permission in the others"
		return at
	case !apierrors.IsForbidden(err):
		read.Fail(c.Explain(ctx, err))
	}
	return nil
}
