package awsapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/inet"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/model/controllers"
	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const (
	nodeSample       = 20 // the instances that are asked for first, to find the VPC
	mostFilterValues = 200
)

var eksName = regexp.MustCompile(`^[0-9A-Za-z][\w-]{0,99}$`)

// notLocated means that nothing that could be read leads to the cluster's VPC.
type notLocated struct{ get string }

func (e *notLocated) Error() string {
	return "the cluster's VPC could not be found, so AWS was not read (" + e.get + ")"
}

// A search is the attempt to find a cluster in an account.
type search struct {
	*reader
	denied []string
}

// locate works out the cluster's name and VPC, and makes sure that the account holds it.
func (r *reader) locate(ctx context.Context) error {
	s := &search{reader: r}
	if r.account != "" && r.target.Account != "" && r.account != r.target.Account {
		return r.wrongAccount("the kubeconfig's cluster is in account " + r.target.Account)
	}
	byNodes, err := s.byNodes(ctx)
	if err != nil {
		return err
	}
	r.name, r.vpc = cmp.Or(r.target.Name, byNodes.Name.Or(""), r.target.NameHint), byNodes.VPC.Or("")
	if r.name == "" && r.vpc == "" {
		if err := s.byOnlyCluster(ctx); err != nil {
			return err
		}
	}
	if err := s.byEKS(ctx); err != nil {
		return err
	}
	if r.vpc == "" && r.name != "" {
		tagged, _, err := s.instances(ctx, "tag-key", aws.ClusterKey(r.name))
		if err != nil {
			return err
		}
		r.vpc = tagged.VPC.Or("")
	}
	switch {
	case r.vpc != "":
		return nil
	case len(s.denied) > 0:
		return &notLocated{strings.Join(slices.Compact(s.denied), " or ")}
	case r.name != "" && (r.target.Name != "" || r.serverIsEKS() || r.target.Account != ""):
		return r.wrongAccount(fmt.Sprintf("it has no EKS cluster and no tagged instance named %q", r.name))
	}
	return &notLocated{"pass --cluster-name NAME"}
}

type wrongAccountError string

func (e wrongAccountError) Error() string { return string(e) }

func (r *reader) wrongAccount(reason string) error {
	who := "the AWS credentials are"
	if r.role != "" {
		who = "the kubeconfig's role " + r.role + " is"
	}
	return wrongAccountError(
		fmt.Sprintf("%s for account %s, which does not hold this cluster in %s (%s), so none of its data was used",
			who, cmp.Or(r.account, "unknown"), r.region, reason),
	)
}

func (r *reader) serverIsEKS() bool { return isEKS(r.target.Server) }

func isEKS(server string) bool {
	return inet.ParseAddress(server, inet.HTTPSPort).EKSRegion() != ""
}

// eksID returns the first label of an endpoint of EKS, which is the same in its dual-stack name.
func eksID(server string) string {
	id, _, _ := strings.Cut(inet.ParseAddress(server, inet.HTTPSPort).Host, ".")
	return strings.ToLower(id)
}

// tolerate notes a denial, so that the search can go on another way.
func (s *search) tolerate(ctx context.Context, action string, err error) error {
	if isDenied(err) {
		s.denied = append(s.denied, denialOf(action, err).remedy())
	} else if err != nil {
		return errors.New(explain(ctx, err))
	}
	return nil
}

// instances returns what the matching instances say about their cluster.
func (s *search) instances(ctx context.Context, name string, values ...string) (built snapshot.Cluster, none bool, err error) {
	quiet := *s.reader
	quiet.progress = func(int) {}
	c := quiet.begin(ctx, aws.Instances, "ec2:DescribeInstances")
	err = listInstances(c, filter(name, values...))
	reads := append(s.target.Kubernetes(kube.Nodes), c.read)
	built = cluster.Build(reads, snapshot.Options{Name: cmp.Or(s.name, s.target.Name)}).After.Cluster
	return built, err == nil && len(c.read.Records) == 0, s.tolerate(ctx, c.read.Source, err)
}

