package kubeapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// mostBytes bounds an answer that a kubelet wrote, and the API server only passes on.
const mostBytes = 1 << 20

// A DeniedError names the subresource that may not be read.
type DeniedError string

func (e DeniedError) Error() string { return "denied: needs permission to get " + string(e) }

// Get returns a subresource of the core API. Parameters are names and values in turn.
func (c *Client) Get(ctx context.Context, path []string, parameters ...string) ([]byte, error) {
	// Names come from files too, and must not lead to another path.
	if slices.ContainsFunc(path, func(part string) bool {
		return strings.ContainsAny(part, "/%") || strings.Trim(part, ".") == ""
	}) {
		return nil, errors.New("not a valid name")
	}
	request := c.rest.Get().AbsPath(append([]string{"/api/v1"}, path...)...).MaxRetries(0)
	for pair := range slices.Chunk(parameters, 2) {
		request.Param(pair[0], pair[1])
	}
	stream, err := request.Stream(ctx)
	var status apierrors.APIStatus
	switch {
	case apierrors.IsForbidden(err) && path[0] == "nodes":
		return nil, DeniedError("nodes/proxy")
	case apierrors.IsForbidden(err):
		return nil, DeniedError("pods/log")
	case errors.As(err, &status): // its message quotes the kubelet's answer
		return nil, fmt.Errorf("the API server could not get it from the kubelet (HTTP %d)", status.Status().Code)
	case err != nil:
		return nil, err
	}
	raw, err := io.ReadAll(io.LimitReader(stream, mostBytes))
	return raw, errors.Join(err, stream.Close())
}
