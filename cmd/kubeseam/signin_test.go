package main

import (
	"encoding/base64"
	"net/http"
	"os/exec"
	"strings"
	"testing"
)

const checkDNS = "check --only vpc-dns-disabled --verbose"

// expectReadAsCluster requires that the cluster's account was read, and with its own key.
func (d *desk) expectReadAsCluster() {
	d.Helper()
	if calls := d.aws.callsOf("DescribeVpcAttribute"); len(calls) == 0 || calls[0].key != clusterKey {
		d.Errorf("the VPC was read with %+v", calls)
	}
}

func TestAProfileWithMFAAsksForItsCodeOnce(t *testing.T) {
	const device = "arn:aws:iam::" + homeAccount + ":mfa/me"
	d := newDesk(t)
	d.useProfile("role_arn = " + readerRole + "\nmfa_serial = " + device + "\nregion = eu-west-1")
	d.expect("123456\n", checkDNS, 0, "Enter MFA code for "+device)
	if calls := d.aws.callsOf("AssumeRole"); len(calls) != 1 || calls[0].form.Get("TokenCode") != "123456" ||
		calls[0].form.Get("SerialNumber") != device {
		t.Errorf("got %+v", calls)
	}
	d.expectReadAsCluster()
	d.expect("", checkDNS, 2, "needs an MFA code", "export-credentials")
}

func TestARoleProfileNeedsNoRegionOfItsOwn(t *testing.T) {
	for name, flags := range map[string]string{"the flag's": " --region eu-west-1", "the nodes'": ""} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.useProfile("role_arn = " + readerRole)
			d.expect("", checkDNS+flags, 0)
			if calls := d.aws.callsOf("AssumeRole"); len(calls) != 1 || calls[0].region != "eu-west-1" {
				t.Errorf("got %+v", calls)
			}
			d.expectReadAsCluster()
		})
	}
}

func TestAPodsRoleIsAssumedAtTheGivenEndpoint(t *testing.T) {
	d := newDesk(t)
	delete(d.variables, "AWS_ACCESS_KEY_ID")
	d.variables["AWS_ROLE_ARN"], d.variables["AWS_WEB_IDENTITY_TOKEN_FILE"] = readerRole, d.write("token", "t")
	d.expect("", checkDNS, 0)
	d.expectReadAsCluster()
}

func TestARoleThatIsDeniedHasNotExpired(t *testing.T) {
	d := newDesk(t)
	d.useProfile("role_arn = arn:aws:iam::" + clusterAccount + ":role/admin\nregion = eu-west-1")
	if said := d.expect("", checkDNS, 2, "role cannot be assumed", "not authorized to perform: sts:AssumeRole"); strings.Contains(
		said, "expired") {
		t.Error(said)
	}
}

// execAs is the entry that aws eks update-kubeconfig --role-arn writes, with a stand-in for the AWS CLI.
func (d *desk) execAs(role string) {
	if _, err := exec.LookPath("sh"); err != nil {
		d.Skip("needs a shell")
	}
	d.write("token.sh",
		`echo '{"apiVersion": "client.authentication.k8s.io/v1beta1", "kind": "ExecCredential", "status": {"token": "t"}}'`)
	d.signInWith(
		"exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: sh, args: [token.sh, eks, get-token, --cluster-name, prod, --role-arn, '" +
			role + "']}",
	)
}

func TestTheKubeconfigsRoleReachesTheClustersAccount(t *testing.T) {
	t.Run("from another account", func(t *testing.T) {
		d := newDesk(t)
		d.variables["AWS_ACCESS_KEY_ID"] = homeKey
		d.execAs(readerRole)
		d.expect("", checkDNS, 0)
		d.expectReadAsCluster()
	})
	t.Run("one that cannot be assumed is named", func(t *testing.T) {
		const role = "arn:aws:iam::" + clusterAccount + ":role/admin"
		d := newDesk(t)
		d.variables["AWS_ACCESS_KEY_ID"] = homeKey
		d.execAs(role)
		d.expect("", checkDNS, 2, "cannot assume the kubeconfig's role "+role)
	})
	// Such a role is often good for nothing but signing in to Kubernetes.
	t.Run("it is not used in the user's own account", func(t *testing.T) {
		d := newDesk(t)
		d.execAs(readerRole)
		d.expect("", checkDNS, 0)
		if calls := d.aws.callsOf("AssumeRole"); len(calls) > 0 {
			t.Errorf("got %+v", calls)
		}
	})
}

func TestAKubeconfigSignsInThroughOIDC(t *testing.T) {
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp": 32472144000}`)) + ".c2ln"
	d := newDesk(t)
	d.cluster.refuse = func(r *http.Request) int {
		if r.Header.Get("Authorization") != "Bearer "+token {
			return http.StatusUnauthorized
		}
		return 0
	}
	d.signInWith(
		"auth-provider: {name: oidc, config: {idp-issuer-url: 'https://127.0.0.1:1', client-id: kubectl, id-token: " + token +
			"}}",
	)
	if said := d.expect("", checkDNS+" -o json", 0); strings.Contains(said, token) {
		t.Errorf("the token is in the report: %s", said)
	}
	d.expectReadAsCluster()
}
