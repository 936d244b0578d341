package lab

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"k8s.io/utils/ptr"
	elbv2 "sigs.k8s.io/aws-load-balancer-controller/v3/pkg/model/elbv2"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/model/lbowner"
	"github.com/kubeseam/kubeseam/internal/model/subnets"
	"github.com/kubeseam/kubeseam/internal/model/targets"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/source"
	"github.com/kubeseam/kubeseam/internal/subject"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

var accounts = flag.Int("accounts", 8, "how many seeded accounts the load balancer controller gets, each with 45 load balancers")

const balancerName = "the AWS Load Balancer Controller"

func TestModelsAgreeWithTheBalancerController(t *testing.T) {
	defineBalancerKinds(t)
	outcomes := tally{}
	for seed := range *accounts {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { compareInAccount(t, seed, outcomes) })
	}
	outcomes.require(t, 20,
		"service built", "service refused", "ingress built", "ingress refused", "gateway built", "gateway refused")
}

func compareInAccount(t *testing.T, seed int, outcomes tally) {
	c := newCluster(t)
	d := newDrawing(c, rand.New(rand.NewPCG(uint64(seed), 2))) //nolint:gosec // It counts up from 0.
	values := drawValues(d.Rand)
	b := c.installBalancerController(values...)
	var keys []string
	for i := range 15 {
		keys = append(keys,
			d.service(fmt.Sprintf("s%02d", i)), d.ingresses(fmt.Sprintf("i%02d", i)), d.gateway(fmt.Sprintf("g%02d", i)))
	}
	b.add(webDeployment(namespace), webDeployment(otherNamespace))
	b.add(d.objects...)

	// kubeseam goes first, so that it has no status, event or load balancer to copy from.
	before := readLive(t, source.Options{})
	b.lead()
	b.await("the controller has decided on each", func() bool {
		return !slices.ContainsFunc(keys, func(key string) bool { return !b.log.of(key).isBuilt && !b.log.of(key).isRefused() })
	})
	b.stop()
	after := readLive(t, source.Options{})
	requireListed(t, b.calls.take(), listedCalls(before.After, balancerName))

	foreseen, seen := check.Run(checks.All(), before, ""), check.Run(checks.All(), after, "")
	for _, key := range keys {
		name := strings.TrimPrefix(key, namespace+"/")
		r, ok := xslices.Find(lbowner.Requests(before.After), func(r *lbowner.Request) bool {
			return strings.HasPrefix(r.Subjects[0].Key(), namespace+"/"+name)
		})
		if !ok {
			t.Fatalf("no request for %s", key)
		}
		actual := b.log.of(key)
		outcomes[fmt.Sprint(r.Subjects[0].Type, map[bool]string{true: " built", false: " refused"}[actual.isBuilt])]++
		differ := func(format string, args ...any) {
			own := xslices.Filter(d.objects, func(o object) bool {
				return strings.HasPrefix(o["metadata"].(object)["name"].(string), name)
			})
			isOwn := func(ref subject.Ref) bool { return strings.HasPrefix(ref.Key(), namespace+"/"+name) }
			var undecided []string
			for _, u := range foreseen.Unknown {
				if slices.ContainsFunc(u.Subjects, isOwn) {
					undecided = append(undecided, u.Check+" needs "+u.Needs)
				}
			}
			t.Errorf("%s: %s\nundecided: %q\nvalues: %v\n%s",
				key, fmt.Sprintf(format, args...), undecided, values, must(json.Marshal(own))(t))
		}
		stopsBefore, stopsAfter := stoppers(foreseen, r), stoppers(seen, r)
		switch {
		case actual.isBuilt && len(stopsBefore)+len(stopsAfter) > 0:
			differ("the controller builds it, and kubeseam says %q before and %q after", stopsBefore, stopsAfter)
		case !actual.isBuilt && (len(stopsBefore) == 0 || len(stopsAfter) == 0):
			differ("kubeseam says %q before and %q after, and the controller %q", stopsBefore, stopsAfter, actual.failures[1])
		case actual.isBuilt && !slices.Equal(predictedShape(before.After, r), actual.model.shape()):
			differ("the models give %q,\nand the controller %q", predictedShape(before.After, r), actual.model.shape())
		}
	}
}

