package userdata

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const boot = "/etc/eks/bootstrap.sh "

func TestWhatAVariableHolds(t *testing.T) {
	const first, second, computed = "dns=10.0.0.10", "dns=10.1.0.10", "dns=?"
	expect(t, "#!/bin/bash\nset -euo pipefail\nIP=10.0.0.10\n%s\n"+boot+`--dns-cluster-ip "$IP"`, []example{
		{"quotes and escapes", `N=1; IP='10.'"${N}"\.0.10`, second},
		{"appending", `IP=10.1; IP+=.0.10`, second},
		{"a command's output", "IP=`curl x`.10", computed},
		{"a template's variable", `IP=${dns_ip}`, computed},
		{"a default", `IP=${DNS:-10.1.0.10}`, second},
		{"a default that is not needed", `IP=${IP:-10.1.0.10}`, first},
		{"an assigned default", `IP=; : "${IP:=10.1.0.10}"`, second},
		{"a default after unseen code", `. /etc/site; IP=${DNS:-10.1.0.10}`, computed + " open unseen"},
		{"a default for what the shell sets", `IP=${HOSTNAME:-10.1.0.10}`, computed},
		{"a pattern", `IP=${IP%0}`, computed},
		{"read", `read -r IP < /x`, computed},
		{"printf -v", `printf -v IP x`, computed},
		{"arithmetic", `N=0; ((N++)); IP=10.$N.0.10`, computed},
		{"a branch", `if [ -f /x ]; then IP=10.1.0.10; fi`, computed},
		{"a branch that is taken", `E=a; if [ "$E" = b ]; then IP=x; elif [[ -n $E ]]; then IP=10.1.0.10; else IP=y; fi`, second},
		{"a branch that is not", `E=; [[ ! -z $E ]] || IP=$IP; [ -n "$E" ] && IP=10.1.0.10`, first},
		{"a pattern in a test", `E=ab; [[ $E == a* ]] && IP=10.1.0.10`, computed},
		{"a test in a loop", `N=0; while true; do [ $N = 1 ] && IP=10.1.0.10; N=1; done`, computed},
		{"after a command", `mkdir /x && IP=10.1.0.10`, second},
		{"after a failure", `mkdir /x || IP=10.1.0.10`, computed},
		{"a case", `case $X in a) IP=10.1.0.10;; esac`, computed},
		{"unset in a branch", `[ -f /x ] && unset IP; IP=${IP:-10.1.0.10}`, computed},
		{"a subshell", `(IP=10.1.0.10); X=$(IP=10.1.0.10); echo | IP=10.1.0.10`, first},
		{"one command's environment", `IP=10.1.0.10 ls; env IP=10.1.0.10 ls`, first},
		{"a function", `f() { IP=$1; }; f 10.1.0.10`, second},
		{"a function that is not called", `f() { IP=10.1.0.10; }`, first},
		{"a local variable", `f() { local IP=10.1.0.10; }; f`, first},
		{"a return", `f() { return; IP=10.1.0.10; }; f`, first},
		{"an early return", `f() { if [ -f /x ]; then return; fi; IP=10.1.0.10; }; f`, computed},
		{"a guard that exits", `[ -f /x ] || exit 1; IP=10.1.0.10`, second},
		{"a sourced file", "echo IP=10.1.0.10 > /env; source /env", second},
		{
			"a sourced file with a computed line",
			"cat > /env <<EOF\nIP=10.1.0.10\n$(curl x)\nEOF\n. /env",
			computed + " open unseen",
		},
		{"exports that are computed", `export $(cat /env)`, computed + " open"},
		{"eval", `eval "IP=10.1.0.10"`, second},
	})
}

