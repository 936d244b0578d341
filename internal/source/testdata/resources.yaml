# One resource of each type that a Terraform plan is read for, and of some that it is not.
aws_vpc: {id: vpc-1, cidr_block: 10.0.0.0/16, ipv6_cidr_block: "", dhcp_options_id: dopt-1, main_route_table_id: rtb-1, default_network_acl_id: acl-1,
  default_security_group_id: sg-1, owner_id: x, tags: {password: x}, tags_all: {password: x}}
aws_vpc_ipv4_cidr_block_association: {vpc_id: vpc-1, cidr_block: 10.1.0.0/16}
aws_subnet: {id: subnet-1, vpc_id: vpc-1, cidr_block: 10.0.0.0/24, availability_zone: eu-west-1a, availability_zone_id: euw1-az1, outpost_arn: x,
  private_dns_hostname_type_on_launch: ip-name, tags: {password: x}}
aws_vpc_dhcp_options: {id: dopt-1, domain_name: a, domain_name_servers: [x], ntp_servers: [x]}
aws_vpc_dhcp_options_association: {vpc_id: vpc-1, dhcp_options_id: dopt-1}
aws_route_table: {id: rtb-1, vpc_id: vpc-1, route: [{cidr_block: 0.0.0.0/0, gateway_id: igw-1}]}
aws_route: {route_table_id: rtb-1, destination_cidr_block: 0.0.0.0/0, nat_gateway_id: nat-1}
aws_route_table_association: {id: x, route_table_id: rtb-1, subnet_id: subnet-1}
aws_main_route_table_association: {route_table_id: rtb-1, vpc_id: vpc-1}
aws_nat_gateway: {id: nat-1, subnet_id: subnet-1, connectivity_type: public, allocation_id: x}
aws_vpc_endpoint: {id: vpce-1, vpc_id: vpc-1, service_name: x, vpc_endpoint_type: Interface, policy: x, subnet_ids: [subnet-1], security_group_ids: [sg-1], route_table_ids: [rtb-1]}
aws_ec2_tag: {resource_id: subnet-1, key: password, value: x}
aws_security_group: {id: sg-1, name: nodes, vpc_id: vpc-1, description: x, ingress: [{protocol: tcp, from_port: 1, to_port: 1, description: x, cidr_blocks: [10.0.0.0/8], security_groups: [sg-2], prefix_list_ids: [pl-1]}]}
aws_security_group_rule: {security_group_id: sg-1, type: ingress, protocol: tcp, from_port: 1, to_port: 1, description: x, source_security_group_id: sg-2}
aws_vpc_security_group_ingress_rule: {security_group_id: sg-1, ip_protocol: tcp, from_port: 1, to_port: 1, description: x, referenced_security_group_id: sg-2}
aws_network_acl: {id: acl-1, vpc_id: vpc-1, subnet_ids: [subnet-1], ingress: [{rule_no: 1, action: allow, protocol: tcp, cidr_block: 10.0.0.0/8}]}
aws_network_acl_rule: {network_acl_id: acl-1, rule_number: 1, rule_action: allow, protocol: tcp, cidr_block: 10.0.0.0/8}
aws_ec2_managed_prefix_list: {id: pl-1, name: x, entry: [{cidr: 10.0.0.0/8, description: x}]}
aws_launch_template: {id: lt-1, name: nodes, description: x, image_id: ami-1, instance_type: m5.large, key_name: x, user_data: eA==, vpc_security_group_ids: [sg-1],
  iam_instance_profile: [{name: node, arn: x}], tag_specifications: [{resource_type: instance, tags: {password: x}}], metadata_options: [{http_tokens: required}]}
aws_autoscaling_group: {id: a, name: a, vpc_zone_identifier: [subnet-1], launch_template: [{id: lt-1, name: a, version: "1"}], tag: [{key: password, value: x, propagate_at_launch: true}],
  initial_lifecycle_hook: [{notification_metadata: x}]}
aws_autoscaling_group_tag: {autoscaling_group_name: a, tag: [{key: password, value: x}]}
aws_instance: {id: i-1, ami: ami-1, instance_type: m5.large, subnet_id: subnet-1, user_data: x, user_data_base64: eA==, password_data: x, iam_instance_profile: node, vpc_security_group_ids: [sg-1]}
aws_lb: {id: x, arn: x, name: web, load_balancer_type: network, subnets: [subnet-1], access_logs: [{prefix: x}]}
aws_eks_cluster: {id: prod, name: prod, version: "1.34", role_arn: x, endpoint: "https://api.example", certificate_authority: [{data: eA==}], encryption_config: [{provider: [{key_arn: x}]}],
  vpc_config: [{vpc_id: vpc-1, subnet_ids: [subnet-1], security_group_ids: [sg-1], cluster_security_group_id: sg-2}],
  kubernetes_network_config: [{service_ipv4_cidr: 10.100.0.0/16, ip_family: ipv4}], access_config: [{authentication_mode: API}]}
