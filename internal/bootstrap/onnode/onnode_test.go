package onnode

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestReplaceFlag(t *testing.T) {
	for text, want := range map[string]string{
		`'A=--v=2 --cluster-dns=1.1.1.1,2.2.2.2'`:   `'A=--v=2 --cluster-dns=new'`,
		`--cluster-dns "a" --cluster_dns=\"b\" --v`: `--cluster-dns "new" --cluster_dns=\"new\" --v`,
		`--cluster-dns= --cluster-dns-ip=a`:         `--cluster-dns=new --cluster-dns-ip=a`,
	} {
		if got := replaceFlag(text, "cluster-dns", "new"); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
	}
}

func TestParametersOfTheWindowsScript(t *testing.T) {
	got := parametersOf(`<# param($InHelp) #>
[CmdletBinding()]
Param (
  [Parameter(Mandatory=$true)][ValidateScript({ Test-Path ($_) })][string]$EKSClusterName, # once ($Retired
  [string]$KubeletExtraArgs
)
$DNSClusterIP = ''
function Inner { param($ServiceCIDR) }`)
	for name, want := range map[string]bool{
		"$eksclustername": true, "$kubeletextraargs": true, "$inhelp": false, "$retired": false, "$dnsclusterip": false, "$servicecidr": false,
	} {
		if slices.Contains(got, name) != want {
			t.Errorf("%s is a parameter: want %t, got %v", name, want, got)
		}
	}
}

func TestWritesStayInTheRootAndKeepModes(t *testing.T) {
	root, outside := t.TempDir(), t.TempDir()
	m, err := openMachine(root)
	if err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(outside, filepath.Join(root, "etc")); err != nil {
		t.Skip("no links here:", err)
	}
	err = m.write("/etc/eks/file", "text")
	if left, _ := os.ReadDir(outside); err == nil || !strings.Contains(err.Error(), "out of --root") || len(left) > 0 {
		t.Errorf("got %v, and wrote %v", err, left)
	}

	if err := os.WriteFile(m.onDisk("/old"), nil, 0o400); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]os.FileMode{"/old": 0o400, "/var/new": 0o600} {
		if err := m.write(name, "text"); err != nil {
			t.Fatal(err)
		}
		if info, err := os.Stat(m.onDisk(name)); err != nil || info.Mode().Perm() != want || m.read(name) != "text" {
			t.Errorf("%s: got %v and %v, want mode %o", name, info, err, want)
		}
	}
}
