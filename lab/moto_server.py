"""Serve moto on loopback, with the gaps filled that real controllers trip over."""

import sys
from typing import Any

from moto.elb.models import ELBBackend, LoadBalancer
from moto.server import main

create_load_balancer = ELBBackend.create_load_balancer


def create_with_health_check(
    backend: ELBBackend, *args: Any, **kwargs: Any
) -> LoadBalancer:
    """Give a new classic load balancer a health check, as AWS does.

    The cloud controller panics on one that has none.
    """
    balancer: LoadBalancer = create_load_balancer(backend, *args, **kwargs)
    backend.configure_health_check(
        load_balancer_name=balancer.name,
        timeout=5,
        healthy_threshold=10,
        unhealthy_threshold=2,
        interval=30,
        target="TCP:80",
    )
    return balancer


if __name__ == "__main__":
    ELBBackend.create_load_balancer = create_with_health_check  # type: ignore[method-assign,assignment]
    main(["--host", "127.0.0.1", "--port", sys.argv[1]])
