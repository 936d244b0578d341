package bootstrap

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/kubeseam/kubeseam/internal/check"
	"github.com/kubeseam/kubeseam/internal/checks/node"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/machine"
	"github.com/kubeseam/kubeseam/internal/model/clusterdns"
	"github.com/kubeseam/kubeseam/internal/model/images"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/testcluster"
)

var imageOf = map[images.Family]string{
	images.AL2: testcluster.AL2, images.AL2023: testcluster.AL2023, images.Ubuntu: testcluster.Ubuntu,
	images.Bottlerocket: testcluster.Bottlerocket, images.Windows: testcluster.Windows,
}

// statuses runs the two checks on a group that boots with user data, in a cluster with a service range.
func statuses(t *rapid.T, serviceRange netip.Prefix, image, userData string) (all []check.Status) {
	c := clusterIn(serviceRange)
	testcluster.SelfManaged(image, userData)(c)
	selected, err := check.Select(node.Checks, []string{"cluster-dns-mismatch", "user-data-mismatch"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, outcome := range check.Run(selected, snapshot.Change{After: c.Snapshot(t)}, "").Outcomes {
		all = append(all, outcome.Status)
	}
	return all
}

func clusterIn(serviceRange netip.Prefix) *testcluster.Cluster {
	c, field := testcluster.OnManagedEKS(), "serviceIpv4Cidr"
	if serviceRange.Addr().Is6() {
		field = "serviceIpv6Cidr"
	}
	c.Described()["kubernetesNetworkConfig"] = testcluster.Object{field: serviceRange.String()}
	c.Services[1].Spec.ClusterIP = clusterdns.Tenth(serviceRange).String()
	testcluster.NeverJoined(c)
	c.Instances = nil
	return c
}

func TestChecksPassWhatIsPrinted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := fmt.Sprintf("10.%d.%d.0/%d", rapid.Byte().Draw(t, "second"), rapid.Byte().Draw(t, "third"),
			rapid.IntRange(12, 24).Draw(t, "bits"))
		if rapid.Bool().Draw(t, "IPv6") {
			text = fmt.Sprintf("fd%02x:%x::/108", rapid.Byte().Draw(t, "first"), rapid.Uint16().Draw(t, "group"))
		}
		serviceRange, word := netip.MustParsePrefix(text).Masked(), rapid.StringMatching(`[a-z0-9]([\w.-]{0,8}[a-z0-9])?`)
		eks, _ := aws.EKS(clusterIn(serviceRange).Snapshot(t))
		c, err := Request{Name: eks.ID}.Resolve(eks, "us-east-1")
		if err != nil {
			t.Fatal(err)
		}
		pair := word.Draw(t, "key") + "=" + word.Draw(t, "value")
		k, err := ParseKubelet([]string{pair}, []string{pair + ":NoSchedule"}, rapid.Int32Range(0, 250).Draw(t, "pods"))
		if err != nil {
			t.Fatal(err)
		}
		family := rapid.SampledFrom([]images.Family{images.AL2, images.AL2023, images.Ubuntu, images.Bottlerocket, images.Windows}).
			Draw(t, "family")
		userData, err := UserData(family, c, k)
		if got := statuses(t, serviceRange, imageOf[family], userData); err != nil || len(got) != 2 || got[0] != check.Passed ||
			got[1] != check.Passed {
			t.Fatalf("%v, %v for:\n%s", got, err, userData)
		}
		// The pass is earned: beside another cluster's range the same text fails.
		if got := statuses(t, netip.MustParsePrefix("192.168.0.0/16"), imageOf[family], userData); got[0] == check.Passed {
			t.Fatalf("passed in another range:\n%s", userData)
		}
	})
}

func TestResolveNeverGuesses(t *testing.T) {
	prefix, address := netip.MustParsePrefix, netip.MustParseAddr
	keep, noRange := func(*aws.EKSCluster) {}, func(c *aws.EKSCluster) { c.ServiceRange = netip.Prefix{} }
	for _, c := range []struct {
		request Request
		change  func(*aws.EKSCluster)
		want    string
	}{
		{Request{}, keep, testcluster.DNSAddress},
		{Request{}, noRange, "pass it with --service-cidr"},
		{Request{ServiceRange: prefix("10.50.0.0/16")}, noRange, "10.50.0.10"},
		{Request{ServiceRange: prefix("10.50.0.0/30")}, noRange, "neither in the service range"},
		{Request{ServiceRange: prefix("10.50.0.0/16")}, keep, "but EKS reports " + testcluster.ServiceRange},
		{Request{DNS: address("169.254.20.10")}, keep, "169.254.20.10"},
		{Request{DNS: address("172.20.0.10")}, keep, "neither in the service range"},
		{Request{DNS: address("fd00::a")}, keep, "neither in the service range"},
		{Request{}, func(c *aws.EKSCluster) { c.Endpoint = "https://a$(b)" }, "no usable API endpoint"},
		{Request{}, func(c *aws.EKSCluster) { c.CA = machine.Authority{} }, "no CA certificate"},
	} {
		eks, _ := aws.EKS(testcluster.OnManagedEKS().Snapshot(t))
		c.change(eks)
		cluster, err := c.request.Resolve(eks, "us-east-1")
		if (err == nil && cluster.DNS.String() != c.want) ||
			(err != nil && (!strings.Contains(c.want, " ") || !strings.Contains(err.Error(), c.want))) {
			t.Errorf("%+v gave %s and %v, want %s", c.request, cluster.DNS, err, c.want)
		}
	}
}

func TestUserDataFitsEC2(t *testing.T) {
	var labels []string
	for i := range 300 {
		labels = append(labels, fmt.Sprintf("label-%d=%s", i, strings.Repeat("x", 60)))
	}
	k, err := ParseKubelet(labels, nil, 0)
	if _, tooLong := UserData(images.AL2, Cluster{}, k); err != nil || tooLong == nil ||
		!strings.Contains(tooLong.Error(), "EC2 takes 16384") {
		t.Errorf("got %v and %v", err, tooLong)
	}
}

func TestPowerShellQuote(t *testing.T) {
	if got, want := PowerShellQuote("it's ‘$x’"), "'it''s ‘‘$x’’'"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
