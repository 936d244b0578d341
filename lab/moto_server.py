"""Serve moto on loopback, with the gaps filled that real controllers trip over."""

import sys
from typing import Any

from moto.ec2.models.launch_templates import LaunchTemplate, LaunchTemplateVersion
from moto.eks.responses import EKSResponse
from moto.eks.urls import url_paths
from moto.elb.models import ELBBackend, LoadBalancer
from moto.elbv2.models import ELBv2Backend, FakeLoadBalancer
from moto.server import main

create_load_balancer = ELBBackend.create_load_balancer
create_v2_load_balancer = ELBv2Backend.create_load_balancer
create_version = LaunchTemplate.create_version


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


if __name__ == "__main__":
    ELBBackend.create_load_balancer = create_with_health_check  # type: ignore[method-assign,assignment]
    ELBv2Backend.create_load_balancer = create_with_real_name  # type: ignore[method-assign,assignment]
    LaunchTemplate.create_version = create_from_first  # type: ignore[method-assign,assignment]
    EKSResponse.list_pod_identity_associations = list_associations  # type: ignore[attr-defined]
    associations = "{0}/clusters/(?P<name>[^/]+)/pod-identity-associations$"
    url_paths[associations] = EKSResponse.dispatch
    main(["--host", "127.0.0.1", "--port", sys.argv[1]])
