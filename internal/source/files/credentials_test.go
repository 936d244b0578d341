package files

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"slices"
	"strings"
	"testing"

	"github.com/kubeseam/kubeseam/internal/kinds/machine"
)

// pemFile returns a key and then its certificate.
func pemFile(t *testing.T, subject string, names ...string) string {
	t.Helper()
	public, private, _ := ed25519.GenerateKey(nil) // it cannot fail
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: subject},
		DNSNames:              names,
		IsCA:                  subject == "kubernetes",
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})) +
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

func TestCertificates(t *testing.T) {
	reads, s := readAll(t, tree{
		"n/etc/kubernetes/pki/ca.crt":                      pemFile(t, "kubernetes"),
		"n/etc/kubernetes/pki/apiserver.crt":               pemFile(t, "kube-apiserver", "kubernetes.default", "lb.example"),
		"n/etc/kubernetes/pki/etcd/server.crt":             pemFile(t, "etcd", "localhost"),
		"n/var/lib/kubelet/pki/kubelet-client-current.pem": pemFile(t, "system:node:a"),
		"n/var/lib/kubelet/pki/kubelet-server-current.pem": pemFile(t, "system:node:b", "b"),
		"n/etc/kubernetes/kubelet.conf": strings.Replace(kubeconfig("api"), "'}",
			"', certificate-authority: /etc/kubernetes/pki/ca.crt}", 1),
	})
	expectMachine(t, reads, string(machine.CertifiedName)+": a", "kubelet calls api")
	if m := machine.Machines.Seen(s)[0]; !m.ControlPlane || m.Kubelet.Kubeconfig.CA.Fingerprints == "" {
		t.Errorf("got %+v with %+v", m, m.Kubelet.Kubeconfig)
	}
	if serving := machine.Certificates.Seen(s); len(serving) != 1 || serving[0].Root != "n" ||
		!slices.Contains(serving[0].Names, "lb.example") {
		t.Errorf("got %+v", serving)
	}
}

func TestAUsersKubeconfig(t *testing.T) {
	_, s := readOne(t, `apiVersion: v1
kind: Config
current-context: b
clusters:
- {name: 'arn:aws:eks:eu-west-1:111122223333:cluster/prod', cluster: {server: 'https://me:pass@a.example', certificate-authority-data: `+
		base64.StdEncoding.EncodeToString([]byte(pemFile(t, "kubernetes")))+`}}
- {name: b, cluster: {server: 'https://b.example:6443', certificate-authority-data: DATA+OMITTED}}
contexts:
- {name: a, context: {cluster: 'arn:aws:eks:eu-west-1:111122223333:cluster/prod', user: aws}}
- {name: b, context: {cluster: b, user: other}}
- {name: c, context: {cluster: b, user: authenticator}}
- {name: dangling, context: {cluster: gone}}
users:
- {name: aws, user: {exec: {command: aws, args: [eks, get-token, --role-arn, 'arn:aws:iam::111122223333:role/admin']}}}
- {name: other, user: {exec: {command: login, args: [token, -i, private]}}}
- {name: authenticator, user: {exec: {command: aws-iam-authenticator, args: [token, -i, test]}}}
`)
	contexts := machine.Kubeconfigs.Seen(s)
	if len(contexts) != 3 || len(machine.Machines.Seen(s)) != 0 {
		t.Fatalf("%d contexts and %d machines", len(contexts), len(machine.Machines.Seen(s)))
	}
	if c := contexts[0]; c.Server.URL() != "https://a.example" || c.Cluster != "prod" || c.Region != "eu-west-1" ||
		!strings.HasSuffix(c.Role, "/admin") ||
		c.CA.Fingerprints == "" ||
		c.Current {
		t.Errorf("got %+v", c)
	}
	if c := contexts[1]; !c.Current || c.Cluster != "" || c.CA.Fingerprints != "" || contexts[2].Cluster != "test" {
		t.Errorf("got %+v and %+v", c, contexts[2])
	}
}

func TestKubeadmConfiguration(t *testing.T) {
	for version, args := range map[string]string{"v1beta3": "{max-pods: '9'}", "v1beta4": "[{name: max-pods, value: '9'}]"} {
		header := "---\napiVersion: kubeadm.k8s.io/" + version + "\nkind: "
		_, s := readOne(
			t,
			header+"InitConfiguration\nnodeRegistration: {kubeletExtraArgs: "+args+"}\n"+header+
				"ClusterConfiguration\ncontrolPlaneEndpoint: lb.example\n"+
				"---\napiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nclusterDNS: [10.0.0.10]\n",
		)
		configs := machine.KubeadmConfigs.Seen(s)
		if len(configs) != 1 || len(machine.Machines.Seen(s)) != 0 {
			t.Fatalf("%s: %d configurations and %d machines", version, len(configs), len(machine.Machines.Seen(s)))
		}
		c := configs[0]
		if pods, _ := c.KubeletFlags.Last(
			"max-pods"); pods.Value != "9" || c.Endpoint.String() != "lb.example:6443" || c.ServiceRange != "10.96.0.0/12" ||
			c.KubeletConfig.Text(machine.ClusterDNS) != "10.0.0.10" {
			t.Errorf("%s: got %+v", version, c)
		}
	}
}
