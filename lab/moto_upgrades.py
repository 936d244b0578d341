"""What moto lacks of upgrades and teardown."""

import json
from typing import Any

from moto.ec2.exceptions import DependencyViolationError
from moto.ec2.models.security_groups import SecurityGroupBackend
from moto.ec2.models.subnets import SubnetBackend
from moto.eks.responses import EKSResponse
from moto.eks.urls import url_paths

# Only in a VPC with this tag are deletions refused, since controllers would wait for what moto never frees.
STRICT_TAG = "lab/strict"
ADD_ON_VERSION = "v1.0.0-eksbuild.1"

delete_subnet = SubnetBackend.delete_subnet
delete_group = SecurityGroupBackend.delete_security_group


def describe_add_on_versions(response: EKSResponse) -> str:
    """Offer one version of any add-on, up to Kubernetes 1.34."""
    clusters = [{"clusterVersion": f"1.{minor}"} for minor in range(19, 35)]
    versions = [
        {"addonVersion": "v2.0.0", "compatibilities": [{"clusterVersion": "1.35"}]},
        {"addonVersion": ADD_ON_VERSION, "compatibilities": clusters},
    ]
    name = response.querystring["addonName"][0]
    return json.dumps({"addons": [{"addonName": name, "addonVersions": versions}]})


def list_insights(_: EKSResponse) -> str:
    """Answer that EKS has found nothing."""
    return '{"insights": []}'


def refuse_if_used(backend: Any, resource: str) -> None:
    """Refuse as EC2 does while an interface is in a subnet, or has a security group."""
    for eni in backend.enis.values():
        is_strict = any(
            tag["key"] == STRICT_TAG for tag in backend.get_vpc(eni.vpc_id).get_tags()
        )
        used = [eni.subnet.id, *(group.id for group in eni.group_set)]
        if is_strict and resource in used:
            raise DependencyViolationError(
                f"resource {resource} has a dependent object"
            )


def delete_unused_subnet(backend: SubnetBackend, subnet_id: str) -> Any:
    """Delete a subnet that holds no interface."""
    refuse_if_used(backend, subnet_id)
    return delete_subnet(backend, subnet_id)


def delete_unused_group(
    backend: SecurityGroupBackend, name: str | None = None, group_id: str | None = None
) -> None:
    """Delete a security group that no interface has."""
    refuse_if_used(backend, group_id or "")
    delete_group(backend, name, group_id)


def fill_gaps() -> None:
    """Put all of this in place."""
    EKSResponse.describe_addon_versions = describe_add_on_versions  # type: ignore[attr-defined]
    url_paths["{0}/addons/supported-versions$"] = EKSResponse.dispatch
    EKSResponse.list_insights = list_insights  # type: ignore[attr-defined]
    url_paths["{0}/clusters/(?P<name>[^/]+)/insights$"] = EKSResponse.dispatch
    SubnetBackend.delete_subnet = delete_unused_subnet  # type: ignore[method-assign,assignment]
    SecurityGroupBackend.delete_security_group = delete_unused_group  # type: ignore[method-assign,assignment]