func TestCallsOfTheBootstrapScript(t *testing.T) {
	expect(t, "#!/bin/bash\n%s\n", []example{
		{
			"every option in use",
			boot + "--apiserver-endpoint https://a.example/ \\\n --b64-cluster-ca x --service-ipv4-cidr 10.0.0.0/16 prod",
			"api=https://a.example ca=<no certificate> name=prod range=10.0.0.0/16 rangeOption=10.0.0.0/16",
		},
		{"options in one variable", `A="prod --dns-cluster-ip 10.0.0.10"; ` + boot + `$A`, "dns=10.0.0.10 name=prod"},
		{
			"options in an array",
			`A=(prod); A+=(--kubelet-extra-args "--max-pods=9 --v=2"); E=(); ` + boot + `"${E[@]}" "${A[@]}"`,
			"name=prod --max-pods=9 --v=",
		},
		{
			"a function's arguments",
			`join() { ` + boot + `"$@"; }; join prod --dns-cluster-ip 10.0.0.10`,
			"dns=10.0.0.10 name=prod",
		},
		{"an empty value", `E=; ` + boot + `--dns-cluster-ip "$E" prod`, "name=prod"},
		{
			"an empty value without quotes",
			`E=; ` + boot + `prod --dns-cluster-ip $E --use-max-pods`,
			"dns=--use-max-pods name=prod",
		},
		{"an equals sign", boot + "prod --dns-cluster-ip=10.0.0.10", "name=prod stray=--dns-cluster-ip"},
		{"computed options", boot + "prod $(cat /options)", "name=prod open"},
		{
			"a computed label",
			boot + `prod --kubelet-extra-args "--node-labels=zone=$(curl x),a=b"`,
			"name=prod --node-labels=zone,a=b",
		},
		{"an exported default", "export SERVICE_IPV4_CIDR=10.0.0.0/16\n" + boot + "prod", "name=prod range=10.0.0.0/16"},
		{"a default that is not exported", "SERVICE_IPV4_CIDR=10.0.0.0/16\n" + boot + "prod", "name=prod"},
		{"declare -x", "declare -x DNS_CLUSTER_IP=10.0.0.10\n" + boot + "prod", "dns=10.0.0.10 name=prod"},
		{"set -ea", "set -ea; DNS_CLUSTER_IP=10.0.0.10\n" + boot + "prod", "dns=10.0.0.10 name=prod"},
		{"sudo drops the environment", "export DNS_CLUSTER_IP=10.0.0.10\nsudo " + boot + "prod", "name=prod"},
		{"sudo -E keeps it", "DNS_CLUSTER_IP=10.0.0.10 sudo -E bash -eo pipefail " + boot + "prod", "dns=10.0.0.10 name=prod"},
		{"in a pipeline", boot + "prod 2>&1 | tee /var/log/join", "name=prod"},
		{"in a branch", "[ -f /done ] || " + boot + "prod", "name=prod conditional"},
		{"after exit", "exit 0\n" + boot + "prod", ""},
		{"commented out", "# " + boot + "prod", ""},
		{"only printed", "echo " + boot + "prod", ""},
		{
			"in a script that is written and run",
			"N=prod\ncat <<EOF >join.sh\nIP=10.0.0.10\n" + boot + "$N --dns-cluster-ip \\$IP\nEOF\nchmod +x join.sh; ./join.sh",
			"dns=10.0.0.10 name=prod",
		},
		{"in a quoted document", "N=prod\nbash <<'EOF'\n" + boot + "$N\nEOF", "name=?"},
		{"in a script that is edited", "echo '" + boot + "prod' > /j; sed -i s/a/b/ /j; sh /j", "unseen"},
		{"in a fetched script", "curl https://example.com | bash", "unseen"},
		{
			"after an edit of it",
			"cat <<-EOF > /etc/profile.d/b.sh\n\texport A=b\n\tEOF\nsed -i '/^set/a source /etc/profile.d/b.sh' " + boot,
			"edits",
		},
		{"beside registry credentials", "echo {} > /var/lib/kubelet/config.json\n" + boot + "prod", "name=prod"},
		{"a syntax error", boot + "prod 'open", "unseen edits"},
	})
}

