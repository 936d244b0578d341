package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/kubeseam/kubeseam/internal/edit"
	"github.com/kubeseam/kubeseam/internal/fix/apply"
	"github.com/kubeseam/kubeseam/internal/fix/journal"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/source/kubeapi"
)

// An object is whole, so that fields which kubeseam does not know are written back as they were.
type object = edit.Object

type cluster struct{ *kubeapi.Client }

func connectKubernetes(ctx context.Context, opts kubeapi.Options, place *journal.Place) (apply.World, error) {
	client, err := kubeapi.Connect(opts)
	if err != nil {
		return nil, err
	}
	c := cluster{client}
	place.Server = client.Hints.Server
	// Where this is denied, the address has to stand for the cluster.
	switch system, err := fetch(ctx, c.Request("GET").AbsPath("/api/v1/namespaces/kube-system")); {
	case err == nil:
		place.ClusterID = string(system.GetUID())
	case !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err):
		return nil, errors.New(client.Explain(ctx, err))
	}
	return c, nil
}

func fetch(ctx context.Context, request *rest.Request) (*object, error) {
	result := request.SetHeader("Accept", "application/json").Do(ctx)
	if err := result.Error(); err != nil {
		return nil, err
	}
	raw, _ := result.Raw() // Error has told of a failure
	found := &object{}
	return found, found.UnmarshalJSON(raw)
}

// request takes "" for the collection. client-go refuses a name that would lead to another path.
func (c cluster) request(verb string, e edit.Edit, name string) *rest.Request {
	kind, prefix := kube.TypeOf(e.TargetKind()), "/api/v1"
	if kind.Group != "" {
		prefix = "/apis/" + kind.Group + "/v1"
	}
	request := c.Request(verb).AbsPath(prefix).NamespaceIfScoped(e.Target.Namespace, kind.Namespaced).Resource(kind.Plural)
	if name != "" {
		request.Name(name)
	}
	return request
}

// target returns nil for an object that the edit makes, and that is not there.
func (c cluster) target(ctx context.Context, e edit.Edit) (*object, error) {
	found, err := fetch(ctx, c.request("GET", e, e.Target.Name))
	// The class that a fix makes the default may be one that it makes first.
	if apierrors.IsNotFound(err) && (e.TargetKind() == kube.StorageClasses || e.Base == edit.NoMap) {
		return nil, nil
	}
	return found, err
}

func (c cluster) Read(ctx context.Context, e edit.Edit) (edit.Value, error) {
	found, err := c.target(ctx, e)
	if found == nil {
		return edit.None, c.explain(ctx, e, "get", err)
	}
	return e.Kind.Get(found, e), nil
}

// Write relies on the API server to refuse an object that has changed since it was fetched, and then compares again.
func (c cluster) Write(ctx context.Context, e edit.Edit, to edit.Value) error {
	verb := "get"
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		found, err := c.target(ctx, e)
		switch {
		case err != nil:
			return err
		case found == nil:
			verb = "create"
			return c.create(ctx, e)
		}
		if now := e.Kind.Get(found, e); !e.Kind.IsNudge && !e.Same(now, e.Other(to)) {
			return &apply.ChangedError{Edit: e, Want: e.Other(to), Found: now}
		}
		if err := e.Kind.Set(found, e, to); err != nil {
			return err
		}
		if data, _, _ := unstructured.NestedMap(found.Object, "data"); !to.IsSet &&
			(e.Kind == edit.ClassCopy || (e.Base == edit.NoMap && len(data) == 0)) {
			verb = "delete"
			same := map[string]any{"uid": found.GetUID(), "resourceVersion": found.GetResourceVersion()}
			return send(ctx, c.request("DELETE", e, found.GetName()), map[string]any{"preconditions": same})
		}
		verb = "update"
		return send(ctx, c.request("PUT", e, found.GetName()).Param("fieldManager", fieldManager), found.Object)
	})
	return c.explain(ctx, e, verb, err)
}

func send(ctx context.Context, request *rest.Request, body any) error {
	raw, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return request.SetHeader("Content-Type", "application/json").Body(raw).Do(ctx).Error()
}

func (c cluster) create(ctx context.Context, e edit.Edit) error {
	if e.Kind.Create == nil {
		return apply.ErrGone
	}
	made, err := e.Kind.Create(e, func(name string) (*object, error) { return fetch(ctx, c.request("GET", e, name)) })
	if err != nil {
		return err
	}
	made.SetName(e.Target.Name)
	return send(ctx, c.request("POST", e, "").Param("fieldManager", fieldManager), made.Object)
}

func (c cluster) explain(ctx context.Context, e edit.Edit, verb string, err error) error {
	var status apierrors.APIStatus
	var own interface{ IsRefusal() bool }
	switch {
	case err == nil || errors.Is(err, apply.ErrGone) || errors.As(err, &own):
		return err
	case apierrors.IsNotFound(err):
		return apply.ErrGone
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), " cannot "+verb+" "):
		return edit.Refusal(fmt.Sprintf("denied: needs permission to %s %s", verb, kube.TypeOf(e.TargetKind()).Plural))
	case apierrors.IsInvalid(err): // its message quotes values of the object
		return edit.Refusal("the API server finds the changed object invalid")
	case errors.As(err, &status) && status.Status().Code/100 == 4 && !apierrors.IsUnauthorized(err):
		cause, _, _ := strings.Cut(status.Status().Message, "\n")
		return edit.Refusal("the API server refuses: " + cause)
	}
	return errors.New(c.Explain(ctx, err))
}
