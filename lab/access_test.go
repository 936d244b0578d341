package lab

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeseam/kubeseam/internal/check"
)

// awsProxy stands in front of moto, and returns the variable that leads kubeseam to it.
// A request goes through unless intercept has answered it.
func awsProxy(t testing.TB, intercept func(w http.ResponseWriter, r *http.Request, body []byte) (answered bool)) string {
	t.Helper()
	moto := httputil.NewSingleHostReverseProxy(must(url.Parse(os.Getenv("AWS_ENDPOINT_URL")))(t))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); !intercept(w, r, body) {
			moto.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return "AWS_ENDPOINT_URL=" + server.URL
}

func denying(t *testing.T, action string) string {
	t.Helper()
	return awsProxy(t, func(w http.ResponseWriter, _ *http.Request, body []byte) bool {
		if form, _ := url.ParseQuery(string(body)); form.Get("Action") != action {
			return false
		}
		w.WriteHeader(http.StatusForbidden)
		_, _ = fmt.Fprint(w, "<Response><Errors><Error><Code>UnauthorizedOperation</Code></Error></Errors></Response>")
		return true
	})
}

func TestAccess(t *testing.T) {
	c := newCluster(t)
	c.tagRoles()
	c.addWorkers()
	c.startCloudController(c.subnets["private-a"])
	service := c.addService(serviceFor("web", "web", corev1.ServiceTypeLoadBalancer, nil))
	eventually(t, "the Service has an address", func() bool { return c.hasAddress(service) })
	kubeseam(t, "check", "--strict", "--live", servingCertificate, skipControlPlane).expect(t, 0)

	t.Run("a denied AWS call is unknown", func(t *testing.T) {
		proxy := denying(t, "DescribeRouteTables")
		kubeseam(
			t,
			proxy,
			"check",
		).expect(t, 0, "lb-public-in-private-subnet, node-no-egress and cidr-overlap need route tables", "ec2:DescribeRouteTables")
		kubeseam(t, proxy, "check", "--strict", "--live", servingCertificate, skipControlPlane).expect(t, 3)
	})

	t.Run("a denied list is unknown", func(t *testing.T) {
		c.allow("reader", rbacv1.PolicyRule{Verbs: []string{"list"}, APIGroups: []string{""}, Resources: []string{"nodes"}})
		r := kubeseam(t, "check", "--as", "reader", "-o", "json").expect(t, 0, "permission to list services in all namespaces").
			report(t)
		decidedByNodesAndAWS := []string{
			"shared-subnet-deletable",
			"node-provider-id-missing",
			"vpc-dns-disabled",
			"node-name-mismatch",
			"kubelet-args-rejected",
			"node-no-egress",
			"cni-missing",
			"node-template-unlaunchable",
			"bootstrap-failed",
			// These apply only to EKS, or to Windows.
			"user-data-mismatch",
			"node-role-unmapped",
			"kubeconfig-stale",
			"admin-lockout",
			"windows-node-unprepared",
			"pod-identity-broken",
			"fargate-profile-mismatch",
			// These need custom resources that the lab does not serve, a plan, or declared needs.
			"need-unmet",
			"acme-challenge-blocked",
			"gateway-unserved",
			"karpenter-selector-mismatch",
			"plan-replaces-cluster",
			"plan-closes-endpoint",
			"plan-duplicates-sg-rule",
			"spec-subnet-conflict",
			"plan-rejected",
			"plan-destroy-blocked",
			"api-version-removed",
			"upgrade-drain-blocked",
		}
		for _, outcome := range r.Checks {
			if (outcome.Status == check.Undecided) == slices.Contains(decidedByNodesAndAWS, outcome.Check) {
				t.Errorf("%s is %s without the Services", outcome.Check, outcome.Status)
			}
		}
	})

	t.Run("without credentials the Kubernetes side is checked", func(t *testing.T) {
		o := kubeseam(t, "AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=",
			"check").expect(t, 0, "no AWS credentials were found", "access to AWS")
		if strings.Count(o.stderr, "\n") != 1 {
			t.Errorf("want one sentence, got %q", o.stderr)
		}
	})

	t.Run("without a kubeconfig the AWS side is checked", func(t *testing.T) {
		kubeseam(t, "KUBECONFIG=/dev/null", "check", "--cluster-name",
			clusterName).expect(t, 0, "no kubeconfig was found", "No findings in demo")
	})

	t.Run("another account's data is not used", func(t *testing.T) {
		proxy := awsProxy(t, func(_ http.ResponseWriter, r *http.Request, _ []byte) bool {
			r.Header.Set("x-moto-account-id", "999999999999")
			return false
		})
		for _, input := range kubeseam(t, proxy, "check", "-o", "json").expect(t, 2, "does not hold this cluster").report(t).Inputs {
			if input.Kind == "AWS" && input.Status == "read" {
				t.Errorf("%s was used", input.Source)
			}
		}
	})
}

// allow gives a user the rules until the test ends.
func (c *cluster) allow(user string, rules ...rbacv1.PolicyRule) {
	ctx, rbac, meta := c.t.Context(), c.kube.RbacV1(), metav1.ObjectMeta{Name: user}
	must(rbac.ClusterRoles().Create(ctx, &rbacv1.ClusterRole{ObjectMeta: meta, Rules: rules}, metav1.CreateOptions{}))(c.t)
	must(rbac.ClusterRoleBindings().Create(ctx, &rbacv1.ClusterRoleBinding{
		ObjectMeta: meta,
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: user}},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: user},
	}, metav1.CreateOptions{}))(c.t)
	c.t.Cleanup(func() {
		_ = rbac.ClusterRoleBindings().Delete(context.WithoutCancel(ctx), user, metav1.DeleteOptions{})
		_ = rbac.ClusterRoles().Delete(context.WithoutCancel(ctx), user, metav1.DeleteOptions{})
	})
}
