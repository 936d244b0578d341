package awsapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/aws/smithy-go"

	"github.com/kubeseam/kubeseam/internal/cluster"
	"github.com/kubeseam/kubeseam/internal/kinds/aws"
	"github.com/kubeseam/kubeseam/internal/kinds/kube"
	"github.com/kubeseam/kubeseam/internal/snapshot"
	"github.com/kubeseam/kubeseam/internal/testenv"
)

// An api answers one action with a status and a body.
type api func(form url.Values) (int, string)

func ec2Reply(body string) (int, string) { return http.StatusOK, "<Response>" + body + "</Response>" }

func queryReply(form url.Values, body string) (int, string) {
	return http.StatusOK, fmt.Sprintf("<Response><%sResult>%s</%[1]sResult></Response>", form.Get("Action"), body)
}

func refusal(status int, code string) (int, string) {
	return status, fmt.Sprintf(
		"<Response><Errors><Error><Code>%s</Code></Error></Errors><Error><Code>%[1]s</Code></Error></Response>", code)
}

// An account holds the one instance of the cluster prod, which is not EKS's, and whatever a test adds.
type account struct {
	apis  map[string]api
	mu    sync.Mutex
	calls map[string][]url.Values
	// arns names whose policies are read.
	arns []string
	// ends names the far ends.
	ends []string
}

// actionOf also fills the request's form with its region, and with the strings of a body in JSON.
func actionOf(r *http.Request) string {
	action := cmp.Or(r.FormValue("Action"), strings.TrimPrefix(path.Ext(r.Header.Get("X-Amz-Target")), "."), r.URL.Path)
	var fields map[string]any
	_ = json.NewDecoder(r.Body).Decode(&fields) // other bodies leave it empty
	for name, value := range fields {
		r.Form.Set(name, fmt.Sprint(value))
	}
	r.Form.Set("Region", strings.Split(r.Header.Get("Authorization"), "/")[2])
	return action
}

func newAccount() *account {
	return &account{calls: map[string][]url.Values{}, apis: map[string]api{
		"GetCallerIdentity": func(form url.Values) (int, string) { return queryReply(form, "<Account>111122223333</Account>") },
		"DescribeInstances": func(url.Values) (int, string) {
			return ec2Reply(`<reservationSet><item><instancesSet><item><instanceId>i-1</instanceId><vpcId>vpc-1</vpcId>
				<tagSet><item><key>kubernetes.io/cluster/prod</key></item></tagSet></item></instancesSet></item></reservationSet>`)
		},
		"DescribeLoadBalancers": func(form url.Values) (int, string) { return queryReply(form, "") },
		"/clusters/prod":        func(url.Values) (int, string) { return http.StatusNotFound, `{"__type": "ResourceNotFoundException"}` },
	}}
}

func (a *account) read(t *testing.T, target Target, kinds ...snapshot.Kind) (Result, *snapshot.Snapshot) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		action := actionOf(r)
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.calls[action] = append(a.calls[action], r.Form); a.apis[action] == nil {
			t.Errorf("unexpected call of %s", action)
			return
		}
		status, body := a.apis[action](r.Form)
		if status == http.StatusMovedPermanently {
			w.Header().Set("X-Amz-Bucket-Region", body)
			body = ""
		}
		w.WriteHeader(status)
		_, _ = fmt.Fprint(w, body)
	}))
	defer server.Close()
	testenv.Isolate(t)
	t.Setenv("AWS_ENDPOINT_URL", server.URL)

	nodes := &snapshot.Read{}
	nodes.Add(kube.Nodes, &kube.Node{Meta: kube.Meta{Name: "n"}, ProviderID: "aws:///eu-west-1a/i-1"})
	if target.Kubernetes == nil {
		target.Kubernetes = func(...snapshot.Kind) []*snapshot.Read { return []*snapshot.Read{nodes} }
	}
	result := Read(t.Context(), Options{}, target, kinds, func(int) {})
	result.WithoutCluster()
	result.ReadFarEnds(t.Context(), a.ends)
	result.ReadPolicies(t.Context(), a.arns)
	return result, cluster.Build(result.Reads, snapshot.Options{}).After
}

