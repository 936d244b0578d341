terraform {
  required_providers {
    aws = { source = "registry.terraform.io/hashicorp/aws" }
  }
}

provider "aws" {
  region                      = "us-east-1"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_region_validation      = true
  max_retries                 = 1
}

# Whether the lab's moto refuses what EC2 does, beyond what moto refuses by itself.
variable "strict" { type = bool }

resource "aws_vpc" "main" {
  cidr_block = "10.60.0.0/16"
  tags       = var.strict ? { "lab/strict" = "1" } : {}
}

resource "aws_subnet" "nodes" {
  vpc_id     = aws_vpc.main.id
  cidr_block = "10.60.0.0/24"
  tags       = { "kubernetes.io/cluster/demo" = "shared" }
  timeouts { delete = "15s" }
}

resource "aws_security_group" "nodes" {
  vpc_id = aws_vpc.main.id
  timeouts { delete = "15s" }
}

resource "aws_network_interface" "own" {
  subnet_id       = aws_subnet.nodes.id
  security_groups = [aws_security_group.nodes.id]
}

output "ids" { value = "vpc=${aws_vpc.main.id} subnet=${aws_subnet.nodes.id} group=${aws_security_group.nodes.id}" }
