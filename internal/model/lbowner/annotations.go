package lbowner

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/parse/lbannotation"
)

// ParseScheme reads the scheme annotation, which is exact.
func ParseScheme(value string) (aws.Scheme, bool) {
	scheme := aws.Scheme(value)
	return scheme, scheme == aws.Internal || scheme == aws.InternetFacing
}

// SchemeOf returns the scheme that a true or false "internal" stands for.
func SchemeOf(internal bool) aws.Scheme {
	if internal {
		return aws.Internal
	}
	return aws.InternetFacing
}

// cloudScheme is the cloud controller's reading: anything but empty or false is internal, even False.
func cloudScheme(service *kube.Service) fact.Fact[aws.Scheme] {
	value := service.Annotations[lbannotation.ServicePrefix+"internal"]
	return fact.Known(SchemeOf(value != "" && value != "false"), service.From)
}

// controllerScheme is the AWS Load Balancer Controller's reading, for a Service.
func controllerScheme(r *Request) fact.Fact[aws.Scheme] {
	service, c := r.Service, r.Controller
	modern := c.Version.AtLeast(2, 2)
	if value, ok := service.Annotations[lbannotation.ServicePrefix+"scheme"]; ok && modern {
		return schemeFact(value, service.From)
	}
	if value, ok := service.Annotations[lbannotation.ServicePrefix+"internal"]; ok && r.Owner != AutoMode {
		internal, err := strconv.ParseBool(value)
		if err != nil {
			return fact.Absent[aws.Scheme](service.From)
		}
		return fact.Known(SchemeOf(internal), service.From)
	}
	switch existing, exists := r.Existing.Get(); {
	case exists:
		return fact.Known(existing.Scheme, existing.From)
	case r.Existing.Gap() != nil:
		return fact.Unknown[aws.Scheme](r.Existing.Gap())
	case !modern:
		return fact.Known(aws.InternetFacing, c.VersionFrom)
	}
	return defaultScheme(r)
}

func schemeFact(value string, from fact.Origin) fact.Fact[aws.Scheme] {
	if scheme, ok := ParseScheme(value); ok {
		return fact.Known(scheme, from)
	}
	return fact.Absent[aws.Scheme](from)
}

func defaultScheme(r *Request) fact.Fact[aws.Scheme] {
	flag := r.Controller.Flag("default-load-balancer-scheme", string(aws.Internal))
	return fact.Then(flag, func(value string) fact.Fact[aws.Scheme] { return schemeFact(value, flag.From()) })
}

func (b *Backend) setTargetType(value, by string, from fact.Origin) {
	b.TargetType, b.TargetTypeBy = fact.Absent[inet.TargetType](from), by
	if t := inet.TargetType(value); t == inet.InstanceTargets || t == inet.IPTargets {
		b.TargetType = fact.Known(t, from)
	}
}

func (b *Backend) setDefaultTargetType(object fact.Origin) {
	if b.Request.Owner == AutoMode {
		b.setTargetType(string(inet.IPTargets), "Auto Mode's default", object)
		return
	}
	flag := b.Request.Controller.Flag("default-target-type", string(inet.InstanceTargets))
	value, gap := flag.Unpack()
	if gap != nil {
		b.TargetType = fact.Unknown[inet.TargetType](gap)
		return
	}
	b.setTargetType(value, "the controller's default", flag.From())
}

// managesRules mirrors the rule that naming security groups ends the management of the targets' rules.
func managesRules(c *controllers.Controller, annotations map[string]string, prefix string, from fact.Origin) fact.Fact[bool] {
	if annotations[prefix+"security-groups"] == "" {
		return fact.Known(true, from)
	}
	if manages, err := strconv.ParseBool(annotations[prefix+"manage-backend-security-group-rules"]); err == nil {
		return fact.Known(manages, from)
	}
	return fact.Map(c.Flag("enable-manage-backend-security-group-rules", "false"), func(value string) bool {
		manages, _ := strconv.ParseBool(value)
		return manages
	})
}

// nodeSelector rewrites target-node-labels as a selector. For the cloud
// controller, a key without a value only has to exist.
func nodeSelector(value string, owner Owner) string {
	terms := lbannotation.SplitList(value)
	for i, term := range terms {
		if owner == Cloud {
			terms[i] = strings.TrimSuffix(term, "=")
		}
	}
	slices.Sort(terms)
	return strings.Join(terms, ",")
}
