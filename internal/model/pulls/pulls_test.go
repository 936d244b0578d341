package pulls

import (
	"fmt"
	"testing"

	"github.com/kubeseam/kubeseam/internal/testcluster"
)

func TestParse(t *testing.T) {
	for image, want := range map[string]string{
		"111122223333.dkr.ecr.us-east-1.amazonaws.com/shop/api:1.0":           "arn:aws:ecr:us-east-1:111122223333:repository/shop/api",
		"111122223333.DKR.ecr.us-east-1.amazonaws.com:443/api:1@sha256:00ff":  "arn:aws:ecr:us-east-1:111122223333:repository/api",
		"111122223333.dkr-ecr.eu-west-1.on.aws/api@sha256:00ff":               "arn:aws:ecr:eu-west-1:111122223333:repository/api",
		"111122223333.dkr.ecr-fips.us-gov-west-1.amazonaws.com/api":           "arn:aws-us-gov:ecr:us-gov-west-1:111122223333:repository/api",
		"111122223333.dkr.ecr.cn-north-1.amazonaws.com.cn/api":                "arn:aws-cn:ecr:cn-north-1:111122223333:repository/api",
		"111122223333.dkr.ecr.eusc-de-east-1.amazonaws.eu/api":                "arn:aws-eusc:ecr:eusc-de-east-1:111122223333:repository/api",
		"111122223333.dkr.ecr.us-east-1.amazonaws.com.example.com/api":        "",
		"mirror.example.com/111122223333.dkr.ecr.us-east-1.amazonaws.com/api": "",
		"111122223333.dkr.ecr.us-east-1.amazonaws.com":                        "",
		"public.ecr.aws/eks/api:1.0":                                          "",
		"":                                                                    "",
	} {
		if got, ok := Parse(image); ok != (want != "") || (ok && got.ARN() != want) {
			t.Errorf("%q: got %+v, want %q", image, got, want)
		}
	}
}

func TestReplicasOnLikeNodesAreOnePull(t *testing.T) {
	c := testcluster.With(testcluster.OnManagedEKS, testcluster.ReadsIAM)()
	const replicas = 30
	for i := range replicas {
		pod := c.AddPod(
			testcluster.Namespace,
			fmt.Sprint("api-", i),
			testcluster.Account+".dkr.ecr.us-east-1.amazonaws.com/api:1",
			c.Nodes[i%len(c.Nodes)],
		)
		testcluster.OwnedBy(pod, "ReplicaSet", "api-5d9c")
	}
	if all := All(c.Snapshot(t)); len(all) != 1 || len(all[0].Pods) != replicas || all[0].Actor.Role != testcluster.NodeRole {
		t.Errorf("got %+v, want one pull by %s", all, testcluster.NodeRole)
	}
}

// BenchmarkLargeCluster lists and judges the pulls of 150,000 pods on 5,000 nodes.
func BenchmarkLargeCluster(b *testing.B) {
	c := testcluster.With(testcluster.OnManagedEKS, testcluster.ReadsIAM, testcluster.Launched(5000))()
	for i := range 150_000 {
		image := fmt.Sprintf("%s.dkr.ecr.us-east-1.amazonaws.com/app-%d:1", testcluster.Account, i%500)
		pod := c.AddPod(testcluster.Namespace, fmt.Sprint("app-", i), image, c.Nodes[i%len(c.Nodes)])
		testcluster.OwnedBy(pod, "ReplicaSet", fmt.Sprintf("app%d-5d9c", i%3000))
	}
	read := c.Snapshot(b)
	for b.Loop() {
		s := read.Draft().Done() // the same records, and none of the models' results
		for _, pull := range All(s) {
			Judge(s, pull)
		}
	}
}
