// Package join makes kubeadm join a cluster through the address that was typed, and keep it.
//
// kubeadm swaps that address for the one in cluster-info after token discovery, but keeps the one
// in a discovery file. So discovery is done here, and kubeadm is given its result as a file.
package join

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"time"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/report"
)

// Output is where the report and kubeadm's own output go.
type Output struct {
	Out, Err io.Writer
	Style    report.Style
}

// A joiner is one join, and what it has learnt so far.
type joiner struct {
	*request
	Output
	hidden  secrets
	program string
	began   time.Time

	kubeconfig clientcmdapi.Config
	cluster    *clientcmdapi.Cluster
	client     *client

	// advertised is the address in cluster-info, or zero.
	advertised inet.Address
	settings   settings
	proxy      proxy
}

// Run takes the words that would follow "kubeadm join". It returns nil, ErrHelp, or an *Error that holds no secret.
// When ctx ends it stops kubeadm and cleans up, so the caller has to catch signals until it returns.
func Run(ctx context.Context, words []string, output Output) error {
	r, err := parseRequest(words)
	if errors.Is(err, ErrHelp) {
		return err
	}
	if err != nil { // which words are secrets is not yet known
		return &Error{Message: secretForms.ReplaceAllString(err.Error(), "${1}"+masked)}
	}
	j := &joiner{request: r, Output: output, hidden: r.secrets(), began: time.Now()}
	if err = j.run(ctx); err == nil {
		return nil
	}
	failure := &Error{Message: j.hidden.mask(strings.ReplaceAll(err.Error(), "\n", "; "))}
	if refusal, ok := errors.AsType[*Error](err); ok {
		failure.Remedy = refusal.Remedy
	}
	return failure
}

func (j *joiner) run(ctx context.Context) (err error) {
	for _, warning := range j.warnings {
		j.warn("%s", warning)
	}
	if j.program, err = exec.LookPath("kubeadm"); err != nil && !j.dryRun {
		return errors.New("kubeadm is not on the PATH; only --dry-run works without it")
	}
	for _, step := range []func(context.Context) error{j.discover, j.readCluster, j.readProxy} {
		if err := step(ctx); err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
	}
	if err := j.print(j.discoveryReport()); err != nil {
		return err
	}
	if j.dryRun {
		return j.print(j.planReport().Then(j.outlook()))
	}
	if err := j.join(ctx); err != nil {
		return err
	}
	address, err := j.confirmKubelet()
	if err != nil {
		return err
	}
	if err := j.print(j.kubeletReport(address).Then(j.outlook())); err != nil {
		return fmt.Errorf("kubeadm has finished, but the report could not be printed: %w", err)
	}
	return nil
}