func TestEveryPageOfTheVPCIsReadThroughThrottling(t *testing.T) {
	a := newAccount()
	a.apis["DescribeSubnets"] = func(form url.Values) (int, string) {
		token := form.Get("NextToken")
		switch {
		case form.Get("Filter.1.Value.1") != "vpc-1" || form.Get("MaxResults") == "":
			t.Errorf("not filtered and paged: %v", form)
		case len(a.calls["DescribeSubnets"]) == 1:
			return refusal(http.StatusServiceUnavailable, "RequestLimitExceeded")
		case token == "":
			return ec2Reply("<subnetSet/><nextToken>second</nextToken>")
		}
		return ec2Reply("<subnetSet><item><subnetId>subnet-1</subnetId><vpcId>vpc-1</vpcId></item></subnetSet>")
	}
	if result, s := a.read(t, Target{}, aws.Subnets); len(aws.Subnets.In(s, "vpc-1").Or(nil)) != 1 || result.Name != "prod" {
		t.Errorf("got %+v in %q", aws.Subnets.Seen(s), result.Name)
	}
}

func TestADeniedCallNamesItsPermission(t *testing.T) {
	a := newAccount()
	a.apis["DescribeSubnets"] = func(url.Values) (int, string) { return refusal(http.StatusForbidden, "UnauthorizedOperation") }
	result, s := a.read(t, Target{}, aws.Subnets)
	if gap := aws.Subnets.In(s, "vpc-1").Gap(); gap == nil || !strings.Contains(gap.Get, "ec2:DescribeSubnets") {
		t.Errorf("got %+v", gap)
	}
	if slices.ContainsFunc(result.Reads, func(r *snapshot.Read) bool { return r.Fatal }) {
		t.Error("a denial fails the run")
	}
}

func TestAnotherAccountIsNotRead(t *testing.T) {
	empty := newAccount()
	empty.apis["DescribeInstances"] = func(url.Values) (int, string) { return ec2Reply("") }
	for name, test := range map[string]struct {
		account *account
		target  Target
	}{
		"by the kubeconfig's ARN": {newAccount(), Target{Account: "999999999999"}},
		"by the nodes":            {empty, Target{NameHint: "prod"}},
	} {
		result, _ := test.account.read(t, test.target, aws.Subnets)
		if len(result.Reads) != 1 || !result.Reads[0].Fatal || result.Reads[0].Yields() ||
			!strings.Contains(result.Reads[0].Detail, "does not hold this cluster") {
			t.Errorf("%s: got %+v", name, result.Reads[0])
		}
	}
}

func TestANamesakeInEKSIsNotTheCluster(t *testing.T) {
	a := newAccount()
	a.apis["/clusters/prod"] = func(url.Values) (int, string) {
		return http.StatusOK, `{"cluster": {"name": "prod", "resourcesVpcConfig": {"vpcId": "vpc-2"}}}`
	}
	if _, s := a.read(t, Target{}); len(aws.EKSClusters.Seen(s)) != 0 {
		t.Errorf("got %+v", aws.EKSClusters.Seen(s)[0])
	}
}

