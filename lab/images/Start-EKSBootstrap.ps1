<#
Stands in for the Windows script of 2019. It has no $DNSClusterIP and no $KubeProxyExtraArgs:
it guesses the DNS address, and gives both services the host name in instance metadata.
#>
[CmdletBinding()]
param(
  [Parameter(Mandatory = $true)][string]$EKSClusterName,
  [string]$KubeletExtraArgs,
  [string]$APIServerEndpoint,
  [string]$Base64ClusterCA
)
$ErrorActionPreference = 'Stop'
Add-Content /var/tmp/calls Start-EKSBootstrap.ps1

$Name = Invoke-RestMethod "$env:AWS_EC2_METADATA_SERVICE_ENDPOINT/latest/meta-data/local-hostname"
$null = New-Item -ItemType Directory -Force /ProgramData/kubernetes, /ProgramData/Amazon/EKS/cni/config
[IO.File]::WriteAllBytes('/ProgramData/Amazon/EKS/cluster_ca.crt', [Convert]::FromBase64String($Base64ClusterCA))
$Kubeconfig = (Get-Content -Raw /var/tmp/template).Replace('/etc/kubernetes/pki/ca.crt', 'C:\ProgramData\Amazon\EKS\cluster_ca.crt')
$Kubeconfig.Replace('MASTER_ENDPOINT', $APIServerEndpoint).Replace('CLUSTER_NAME', $EKSClusterName) | Set-Content /ProgramData/kubernetes/kubeconfig
@{ apiVersion = 'kubelet.config.k8s.io/v1beta1'; kind = 'KubeletConfiguration'; clusterDNS = @('172.20.0.10') } |
  ConvertTo-Json | Set-Content /ProgramData/kubernetes/kubelet-config.json
[ordered]@{ cniVersion = '0.3.1'; type = 'vpc-shared-eni'; serviceCIDR = '172.20.0.0/16'; dns = @{ nameservers = @('172.20.0.10'); search = @('cluster.local') } } |
  ConvertTo-Json | Set-Content /ProgramData/Amazon/EKS/cni/config/vpc-shared-eni.conf

function Register($Service, $Flags) {
  $Wrapper = '"C:\Program Files\Amazon\EKS\EKS-WindowsServiceHost.exe"'
  $Shared = "--kubeconfig=`"C:\ProgramData\kubernetes\kubeconfig`" --hostname-override=$Name"
  /Windows/System32/sc.exe create $Service binPath= "$Wrapper $Service `"C:\Program Files\kubernetes\$Service.exe`" $Shared $Flags"
}
Register kubelet "--cloud-provider=aws --config=`"C:\ProgramData\kubernetes\kubelet-config.json`" --resolv-conf=`"`" $KubeletExtraArgs"
Register kube-proxy '--proxy-mode=kernelspace'
