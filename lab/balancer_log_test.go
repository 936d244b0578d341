package lab

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	elbv2 "sigs.k8s.io/aws-load-balancer-controller/v3/pkg/model/elbv2"

	"github.com/kubeseam/kubeseam/internal/xslices"
)

// A balancerLog follows the controller's log. That tells more than events, which are dropped when there are many.
type balancerLog struct {
	mu     sync.Mutex
	rest   []byte
	stacks map[string]stack
}

// A stack is what became of a Service, Ingress group, Gateway or binding. It goes by namespace/name, or by the group's name.
type stack struct {
	model   balancerModel
	isBuilt bool
	// failures are those since it was last built.
	failures []string
}

// isRefused asks for a second failure, since the first may be a lost race.
func (s stack) isRefused() bool { return len(s.failures) > 1 }

// A balancerModel is what the controller means to make.
type balancerModel struct {
	ID        string
	Resources struct {
		Balancers map[string]struct {
			Spec struct {
				Scheme        string
				SubnetMapping []elbv2.SubnetMapping
			}
		} `json:"AWS::ElasticLoadBalancingV2::LoadBalancer"`
		Groups map[string]struct {
			Spec elbv2.TargetGroupSpec
		} `json:"AWS::ElasticLoadBalancingV2::TargetGroup"`
		// Each has the key of its group.
		Bindings map[string]struct {
			Spec struct {
				Template struct {
					Metadata types.NamespacedName
					Spec     struct{ ServiceRef struct{ Name string } }
				}
			}
		} `json:"K8S::ElasticLoadBalancingV2::TargetGroupBinding"`
	}
}

// passing matches the errors with which one of its loops waits for another.
var passing = regexp.MustCompile(`gateway class \S+ is not accepted|hasn't processed latest|has been modified|add finalizers`)

func newBalancerLog() *balancerLog { return &balancerLog{stacks: map[string]stack{}} }

func (l *balancerLog) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lines := bytes.Split(append(l.rest, data...), []byte("\n"))
	for _, line := range lines[:len(lines)-1] {
		l.read(line)
	}
	l.rest = lines[len(lines)-1]
	return len(data), nil
}

func (l *balancerLog) read(line []byte) {
	var entry struct {
		Msg, Error, Model, Namespace, Name string
		Service, Gateway, IngressGroup     json.RawMessage
	}
	if json.Unmarshal(line, &entry) != nil {
		entry.Error = string(line)
	}
	change := func(key string, edit func(*stack)) {
		s := l.stacks[key]
		edit(&s)
		l.stacks[key] = s
	}
	switch {
	case entry.Msg == "successfully built model":
		var model balancerModel
		if err := json.Unmarshal([]byte(entry.Model), &model); err != nil {
			panic(err)
		}
		change(model.ID, func(s *stack) { s.model = model })
	case entry.Msg == "successfully deployed model", entry.Msg == "dry-run plan generated":
		var key string
		var name types.NamespacedName
		if raw := slices.Concat(entry.Service, entry.Gateway, entry.IngressGroup); json.Unmarshal(raw, &name) == nil {
			key = path.Join(name.Namespace, name.Name)
		} else if err := json.Unmarshal(raw, &key); err != nil {
			panic(err)
		}
		change(key, func(s *stack) { s.isBuilt, s.failures = true, nil })
	case entry.Error != "" && !passing.MatchString(entry.Error):
		change(path.Join(entry.Namespace, entry.Name), func(s *stack) { s.failures = append(s.failures, entry.Error) })
	}
}

func (l *balancerLog) of(key string) stack {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.stacks[key]
}

// errors returns the last failure of each stack that has one.
func (l *balancerLog) errors() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var text strings.Builder
	for key, s := range xslices.InKeyOrder(l.stacks) {
		if len(s.failures) > 0 {
			fmt.Fprintf(&text, "%s: %s\n", key, s.failures[len(s.failures)-1])
		}
	}
	return text.String()
}

// forget drops all that it has said.
func (l *balancerLog) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.stacks)
}