func TestTagsAreBatchedAndHealthIsReadOnlyForTheCluster(t *testing.T) {
	const balancers = 45
	a := newAccount()
	a.apis["DescribeLoadBalancers"] = func(form url.Values) (int, string) {
		members := "<member><LoadBalancerName>elsewhere</LoadBalancerName><VPCId>vpc-2</VPCId></member>"
		for i := range balancers {
			members += fmt.Sprintf(
				"<member><LoadBalancerName>lb-%d</LoadBalancerName><VPCId>vpc-1</VPCId><Instances><member/></Instances></member>",
				i,
			)
		}
		return queryReply(form, "<LoadBalancerDescriptions>"+members+"</LoadBalancerDescriptions>")
	}
	a.apis["DescribeTags"] = func(form url.Values) (int, string) {
		members := ""
		for key, names := range form {
			owner := map[bool]string{true: "prod", false: "other"}[names[0] == "lb-7"]
			if names[0] == "lb-44" {
				return refusal(http.StatusBadRequest, "LoadBalancerNotFound") // deleted since it was listed
			} else if strings.HasPrefix(key, "LoadBalancerNames.") {
				members += fmt.Sprintf(
					"<member><LoadBalancerName>%s</LoadBalancerName><Tags><member><Key>kubernetes.io/cluster/%s</Key></member></Tags></member>",
					names[0],
					owner,
				)
			}
		}
		return queryReply(form, "<TagDescriptions>"+members+"</TagDescriptions>")
	}
	a.apis["DescribeInstanceHealth"] = func(form url.Values) (int, string) { return queryReply(form, "") }

	_, s := a.read(t, Target{}, aws.ClassicBalancers, aws.BalancerTags, aws.InstanceHealth)
	// Three batches, and then one by one the five of the batch that failed.
	if len(aws.ClassicBalancers.Seen(s)) != balancers || len(aws.BalancerTags.Seen(s)) != balancers-1 ||
		len(a.calls["DescribeTags"]) != 3+5 {
		t.Errorf("%d load balancers, %d with tags, in %d calls", len(aws.ClassicBalancers.Seen(s)), len(aws.BalancerTags.Seen(s)),
			len(a.calls["DescribeTags"]))
	}
	if _, ok := aws.InstanceHealth.Find(s, "lb-7"); !ok || len(a.calls["DescribeInstanceHealth"]) != 1 {
		t.Errorf("health was read with %v", a.calls["DescribeInstanceHealth"])
	}
}

func TestTheKubeconfigsProfileYieldsToTheUser(t *testing.T) {
	testenv.Isolate(t)
	hinted := Options{ProfileHint: "hinted"}
	if got := hinted.profile(); got != "" {
		t.Errorf("beside keys in the environment: got %q", got)
	}
	t.Setenv("AWS_ACCESS_KEY_ID", "")
	if flagged := (Options{Profile: "flag", ProfileHint: "hinted"}); hinted.profile() != "hinted" || flagged.profile() != "flag" {
		t.Errorf("got %q and %q", hinted.profile(), flagged.profile())
	}
}

func TestANamesakeIsToldByADualStackEndpoint(t *testing.T) {
	for id, isTheCluster := range map[string]bool{"aaaa": true, "bbbb": false} {
		a := newAccount()
		a.apis["DescribeInstances"] = func(url.Values) (int, string) { return ec2Reply("") }
		a.apis["/clusters/prod"] = func(url.Values) (int, string) {
			return http.StatusOK, `{"cluster": {"name": "prod", "endpoint": "https://AAAA.gr7.eu-west-1.eks.amazonaws.com", "resourcesVpcConfig": {"vpcId": "vpc-1"}}}`
		}
		target := Target{NameHint: "prod", Region: "eu-west-1", Server: "https://" + id + ".gr7.eks-cluster.eu-west-1.api.aws"}
		target.Kubernetes = func(...snapshot.Kind) []*snapshot.Read { return nil }
		if result, _ := a.read(t, target); result.Reads[0].Fatal == isTheCluster {
			t.Errorf("%s: got %+v", id, result.Reads[0])
		}
	}
}

func TestADeniedWriteNamesTheActionThatAWSNames(t *testing.T) {
	const message = "User: me is not authorized to perform: iam:PassRole on resource: node because no identity-based policy allows the iam:PassRole action"
	err := &smithy.OperationError{
		ServiceID:     "EKS",
		OperationName: "CreateAccessEntry",
		Err:           &smithy.GenericAPIError{Code: "AccessDeniedException", Message: message},
	}
	if failure, _ := FailureOf(t.Context(),
		err); failure.Cause != "denied: needs the IAM permission iam:PassRole (AWS says: "+message+")" {
		t.Errorf("got %+v", failure)
	}
}
