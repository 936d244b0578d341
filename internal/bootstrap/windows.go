package bootstrap

import (
	"fmt"
	"regexp"
	"strings"
)

// A Parameter is one of Start-EKSBootstrap.ps1, without its dash.
type Parameter struct{ Name, Value string }

// WindowsParameters returns those of Start-EKSBootstrap.ps1. Nothing says that it derives the DNS address from the range, so it
// gets both.
func WindowsParameters(c Cluster, k Kubelet, nodeName string) []Parameter {
	return []Parameter{
		{"EKSClusterName", c.Name}, {"APIServerEndpoint", c.Endpoint}, {"Base64ClusterCA", c.CA},
		{"ServiceCIDR", c.ServiceRange.String()}, {"DNSClusterIP", c.DNS.String()},
		{"KubeletExtraArgs", strings.Join(k.flags(nodeName), " ")}, {"KubeProxyExtraArgs", NameFlag + nodeName},
	}
}

// PowerShell takes typographic quotes for plain ones.
var (
	singleQuote     = regexp.MustCompile(`['‘’‚‛]`)
	specialInDouble = regexp.MustCompile("[`$\"“”„]")
)

// PowerShellQuote returns text as a string in which nothing is expanded.
func PowerShellQuote(text string) string {
	return "'" + singleQuote.ReplaceAllString(text, "$0$0") + "'"
}

// Get-EC2InstanceMetadata and Get-EC2Instance are of the AWS Tools for PowerShell, which the image's own script needs too.
const windowsScript = `<powershell>
$ErrorActionPreference = 'Stop'

# The host name in instance metadata follows DHCP. The Node's name is the one that EC2 has.
$NodeName = ''
foreach ($Attempt in 1..60) {
  try {
    $InstanceId = Get-EC2InstanceMetadata -Category InstanceId
    if (-not $InstanceId) { throw 'instance metadata gives no instance id' }
    $NodeName = "$((Get-EC2Instance -InstanceId $InstanceId -Region %s).Instances[0].PrivateDnsName)".ToLowerInvariant()
    $Cause = 'its PrivateDnsName is still empty'
  } catch {
    $Cause = $_.Exception.Message
  }
  if ($NodeName -or $Cause -match 'not authorized') { break }
  Start-Sleep -Seconds 5
}
if (-not $NodeName) {
  throw "EC2 did not tell this node's name, which needs the IAM permission ec2:DescribeInstances: $Cause"
}

& "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1"%s
</powershell>
`

func windowsUserData(c Cluster, k Kubelet) string {
	const atBoot = "\x00" // no value can hold it
	var call strings.Builder
	for _, p := range WindowsParameters(c, k, atBoot) {
		value := PowerShellQuote(p.Value)
		if strings.Contains(p.Value, atBoot) {
			value = `"` + strings.Replace(specialInDouble.ReplaceAllString(p.Value, "`$0"), atBoot, "$NodeName", 1) + `"`
		}
		fmt.Fprintf(&call, " `\n  -%s %s", p.Name, value)
	}
	return fmt.Sprintf(windowsScript, PowerShellQuote(c.Region), &call)
}
