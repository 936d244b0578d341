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
  default_tags { tags = { team = "platform" } }
}

# The one thing that is wrong, or "none".
variable "fault" { type = string }
variable "image" { type = string }

locals {
  zones       = { a = 0, b = 1, c = 2 }
  cluster_tag = { "kubernetes.io/cluster/demo" = "owned" }
}

resource "aws_vpc" "main" {
  cidr_block           = "10.50.0.0/16"
  enable_dns_hostnames = var.fault != "dns"
}

resource "aws_subnet" "private" {
  for_each          = local.zones
  vpc_id            = aws_vpc.main.id
  availability_zone = "us-east-1${each.key}"
  cidr_block        = cidrsubnet(aws_vpc.main.cidr_block, 6, each.value)
  tags              = { "kubernetes.io/role/internal-elb" = "1", "kubernetes.io/cluster/demo" = "shared" }
}

resource "aws_subnet" "public" {
  for_each          = local.zones
  vpc_id            = aws_vpc.main.id
  availability_zone = "us-east-1${each.key}"
  cidr_block        = cidrsubnet(aws_vpc.main.cidr_block, 6, 10 + each.value)
  tags = {
    "kubernetes.io/role/elb"                                                             = "1"
    "kubernetes.io/cluster/${var.fault == "tags" && each.key == "c" ? "other" : "demo"}" = "shared"
  }
}

resource "aws_internet_gateway" "main" { vpc_id = aws_vpc.main.id }
resource "aws_eip" "nat" { domain = "vpc" }

resource "aws_nat_gateway" "main" {
  allocation_id = aws_eip.nat.id
  subnet_id     = aws_subnet.public["a"].id
}

resource "aws_route_table" "public" {
  vpc_id = aws_vpc.main.id
  route {
    cidr_block = "0.0.0.0/0"
    gateway_id = aws_internet_gateway.main.id
  }
}

resource "aws_route_table" "private" { vpc_id = aws_vpc.main.id }

resource "aws_route" "nat" {
  count                  = var.fault == "route" ? 0 : 1
  route_table_id         = aws_route_table.private.id
  destination_cidr_block = "0.0.0.0/0"
  nat_gateway_id         = aws_nat_gateway.main.id
}

resource "aws_route_table_association" "public" {
  for_each       = aws_subnet.public
  subnet_id      = each.value.id
  route_table_id = aws_route_table.public.id
}

resource "aws_route_table_association" "private" {
  for_each       = aws_subnet.private
  subnet_id      = each.value.id
  route_table_id = aws_route_table.private.id
}

resource "aws_security_group" "tagged" {
  for_each = toset(["nodes", "monitoring"])
  name     = each.key
  vpc_id   = aws_vpc.main.id
  tags     = local.cluster_tag
  ingress {
    protocol  = "-1"
    from_port = 0
    to_port   = 0
    self      = true
  }
  egress {
    protocol    = "-1"
    from_port   = 0
    to_port     = 0
    cidr_blocks = ["0.0.0.0/0"]
  }
}

resource "aws_security_group" "endpoints" {
  name   = "endpoints"
  vpc_id = aws_vpc.main.id
}

resource "aws_security_group_rule" "endpoints" {
  count                    = var.fault == "rule" ? 0 : 1
  security_group_id        = aws_security_group.endpoints.id
  type                     = "ingress"
  protocol                 = "tcp"
  from_port                = 443
  to_port                  = 443
  source_security_group_id = aws_security_group.tagged["nodes"].id
}

resource "aws_vpc_endpoint" "ec2" {
  vpc_id              = aws_vpc.main.id
  service_name        = "com.amazonaws.us-east-1.ec2"
  vpc_endpoint_type   = "Interface"
  private_dns_enabled = true
  subnet_ids          = [aws_subnet.private["a"].id]
  security_group_ids  = [aws_security_group.endpoints.id]
}

resource "aws_eks_cluster" "main" {
  name     = "demo"
  version  = "1.34"
  role_arn = "arn:aws:iam::123456789012:role/cluster"
  vpc_config {
    subnet_ids              = [for subnet in aws_subnet.private : subnet.id]
    endpoint_private_access = true
  }
  kubernetes_network_config { service_ipv4_cidr = "10.96.0.0/16" }
  lifecycle { ignore_changes = all } # moto fills in other defaults than EKS
}

resource "aws_launch_template" "workers" {
  name                   = "workers"
  image_id               = var.image
  instance_type          = "m5.large"
  vpc_security_group_ids = [for name, group in aws_security_group.tagged : group.id if name == "nodes" || var.fault == "groups"]
}

resource "aws_autoscaling_group" "workers" {
  name                      = "workers"
  min_size                  = 0
  max_size                  = 3
  wait_for_capacity_timeout = "0"
  vpc_zone_identifier       = [for subnet in aws_subnet.private : subnet.id]
  launch_template {
    id      = aws_launch_template.workers.id
    version = aws_launch_template.workers.latest_version
  }
  tag {
    key                 = "kubernetes.io/cluster/demo"
    value               = "owned"
    propagate_at_launch = true
  }
}

output "subnets" { value = { for zone, subnet in aws_subnet.private : "private-${zone}" => subnet.id } }
output "group" { value = aws_security_group.tagged["nodes"].id }
output "vpc" { value = aws_vpc.main.id }
output "template" { value = aws_launch_template.workers.id }
