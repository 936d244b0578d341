"""Serve moto on loopback, with the gaps filled that real controllers trip over."""

import json
import re
import sys
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import moto_balancers
import moto_upgrades
from moto.autoscaling.models import FakeAutoScalingGroup
from moto.autoscaling.responses import AutoScalingResponse
from moto.core.responses import ActionResult
from moto.core.types import Base64EncodedString
from moto.core.utils import utcnow
from moto.ec2.models.instances import Instance
from moto.ec2.models.launch_templates import LaunchTemplate, LaunchTemplateVersion
from moto.ec2.responses.general import General
from moto.ec2.responses.settings import Settings
from moto.ec2.responses.transit_gateway_route_tables import TransitGatewayRouteTable
from moto.eks.responses import EKSResponse
from moto.eks.urls import url_paths
from moto.elb.models import ELBBackend, LoadBalancer
from moto.elbv2.models import ELBv2Backend, FakeLoadBalancer
from moto.iam.aws_managed_policies import aws_managed_policies_data
from moto.iam.models import AWSManagedPolicy, IAMBackend, ManagedPolicy
from moto.iam.responses import IamResponse
from moto.server import main

create_load_balancer = ELBBackend.create_load_balancer
create_v2_load_balancer = ELBv2Backend.create_load_balancer
create_version = LaunchTemplate.create_version
launch_instances = FakeAutoScalingGroup.replace_autoscaling_group_instances

# Nothing fails or ages in moto, so a test asks for that with these tags.
# An instance with this one was launched an hour ago, and has the value on its console.
CONSOLE_TAG = "lab/console"
# The launches of an Auto Scaling group with this one fail with the value.
LAUNCH_FAILURE_TAG = "lab/launch-failure"
# An add-on with this one is degraded, and has the value as the code of its issue.
HEALTH_ISSUE_TAG = "lab/health-issue"

# IAM gives about so many roles' details at once, however many are asked for.
DETAILS_PER_PAGE = 100


def create_with_health_check(
    backend: ELBBackend, *args: Any, **kwargs: Any
) -> LoadBalancer:
    """Give a new classic load balancer a health check, as AWS does.

    The cloud controller panics on one that has none.
    """
    balancer: LoadBalancer = create_load_balancer(backend, *args, **kwargs)
    backend.configure_health_check(
        load_balancer_name=balancer.name,
        timeout="5",
        healthy_threshold="10",
        unhealthy_threshold="2",
        interval="30",
        target="TCP:80",
    )
    return balancer


def create_with_real_name(
    backend: ELBv2Backend, *args: Any, **kwargs: Any
) -> FakeLoadBalancer:
    """Give a network load balancer a DNS name in the form that AWS uses.

    The cloud controller takes moto's for that of a classic one.
    """
    balancer: FakeLoadBalancer = create_v2_load_balancer(backend, *args, **kwargs)
    if balancer.type == "network":
        balancer.dns_name = f"{balancer.name}-1.elb.{backend.region_name}.amazonaws.com"
    balancer.activate()  # a controller would wait two minutes for its provisioning
    return balancer


def create_from_first(
    template: LaunchTemplate, data: dict[str, Any], description: str
) -> LaunchTemplateVersion:
    """Let a version inherit from the first, which is the lab's only source version.

    moto passes over SourceVersion.
    """
    inherited = template.versions[0].data if template.versions else {}
    return create_version(template, inherited | data, description)


def list_associations(_: EKSResponse) -> str:
    """Answer that a cluster has no Pod Identity associations, which moto lacks."""
    return '{"associations": []}'


def add_ons_of(response: EKSResponse) -> dict[str, Any]:
    """Return the add-ons of the cluster in the request's path, which moto lacks."""
    cluster = response.eks_backend.describe_cluster(response.path.split("/")[2])
    add_ons: dict[str, Any] = vars(cluster).setdefault("add_ons", {})
    return add_ons


def create_add_on(response: EKSResponse) -> str:
    """Keep an add-on, which installs nothing."""
    request = json.loads(response.body)
    code = request.get("tags", {}).get(HEALTH_ISSUE_TAG)
    issues = [{"code": code, "message": "The add-on is unhealthy."}] if code else []
    add_on = add_ons_of(response)[request["addonName"]] = {
        "addonName": request["addonName"],
        "addonVersion": moto_upgrades.ADD_ON_VERSION,
        "clusterName": response.path.split("/")[2],
        "status": "DEGRADED" if issues else "ACTIVE",
        "health": {"issues": issues},
    }
    return json.dumps({"addon": add_on})


def list_add_ons(response: EKSResponse) -> str:
    """Name a cluster's add-ons."""
    return json.dumps({"addons": sorted(add_ons_of(response))})


def describe_add_on(response: EKSResponse) -> str:
    """Describe one that was listed."""
    return json.dumps({"addon": add_ons_of(response)[response.path.split("/")[4]]})


def value_of(tags: list[dict[str, str]], key: str) -> str:
    """Return a tag's value, or "". moto spells the fields in two ways."""
    pairs = ({name.lower(): text for name, text in tag.items()} for tag in tags)
    return next((pair["value"] for pair in pairs if pair["key"] == key), "")


def launch_unless_failing(group: FakeAutoScalingGroup, *args: Any) -> None:
    """Leave a group short of instances if its launches are to fail."""
    if not value_of(group.tags, LAUNCH_FAILURE_TAG):
        launch_instances(group, *args)


