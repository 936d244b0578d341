package awsapi

import (
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
)

// mayUseQueue reports whether the cluster runs Karpenter, or is going to. Nothing else that checks know has a queue.
func mayUseQueue(r *reader) bool {
	has := func(containers []kube.Container) bool { return kube.Running(containers, kube.Karpenter) != nil }
	return slices.ContainsFunc(named(r, kube.Deployments), func(w *kube.Workload) bool { return has(w.Containers) }) ||
		slices.ContainsFunc(named(r, kube.Pods), func(pod *kube.Pod) bool { return has(pod.Containers) })
}

func listQueues(c *call) error {
	return pages(c, sqs.NewListQueuesPaginator(c.sqs, &sqs.ListQueuesInput{MaxResults: new(int32(aws.QueuePageSize))}))
}