func TestDropInsForNodeadm(t *testing.T) {
	const target, want = "/etc/eks/nodeadm.d/a.yaml", "name=prod range=10.0.0.0/16"
	expect(t, "#!/bin/bash\nmkdir -p /etc/eks/nodeadm.d\n%s\n", []example{
		{"redirected", "cat > " + target + " <<EOF\n" + nodeConfig + "EOF", want},
		{"through tee", "cat <<EOF | sudo tee " + target + " >/dev/null\n" + nodeConfig + "EOF", want},
		{"indented with tabs", "cat <<-EOF >" + target + "\n\t" + strings.ReplaceAll(nodeConfig, "\n", "\n\t") + "EOF", want},
		{"moved there", "cat >/tmp/a <<EOF\n" + nodeConfig + "EOF\nmv /tmp/a " + target, want},
		{"named to nodeadm", "cat >/a <<EOF\n" + nodeConfig + "EOF\nnodeadm init -c file:///a", want},
		{"under a name that nodeadm passes over", "echo x > " + target + ".off", ""},
		{
			"a computed value",
			"cat >" + target + " <<EOF\n" + nodeConfigHeader + "spec: {kubelet: {config: {maxPods: $(cat /pods)}}}\nEOF",
			"maxPods=?",
		},
		{"a computed line", "cat >" + target + " <<EOF\n" + nodeConfig + "$(more)\nEOF", "unseen edits"},
		{"a computed section", "cat >" + target + " <<EOF\n" + nodeConfigHeader + "spec:\n  $(more)\nEOF", "unseen edits"},
		{"in a branch", "if [ -f /x ]; then tee " + target + " <<EOF\n" + nodeConfig + "EOF\nfi", "unseen edits"},
		{"a command's output", "curl x > " + target, "unseen edits"},
		{"fetched", "aws s3 cp s3://b/a.yaml /etc/eks/nodeadm.d/", "edits"},
	})
}

// The layout is eksctl's: variables in one file, a helper that sources it, and a merge into the kubelet's configuration.
const eksctlLayout = `#cloud-config
runcmd:
- [/var/lib/cloud/scripts/eksctl/join.sh]
write_files:
- {path: /etc/eksctl/kubelet-extra.json, content: '%s'}
- {path: /etc/eksctl/kubelet.env, content: "CLUSTER_NAME=prod\nCLUSTER_DNS=10.0.0.10\nLABELS=a=b\nTAINTS="}
- path: /var/lib/cloud/scripts/eksctl/helper.sh
  content: |
    source /etc/eksctl/kubelet.env
    ask() { curl -s "http://metadata.invalid/$1"; }
    PODS="${PODS:-}"
    FLAGS=("--node-labels=${LABELS},id=$(ask instance-id)")
    [[ -n "${TAINTS}" ]] && FLAGS+=("--register-with-taints=${TAINTS}")
    [[ -n "${PODS}" ]] && FLAGS+=("--max-pods=${PODS}")
    EXTRA="${FLAGS[@]}"
    CONFIG=/etc/kubernetes/kubelet/kubelet-config.json
- path: /var/lib/cloud/scripts/eksctl/join.sh
  content: |
    #!/bin/bash
    source /var/lib/cloud/scripts/eksctl/helper.sh
    /etc/eks/bootstrap.sh "${CLUSTER_NAME}" --dns-cluster-ip "${CLUSTER_DNS:-}" --kubelet-extra-args "${EXTRA}"
    jq -s '.[0] * .[1]' "${CONFIG}" /etc/eksctl/kubelet-extra.json > /tmp/merged.json
    mv /tmp/merged.json "${CONFIG}"
    systemctl restart kubelet
`

func TestEksctl(t *testing.T) {
	expect(t, eksctlLayout, []example{
		{"nothing extra", "{}", "dns=10.0.0.10 name=prod --node-labels=a=b,id"},
		{
			"an extra address",
			`{"clusterDNS": ["169.254.20.10"]}`,
			"dns=10.0.0.10 name=prod clusterDNS=169.254.20.10 --node-labels=a=b,id",
		},
	})
}

func TestNothingIsRunOrRead(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "env"), []byte("N=prod"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("N", "prod")
	t.Chdir(dir)
	got := summary(
		read(
			"#!/bin/bash\ntouch made; echo > made; : $(touch made) <(touch made); . ./env\n" + boot +
				"$N --dns-cluster-ip $(<env)",
		),
	)
	if _, err := os.Stat("made"); !errors.Is(err, fs.ErrNotExist) || got != "dns=? name=? open unseen" {
		t.Errorf("got %q, and for the file %v", got, err)
	}
}
