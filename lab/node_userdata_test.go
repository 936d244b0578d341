package lab

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

const privateName = "ip-10-20-66-170.ec2.internal"

var imageNames = map[string]string{
	"al2":          "amazon-eks-node-1.32-v20250519",
	"al2023":       "amazon-eks-node-al2023-x86_64-standard-1.33-v20251103",
	"ubuntu":       "ubuntu-eks/k8s_1.31/images/hvm-ssd/ubuntu-focal-20.04-amd64-server-20250101",
	"bottlerocket": "bottlerocket-aws-k8s-1.33-x86_64-v1.49.0-713f44ce",
	"windows":      "Windows_Server-2022-English-Core-EKS_Optimized-1.33-2025.10.18",
}

// seededRange returns a range that EKS could have, and its DNS address as worked out on the text.
func seededRange(random *rand.Rand, isIPv6 bool) (serviceRange, dns string) {
	if isIPv6 {
		base := fmt.Sprintf("fd%02x:%x:%x::", random.IntN(256), 1+random.IntN(0xffff), 1+random.IntN(0xffff))
		return base + "/108", base + "a"
	}
	text := fmt.Sprintf("10.%d.%d.0/%d", 32+random.IntN(224), random.IntN(256), 12+random.IntN(13))
	prefix := netip.MustParsePrefix(text).Masked()
	return prefix.String(), strings.TrimSuffix(prefix.Addr().String(), "0") + "10"
}

// launch runs each file of Windows user data in a folder with the real PowerShell.
func launch(t *testing.T, folder string, answers ...string) (calls []map[string]string) {
	cmd := exec.CommandContext(t.Context(), filepath.Join(os.Getenv("KUBESEAM_LAB_CACHE"), "powershell/bin/pwsh"),
		"-NoProfile", "-NonInteractive", "-File", standIn("launch.ps1"), folder, strings.Join(answers, ","))
	cmd.Env = append(os.Environ(), "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", "POWERSHELL_TELEMETRY_OPTOUT=1")
	for line := range strings.Lines(run(t, cmd).expect(t, 0).stdout) {
		var call map[string]string
		if err := json.Unmarshal([]byte(line), &call); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		calls = append(calls, call)
	}
	return calls
}

// readers print what user data holds as JSON. They are Python's, so that no library reads back its own writing.
var readers = map[string]string{
	"bottlerocket": `import json, sys, tomllib; json.dump(tomllib.load(sys.stdin.buffer)["settings"]["kubernetes"], sys.stdout)`,
	"al2023": `import email, json, sys, yaml; m = email.message_from_file(sys.stdin); [p] = m.get_payload(); assert not m.defects
assert p.get_content_type() == "application/node.eks.aws"; json.dump(yaml.safe_load(p.get_payload())["spec"], sys.stdout)`,
}

func expectRead(t *testing.T, system, text, want string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "python", "-c", readers[system])
	cmd.Stdin = strings.NewReader(text)
	read := run(t, cmd).expect(t, 0).stdout
	var got, wanted any
	if json.Unmarshal([]byte(read), &got) != nil || json.Unmarshal([]byte(want), &wanted) != nil ||
		!reflect.DeepEqual(got, wanted) {
		t.Errorf("%s: read %s\nwant %s", system, read, want)
	}
}