func (s *search) byNodes(ctx context.Context) (snapshot.Cluster, error) {
	nodes := s.nodes()
	// Nodes that report are the ones whose instances surely exist.
	slices.SortStableFunc(nodes, func(a, b *kube.Node) int { return b.Heartbeat.Compare(a.Heartbeat) })
	var ids []string
	hasPlain := false
	for _, node := range nodes {
		if id := node.InstanceID(); id != "" && (node.ComputeType() == "" || node.ComputeType() == "auto") {
			ids = append(ids, id)
			hasPlain = hasPlain || node.ComputeType() == ""
		}
	}
	if len(ids) == 0 {
		return snapshot.Cluster{}, nil
	}
	sample := min(len(ids), nodeSample)
	for _, batch := range append([][]string{ids[:sample]}, slices.Collect(slices.Chunk(ids[sample:], mostFilterValues))...) {
		if cluster, none, err := s.instances(ctx, "instance-id", batch...); !none {
			return cluster, err
		}
	}
	if !hasPlain {
		return snapshot.Cluster{}, nil // Auto Mode's may still be hidden, and EKS can tell
	}
	if s.account != "" && s.account == s.target.Account {
		return snapshot.Cluster{}, nil // the account is right, and every node has outlived its instance
	}
	return snapshot.Cluster{}, s.wrongAccount("it has none of the nodes' instances, such as " + ids[0])
}

// byOnlyCluster takes the region's one EKS cluster, where no kubeconfig could mean another.
func (s *search) byOnlyCluster(ctx context.Context) error {
	if s.target.Server != "" {
		return nil
	}
	var names []string
	for p := eks.NewListClustersPaginator(s.eks, &eks.ListClustersInput{}); p.HasMorePages(); {
		page, err := p.NextPage(ctx)
		if err != nil {
			return s.tolerate(ctx, "eks:ListClusters", err)
		}
		names = append(names, page.Clusters...)
	}
	if len(names) > 1 {
		return &notLocated{"pass --cluster-name with one of " + strings.Join(names, ", ")}
	}
	s.name = strings.Join(names, "")
	return nil
}

func (s *search) byEKS(ctx context.Context) error {
	c := s.begin(ctx, aws.EKSClusters, "eks:DescribeCluster")
	if !eksName.MatchString(s.name) {
		return nil
	}
	reply, err := s.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &s.name})
	if isGone(err) {
		s.add(c.end(c.covers(nil)))
		return nil
	}
	if err != nil {
		s.add(s.withoutNodeGroups(c.end(err)))
		if s.vpc != "" {
			return nil
		}
		return s.tolerate(ctx, c.read.Source, err)
	}
	// With nodes in another VPC it is a namesake of the cluster that they belong to.
	cluster := aws.ClusterFromAPI(reply.Cluster, c.origin())
	if cluster != nil && (s.vpc == "" || cluster.VPC == "" || cluster.VPC == s.vpc) {
		// In the account that the kubeconfig names, another endpoint is a cluster that was made again.
		if s.vpc == "" && s.target.Account == "" && s.serverIsEKS() && isEKS(cluster.Endpoint) &&
			eksID(s.target.Server) != eksID(cluster.Endpoint) {
			return s.wrongAccount(
				fmt.Sprintf(
					"its cluster %q has another endpoint than the kubeconfig, which is stale if the cluster was made again",
					s.name,
				),
			)
		}
		c.keep(cluster)
		// The API, unlike an old CLI, leaves the mode out only for a cluster from before there was a choice.
		cluster.AuthMode = cmp.Or(cluster.AuthMode, aws.ConfigMapMode)
		s.cluster, s.vpc = cluster, cmp.Or(s.vpc, cluster.VPC)
		if s.vpc == "" && len(cluster.Subnets) > 0 {
			if err := s.bySubnet(ctx, cluster.Subnets[0]); err != nil {
				return err
			}
		}
	}
	s.add(c.end(c.covers(nil)))
	return nil
}

// withoutNodeGroups has the failure to describe a cluster of EKS count for its node groups too. They are not asked for then,
// since nothing shows that they are not a namesake's.
func (s *search) withoutNodeGroups(failed *snapshot.Read) *snapshot.Read {
	seen := snapshot.Build(s.target.Kubernetes(kube.ServerVersions, kube.Nodes))
	if s.wants(aws.NodeGroups) && (s.serverIsEKS() || controllers.IsEKS(seen).Is(true)) {
		failed.Lists = append(failed.Lists, snapshot.List{Kind: aws.NodeGroups, Failure: failed.Lists[0].Failure})
	}
	return failed
}

func (s *search) bySubnet(ctx context.Context, id string) error {
	reply, err := s.ec2.DescribeSubnets(ctx, &ec2.DescribeSubnetsInput{Filters: filter("subnet-id", id)})
	if err == nil && len(reply.Subnets) > 0 {
		s.vpc = text(reply.Subnets[0].VpcId)
	}
	return s.tolerate(ctx, "ec2:DescribeSubnets", err)
}