def describe_activities(response: AutoScalingResponse) -> ActionResult:
    """Give a group's failed launch. moto keeps no activities."""
    name = response._get_param("AutoScalingGroupName")
    group = response.autoscaling_backend.autoscaling_groups[name]
    failure = value_of(group.tags, LAUNCH_FAILURE_TAG)
    activity = {
        "AutoScalingGroupName": name,
        "Description": f"Launching a new EC2 instance.  Status Reason: {failure}",
        "StartTime": utcnow(),
        "StatusCode": "Failed",
        "StatusMessage": failure,
    }
    return ActionResult({"Activities": [activity] if failure else []})


def get_console_output(response: General) -> ActionResult:
    """Give an instance's own console. moto gives all the same."""
    instance = response.ec2_backend.get_instance(response._get_param("InstanceId"))
    output = value_of(instance.get_tags(), CONSOLE_TAG)
    encoded = Base64EncodedString.from_raw_string(output)
    return ActionResult({"InstanceId": instance.id, "Output": encoded})


def get_launch_time(instance: Instance) -> datetime:
    """Put an instance with a console past its first minutes."""
    launched: datetime = vars(instance)["launched"]
    is_old = value_of(instance.get_tags(), CONSOLE_TAG)
    return launched - timedelta(hours=1) if is_old else launched


def set_launch_time(instance: Instance, launched: datetime) -> None:
    """Keep the true time."""
    vars(instance)["launched"] = launched


def get_ebs_default_key(_: Settings) -> ActionResult:
    """Name the key that a new account has, which moto lacks."""
    return ActionResult({"KmsKeyId": "alias/aws/ebs"})


def search_routes(response: TransitGatewayRouteTable) -> ActionResult:
    """Give the routes of a transit gateway's table. moto fails, or gives none."""
    tables = response.ec2_backend.transit_gateways_route_tables
    table = tables[response._get_param("TransitGatewayRouteTableId")]
    routes = [
        {
            "DestinationCidrBlock": route["destinationCidrBlock"],
            "State": route["state"],
            "TransitGatewayAttachments": [
                {"TransitGatewayAttachmentId": attachment["transitGatewayAttachmentId"]}
            ],
        }
        for route in table.routes.values()
        if (attachment := route.get("transitGatewayAttachments"))
    ]
    return ActionResult({"Routes": routes, "AdditionalRoutesAvailable": False})


@cache
def policies_for_clusters() -> dict[str, Any]:
    """Return moto's copies of those of AWS's managed policies that clusters use."""
    wanted = re.compile("AmazonEKS|AmazonE[BF]SCSI|AmazonEC2Container|AmazonSSMManaged")
    policies: dict[str, Any] = json.loads(aws_managed_policies_data)
    return {name: data for name, data in policies.items() if wanted.match(name)}


def load_managed_policies(backend: IAMBackend) -> list[ManagedPolicy]:
    """Give an account those. moto has none, or takes seconds at each reset for all."""
    return [
        AWSManagedPolicy.from_data(name, backend.account_id, backend.region_name, data)
        for name, data in policies_for_clusters().items()
    ]


def get_role_details(response: IamResponse) -> ActionResult:
    """Give the roles' details in pages. moto gives all in one."""
    roles = list(response.backend.get_account_authorization_details(["Role"])["roles"])
    start = int(response._get_param("Marker", 0))
    end = start + DETAILS_PER_PAGE
    more = {"IsTruncated": True, "Marker": str(end)} if end < len(roles) else {}
    return ActionResult({"RoleDetailList": roles[start:end]} | more)


if __name__ == "__main__":
    ELBBackend.create_load_balancer = create_with_health_check  # type: ignore[method-assign,assignment]
    ELBv2Backend.create_load_balancer = create_with_real_name  # type: ignore[method-assign,assignment]
    LaunchTemplate.create_version = create_from_first  # type: ignore[method-assign,assignment]
    EKSResponse.list_pod_identity_associations = list_associations  # type: ignore[attr-defined]
    associations = "{0}/clusters/(?P<name>[^/]+)/pod-identity-associations$"
    url_paths[associations] = EKSResponse.dispatch
    EKSResponse.create_addon = create_add_on  # type: ignore[attr-defined]
    EKSResponse.list_addons = list_add_ons  # type: ignore[attr-defined]
    EKSResponse.describe_addon = describe_add_on  # type: ignore[attr-defined]
    for path in ("addons", "addons/(?P<addonName>[^/]+)"):
        url_paths["{0}/clusters/(?P<name>[^/]+)/" + path + "$"] = EKSResponse.dispatch
    FakeAutoScalingGroup.replace_autoscaling_group_instances = launch_unless_failing  # type: ignore[method-assign,assignment]
    AutoScalingResponse.describe_scaling_activities = describe_activities  # type: ignore[method-assign,assignment]
    General.get_console_output = get_console_output  # type: ignore[method-assign,assignment]
    Instance.launch_time = property(get_launch_time, set_launch_time)  # type: ignore[assignment]
    Settings.get_ebs_default_kms_key_id = get_ebs_default_key  # type: ignore[attr-defined]
    TransitGatewayRouteTable.search_transit_gateway_routes = search_routes  # type: ignore[method-assign,assignment]
    IAMBackend._init_aws_policies = load_managed_policies  # type: ignore[method-assign,assignment]
    IamResponse.get_account_authorization_details = get_role_details  # type: ignore[method-assign,assignment]
    moto_balancers.fill_gaps()
    moto_upgrades.fill_gaps()
    main(["--host", "127.0.0.1", "--port", sys.argv[1]])
