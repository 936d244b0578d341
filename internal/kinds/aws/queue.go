package aws

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/kubeseam/kubeseam/internal/fact"
	"github.com/kubeseam/kubeseam/internal/parse/terraform"
	"github.com/kubeseam/kubeseam/internal/xslices"
)

// QueuePageSize is the most that ListQueues gives at once. Unless it is asked for pages, it stops there without a token.
const QueuePageSize = 1000

// Queues is the kind of Queue.
var Queues = define(Type{
	ID: "queues", Name: "SQS queues",
	Commands:  once("sqs list-queues --page-size=1000"),
	Terraform: conversions{"aws_sqs_queue": queueFromPlan},
}, all("QueueUrls", queueFromAPI).cutAt(QueuePageSize))

// A Queue is a queue of SQS. Its ID is its name.
type Queue struct {
	Resource
	// Account and Region are "" where they are not known.
	Account string `json:"Account"`
	Region  string `json:"Region"`
}

func queueFromAPI(in *string, from fact.Origin) *Queue {
	queue := &Queue{Resource: Resource{From: from}}
	address, err := url.Parse(*in)
	if err != nil {
		return queue
	}
	// The host is sqs.REGION.amazonaws.com, or REGION.queue.amazonaws.com from older clients.
	labels := strings.Split(address.Hostname(), ".")
	queue.Region, _ = xslices.Find(labels, func(label string) bool { return label != "" && RegionOfZone(label) == label })
	if steps := strings.Split(address.Path, "/"); len(steps) > 2 && !slices.Contains(steps[1:], "") {
		queue.Account, queue.ID = steps[len(steps)-2], steps[len(steps)-1]
	}
	return queue
}

func queueFromPlan(v terraform.Values) pieces {
	name := v.Known("name")
	if name == "" {
		return pieces{v.Unresolved("name")}
	}
	arn := ParseARN(v.Known("arn"))
	return pieces{
		v.Whole(&Queue{Resource: planned(v, name), Account: arn.AccountID, Region: cmp.Or(arn.Region, v.Known("region"))}),
	}
}
