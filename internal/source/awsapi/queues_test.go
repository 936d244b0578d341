package awsapi

import (
	"net/url"
	"slices"
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

func TestQueuesAreListedInPagesAndOnlyForKarpenter(t *testing.T) {
	a := newAccount()
	a.apis["ListQueues"] = func(form url.Values) (int, string) {
		if form.Get("MaxResults") != "1000" {
			t.Errorf("without a page size there is no token: %v", form)
		}
		if form.Get("NextToken") == "" {
			return jsonReply(`{"QueueUrls": ["https://sqs.eu-west-1.amazonaws.com/111122223333/a"], "NextToken": "2"}`)
		}
		return jsonReply(`{"QueueUrls": ["https://eu-west-1.queue.amazonaws.com/111122223333/b"]}`)
	}
	a.read(t, Target{}, aws.Queues)
	a.expectCalls(t, map[string]int{"ListQueues": 0})

	read := &snapshot.Read{}
	read.Add(kube.Nodes, &kube.Node{Meta: kube.Meta{Name: "n"}, ProviderID: "aws:///eu-west-1a/i-1"})
	read.Add(kube.Deployments, &kube.Workload{Containers: []kube.Container{{Image: "public.ecr.aws/karpenter/controller:1.8.0"}}})
	_, s := a.read(t, Target{Kubernetes: func(...snapshot.Kind) snapshot.Reads { return snapshot.Reads{read} }}, aws.Queues)
	if !slices.Equal(aws.Queues.Keys(s), []string{"a", "b"}) || !aws.Queues.Get(s, "c").IsAbsent() ||
		aws.Queues.Seen(s)[1].Region != "eu-west-1" {
		t.Errorf("got %+v", aws.Queues.Seen(s))
	}
}