func TestUserDataIsReadBack(t *testing.T) {
	const rangesPerFamily, flags = 4, "--node-labels=example.com/on=true,size=1e3 --register-with-taints=gpu:NoSchedule,os=x:NoExecute"
	a, random, moto, ca := newAccount(t), rand.New(rand.NewPCG(6, 4)), asEKS(t, nil), encodedCA(t)
	forWindows, wantOnWindows := t.TempDir(), []map[string]string(nil)
	for n := range 2 * rangesPerFamily {
		name, family := fmt.Sprint(n, "e1"), []string{"ipv4", "ipv6"}[n%2] // YAML would take the name for a number
		serviceRange, dns := seededRange(random, family == "ipv6")
		endpoint, saved := a.addClusterIn(name, serviceRange), t.TempDir()
		sh(t, saved, "export "+moto+"; aws eks describe-cluster --name "+name+" > cluster.json")
		writeFile(
			t,
			saved+"/groups.json",
			`{"AutoScalingGroups": [{"AutoScalingGroupName": "workers", "LaunchTemplate": {"LaunchTemplateId": "lt-1", "Version": "1"},
			"Tags": [{"Key": "kubernetes.io/cluster/`+name+`", "Value": "owned"}]}]}`,
		)
		for system, image := range imageNames {
			args := []string{
				moto, "node", "user-data", "--cluster-name", name, "--os", system, "--max-pods", "58",
				"--label", "size=1e3", "--label", "example.com/on=true", "--taint", "gpu:NoSchedule,os=x:NoExecute",
			}
			text := kubeseam(t, args...).expect(t, 0, serviceRange, dns).stdout
			writeFile(t, saved+"/images.json",
				fmt.Sprintf(`{"Images": [{"ImageId": %q, "Name": %q, "Public": true}]}`, eksImage, image))
			writeFile(
				t,
				saved+"/template.json",
				fmt.Sprintf(
					`{"LaunchTemplateVersions": [{"LaunchTemplateId": "lt-1", "LaunchTemplateName": "workers", "VersionNumber": 1,
				"LaunchTemplateData": {"ImageId": %q, "UserData": %q}}]}`,
					eksImage,
					strings.TrimSpace(kubeseam(t, append(args, "--base64")...).expect(t, 0).stdout),
				),
			)
			kubeseam(t, "check", "-o", "json", "--only", dnsCheck+",user-data-mismatch",
				saved).expectSound(t, dnsCheck, "user-data-mismatch")

			switch system {
			case "windows":
				writeFile(t, filepath.Join(forWindows, name+".txt"), text)
				wantOnWindows = append(wantOnWindows, map[string]string{
					"EKSClusterName":     name,
					"APIServerEndpoint":  endpoint,
					"Base64ClusterCA":    ca,
					"ServiceCIDR":        serviceRange,
					"DNSClusterIP":       dns,
					"KubeletExtraArgs":   "--hostname-override=" + privateName + " " + flags + " --max-pods=58",
					"KubeProxyExtraArgs": "--hostname-override=" + privateName,
				})
			case "bottlerocket":
				expectRead(
					t,
					system,
					text,
					fmt.Sprintf(
						`{"cluster-name": %q, "api-server": %q, "cluster-certificate": %q, "cluster-dns-ip": %q, "max-pods": 58,
					"node-labels": {"example.com/on": "true", "size": "1e3"}, "node-taints": {"gpu": [":NoSchedule"], "os": ["x:NoExecute"]}}`,
						name,
						endpoint,
						ca,
						dns,
					),
				)
			case "al2023":
				expectRead(
					t,
					system,
					text,
					fmt.Sprintf(`{"cluster": {"name": %q, "apiServerEndpoint": %q, "certificateAuthority": %q, "cidr": %q},
					"kubelet": {"config": {"clusterDNS": [%q], "maxPods": 58}, "flags": ["%s"]}}`, name, endpoint, ca, serviceRange, dns, strings.ReplaceAll(flags, " ", `", "`)),
				)
			default:
				dir := t.TempDir()
				writeFile(t, dir+"/whole", text)
				writeFile(t, dir+"/printing", strings.Replace(text, linuxScript, `printf '%s|'`, 1))
				want := fmt.Sprintf(
					"%s|--apiserver-endpoint|%s|--b64-cluster-ca|%s|--ip-family|%s|--service-%[4]s-cidr|%s|--dns-cluster-ip|%s|"+
						"--use-max-pods|false|--kubelet-extra-args|%s --max-pods=58|",
					name,
					endpoint,
					ca,
					family,
					serviceRange,
					dns,
					flags,
				)
				if got := sh(t, dir, "bash -n whole; bash printing"); got != want {
					t.Errorf("%s: the script gets %s\nwant %s", system, got, want)
				}
			}
		}
	}

	if got := launch(t, forWindows, "!Request limit exceeded.", "", privateName); !reflect.DeepEqual(got, wantOnWindows) {
		t.Errorf("on Windows the script gets %v\nwant %v", got, wantOnWindows)
	}
	// Without the name the script is not called. A denial is not waited out, or the name after it would be taken.
	for cause, answers := range map[string][]string{"still empty": {""}, "not authorized": {"!You are not authorized to perform this operation.", privateName}} {
		got := launch(t, forWindows, answers...)[0]
		if len(got) != 1 || !strings.Contains(got["Error"], cause) || !strings.Contains(got["Error"], "ec2:DescribeInstances") {
			t.Errorf("want only an error with %q, got %v", cause, got)
		}
	}
}