aws_eks_node_group: {cluster_name: prod, node_group_name: a, node_role_arn: x, ami_type: AL2_x86_64, instance_types: [m5.large], subnet_ids: [subnet-1], labels: {x: x}, remote_access: [{ec2_ssh_key: x}]}
aws_eks_addon: {cluster_name: prod, addon_name: vpc-cni, addon_version: x, configuration_values: '{"env": {"WARM_IP_TARGET": "1", "PASSWORD": "x"}}'}
aws_eks_fargate_profile: {cluster_name: prod, fargate_profile_name: apps, pod_execution_role_arn: x, subnet_ids: [x], selector: [{namespace: x, labels: {x: x}}], tags: {x: x}}
aws_eks_access_entry: {cluster_name: prod, principal_arn: x, type: STANDARD, user_name: x, kubernetes_groups: [x]}
aws_eks_access_policy_association: {cluster_name: prod, principal_arn: x, policy_arn: x, access_scope: [{type: cluster}]}
aws_eks_pod_identity_association: {cluster_name: prod, namespace: shop, service_account: web, role_arn: x, target_role_arn: x, policy: x, external_id: x}
aws_iam_role: {name: web, arn: x, description: x, permissions_boundary: x, tags: {password: x}, managed_policy_arns: [x], inline_policy: [{name: x, policy: x}], assume_role_policy: '{"Statement": {"Effect": "Allow", "Condition": {"StringEquals": {"sts:ExternalId": "x"}}}}'}
aws_iam_policy: {arn: x, name: x, description: x, policy: '{"Statement": {"Sid": "x", "Effect": "Allow", "Action": "x", "Resource": "x", "Condition": {"StringEquals": {"aws:Referer": "x"}}}}'}
aws_iam_role_policy: {role: x, name: x, policy: '{"Statement": {"Sid": "x", "Effect": "Allow", "Action": "x", "Resource": "x", "Condition": {"StringEquals": {"aws:Referer": "x"}}}}'}
aws_iam_role_policy_attachment: {id: x, role: x, policy_arn: x}
aws_iam_policy_attachment: {name: x, roles: [x], users: [x], policy_arn: x}
aws_iam_role_policy_attachments_exclusive: {role_name: x, policy_arns: [x]}
aws_iam_role_policies_exclusive: {role_name: x, policy_names: [x]}
aws_kms_key: {id: x, arn: x, description: x, policy: '{"Statement": {"Sid": "x", "Effect": "Allow", "Action": "x", "Resource": "x", "Condition": {"StringEquals": {"aws:Referer": "x"}}}}'}
aws_kms_key_policy: {key_id: x, policy: '{"Statement": {"Sid": "x", "Effect": "Allow", "Action": "x", "Resource": "x", "Condition": {"StringEquals": {"aws:Referer": "x"}}}}'}
aws_sqs_queue: {name: x, arn: x, url: x, policy: x, tags: {password: x}}
aws_kms_alias: {name: x, target_key_id: x}
aws_kms_grant: {key_id: x, name: x, grant_token: x, grantee_principal: x, operations: [x], constraints: [{encryption_context_equals: {password: x}}]}
aws_ebs_default_kms_key: {key_arn: x}
aws_vpc_endpoint_policy: {vpc_endpoint_id: x, policy: '{"Statement": {"Sid": "x", "Effect": "Allow", "Action": "x", "Resource": "x", "Condition": {"StringEquals": {"aws:Referer": "x"}}}}'}
aws_ecr_repository_policy: {registry_id: x, repository: x, policy: '{"Statement": {"Sid": "x", "Effect": "Allow", "Action": "x", "Resource": "x", "Condition": {"StringEquals": {"aws:Referer": "x"}}}}'}
aws_s3_bucket: {bucket: x, region: x, tags: {password: x}, policy: '{"Statement": {"Sid": "x", "Effect": "Allow", "Action": "x", "Resource": "x", "Condition": {"StringEquals": {"aws:Referer": "x"}}}}'}
aws_s3_bucket_policy: {bucket: x, policy: '{"Statement": {"Sid": "x", "Effect": "Allow", "Action": "x", "Resource": "x", "Condition": {"StringEquals": {"aws:Referer": "x"}}}}'}
aws_iam_instance_profile: {name: node, arn: x, role: node}
aws_iam_openid_connect_provider: {arn: x, url: x, client_id_list: [x], thumbprint_list: [x]}
aws_db_instance: {id: x, identifier: orders, address: x, port: 5432, engine: postgres, username: x, password: x, db_name: x, availability_zone: eu-west-1a,
  db_subnet_group_name: data, vpc_security_group_ids: [sg-1], tags: {password: x}}
