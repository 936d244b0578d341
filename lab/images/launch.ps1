# Runs Windows user data as EC2Launch would, against stand-ins for AWS's module and the image's script.
# For each file it prints one line of JSON: the parameters that the script got, or the error.
# EC2 gives the answers in turn, and then keeps to the last. One that begins with ! is an error.
param([string]$Folder, [string]$Answers)
$ErrorActionPreference = 'Stop'

$env:ProgramFiles = "$Folder/programs"
$null = New-Item -ItemType Directory -Force "$env:ProgramFiles/Amazon/EKS"
Set-Content "$env:ProgramFiles/Amazon/EKS/Start-EKSBootstrap.ps1" {
  [CmdletBinding()]
  param([string]$EKSClusterName, [string]$APIServerEndpoint, [string]$Base64ClusterCA, [string]$ServiceCIDR,
    [string]$DNSClusterIP, [string]$KubeletExtraArgs, [string]$KubeProxyExtraArgs)
  $PSBoundParameters | ConvertTo-Json -Compress
}

function Start-Sleep {}
function Get-EC2InstanceMetadata([ValidateSet('InstanceId')]$Category) { 'i-0123456789abcdef0' }
function Get-EC2Instance([ValidateSet('i-0123456789abcdef0')]$InstanceId, [ValidateSet('us-east-1')]$Region) {
  $Answer = if ($Left.Count -gt 1) { $Left.Dequeue() } else { $Left.Peek() }
  if ($Answer.StartsWith('!')) { throw $Answer.Substring(1) }
  @{ Instances = @(@{ PrivateDnsName = $Answer }) }
}

foreach ($File in Get-ChildItem "$Folder/*.txt" | Sort-Object Name) {
  $Left = [Collections.Queue]::new($Answers.Split(','))
  $Text = [regex]::Match((Get-Content -Raw $File), '(?s)^<powershell>(.*)</powershell>\s*$').Groups[1].Value
  try {
    & ([scriptblock]::Create($Text))
  } catch {
    @{ Error = $_.Exception.Message } | ConvertTo-Json -Compress
  }
}