// webDeployment has the pod template that backendSpec is for. It is paused, so it has no pods.
func webDeployment(in string) object {
	return manifest("Deployment", in+"/web", nil, parsed(`{paused: true, selector: {matchLabels: {app: web}}, template: {
		metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "example.com/web:1.0",
		ports: [{name: http, containerPort: 8080}, {name: admin, containerPort: 9090}]}]}}}`))
}

// stoppers returns the errors that say that a request's load balancer cannot be built.
func stoppers(result check.Result, r *lbowner.Request) (said []string) {
	// A rule without its backend answers with an error, and the rest is built. The exception is an Ingress's missing port.
	lacksPort := slices.ContainsFunc(r.Backends, func(b *lbowner.Backend) bool {
		service, exists := b.Service.Get()
		if !exists || b.Ingress == nil {
			return false
		}
		_, hasPort := service.Port(b.Port)
		return !hasPort
	})
	stops := map[string]bool{
		"lb-subnet-discovery": true, "lb-reference-unusable": true, "lb-annotation-ignored": true,
		"lb-target-type-mismatch": true, "lb-health-check-mismatch": true, "ingress-group-conflict": true,
		"backend-missing": lacksPort,
	}
	subjects := slices.Concat(r.Subjects, xslices.Map(r.Backends, func(b *lbowner.Backend) subject.Ref { return b.Subject }))
	for _, f := range result.Findings {
		isOnlyPublic := strings.Contains(f.Summary, "open to the internet")
		if stops[f.Check] && f.Severity == check.Error && !isOnlyPublic && slices.ContainsFunc(subjects, f.HasSubject) {
			said = append(said, f.Check+": "+f.Summary)
		}
	}
	return said
}

// A shape is a load balancer's scheme and subnets, and then each backend with its target type and health check.
func shape(scheme string, subnets, backends []string) []string {
	return slices.Concat([]string{scheme}, xslices.Sorted(subnets), xslices.SortedSet(backends))
}

func spellBackend(service, targetType string, health aws.HealthCheck) string {
	return fmt.Sprint(service, " ", targetType, " ", health)
}

func predictedShape(s *snapshot.Snapshot, r *lbowner.Request) []string {
	var ids, backends []string
	for _, subnet := range subnets.Place(s, r).Subnets {
		ids = append(ids, subnet.ID)
	}
	for _, b := range r.Backends {
		if !b.Service.IsAbsent() {
			health := targets.HealthCheckOf(b).Or(aws.HealthCheck{Protocol: "unknown"})
			backends = append(backends, spellBackend(b.ServiceKey, string(b.TargetType.Or("unknown")), health))
		}
	}
	return shape(string(r.Scheme().Or("unknown")), ids, backends)
}

func (m balancerModel) shape() []string {
	var backends []string
	for key, binding := range m.Resources.Bindings {
		group, template := m.Resources.Groups[key].Spec, binding.Spec.Template
		health := group.HealthCheckConfig
		matcher := ptr.Deref(health.Matcher, elbv2.HealthCheckMatcher{})
		if health.Matcher == nil && health.Path != nil {
			matcher.HTTPCode = new("200-399") // AWS's default for a network load balancer
		}
		service := template.Metadata.Namespace + "/" + template.Spec.ServiceRef.Name
		backends = append(backends, spellBackend(service, string(group.TargetType), aws.HealthCheck{
			Protocol: string(health.Protocol), Port: health.Port.IntVal, Path: ptr.Deref(health.Path, ""),
			Codes: ptr.Deref(cmp.Or(matcher.HTTPCode, matcher.GRPCCode), ""),
		}))
	}
	spec := m.Resources.Balancers["LoadBalancer"].Spec
	return shape(spec.Scheme, xslices.Map(spec.SubnetMapping, func(m elbv2.SubnetMapping) string { return m.SubnetID }), backends)
}