aws_db_subnet_group: {id: data, name: data, description: x, subnet_ids: [subnet-1]}
aws_rds_cluster: {id: a, cluster_identifier: a, endpoint: x, reader_endpoint: x, port: 5432, master_username: x, master_password: x, vpc_security_group_ids: [sg-1]}
aws_rds_cluster_instance: {id: a-1, identifier: a-1, cluster_identifier: a, endpoint: x, availability_zone: eu-west-1a, db_subnet_group_name: data}
aws_db_proxy: {id: a, name: a, endpoint: x, engine_family: MYSQL, vpc_subnet_ids: [subnet-1], vpc_security_group_ids: [sg-1], auth: [{secret_arn: x, username: x}]}
aws_elasticache_replication_group: {id: a, replication_group_id: a, auth_token: x, security_group_ids: [sg-1]}
aws_opensearch_domain: {id: x, domain_name: a, vpc_options: [{security_group_ids: [sg-1]}], advanced_security_options: [{master_user_options: [{master_user_password: x}]}]}
aws_msk_cluster: {id: x, cluster_name: a, broker_node_group_info: [{security_groups: [sg-1]}]}
aws_vpc_peering_connection: {id: pcx-1, vpc_id: vpc-1, peer_vpc_id: vpc-2, accept_status: active, tags: {password: x}}
aws_vpc_peering_connection_accepter: {id: pcx-1, vpc_peering_connection_id: pcx-1, accept_status: active}
aws_ec2_transit_gateway: {id: tgw-1, description: x, owner_id: x, association_default_route_table_id: tgw-rtb-1, propagation_default_route_table_id: tgw-rtb-1}
aws_ec2_transit_gateway_vpc_attachment: {id: tgw-attach-1, transit_gateway_id: tgw-1, vpc_id: vpc-1, vpc_owner_id: x, subnet_ids: [subnet-1]}
aws_ec2_transit_gateway_route_table_association: {transit_gateway_attachment_id: tgw-attach-1, transit_gateway_route_table_id: tgw-rtb-1}
aws_ec2_transit_gateway_route: {transit_gateway_attachment_id: tgw-attach-1, transit_gateway_route_table_id: tgw-rtb-1, destination_cidr_block: 10.0.0.0/8}
aws_lb_listener: {id: x, load_balancer_arn: x, port: 443, protocol: HTTPS, default_action: [{authenticate_oidc: [{client_secret: x}]}]}
aws_ssm_parameter: {id: x, value: x}
helm_release:
  name: a
  chart: karpenter
  repository_password: x
  values: ["password: x"]
  set: [{name: settings.clusterName, value: x}, {name: password, value: x}]
  set_sensitive: [{name: settings.interruptionQueue, value: x}]
kubernetes_secret_v1: {metadata: [{name: a}], data: {password: x}}
kubernetes_service_v1: {metadata: [{name: web, namespace: shop, annotations: {x: x}}], spec: [{type: LoadBalancer}]}
kubernetes_manifest: {manifest: {apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {x: x}}, data: {password: x}}}
kubectl_manifest:
  yaml_body_parsed: x
  yaml_body: |
    apiVersion: networking.k8s.io/v1
    kind: Ingress
    metadata:
      name: web
      annotations:
        haproxy-ingress.github.io/config-backend: x
        nginx.ingress.kubernetes.io/auth-url: x
aws_acm_certificate: {arn: x, domain_name: x, subject_alternative_names: [x], private_key: x, certificate_chain: x, tags: {password: x}}
aws_acm_certificate_validation: {certificate_arn: x, validation_record_fqdns: [x]}
aws_efs_file_system: {id: x, arn: x, availability_zone_name: x, creation_token: x, tags: {password: x}}
aws_efs_access_point: {id: x, file_system_id: x, root_directory: [{path: x}], tags: {password: x}}
aws_efs_mount_target: {id: x, file_system_id: x, subnet_id: x, availability_zone_name: x, network_interface_id: x, security_groups: [x]}
aws_efs_file_system_policy: {file_system_id: x, policy: '{"Statement": {"Sid": "x", "Effect": "Allow", "Action": "x", "Resource": "x", "Condition": {"StringEquals": {"aws:Referer": "x"}}}}'}
kubernetes_persistent_volume: {metadata: [{name: x}], spec: [{mount_options: [password=x], persistent_volume_source: [{csi: [{driver: efs.csi.aws.com, volume_handle: x, volume_attributes: {password: x}}]}]}]}
aws_lb_target_group: {arn: "arn:targetgroup/web/1", name: x, proxy_protocol_v2: true, preserve_client_ip: "true", tags: {x: x}}
