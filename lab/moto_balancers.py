"""Fill the gaps of moto that the AWS Load Balancer Controller trips over."""

import json
from typing import Any

from moto.acm.models import CertBundle, acm_backends
from moto.acm.responses import AWSCertificateManagerResponse
from moto.core.exceptions import RESTError
from moto.elbv2.models import (
    ELBv2Backend,
    FakeListener,
    FakeLoadBalancer,
    FakeRule,
    FakeTargetGroup,
)
from moto.shield.responses import ShieldResponse

add_listener_certificates = ELBv2Backend.add_listener_certificates
create_listener = ELBv2Backend.create_listener
create_target_group = ELBv2Backend.create_target_group
modify_listener = ELBv2Backend.modify_listener
modify_rule = ELBv2Backend.modify_rule
list_certificates = AWSCertificateManagerResponse.list_certificates

# A certificate with this tag waits for validation. The others are issued at once.
PENDING_TAG = "lab/pending"


def issue_unless_pending(certificate: CertBundle) -> None:
    """Settle a certificate's status. moto issues each after a minute."""
    if PENDING_TAG not in certificate.tags:
        certificate.status = "ISSUED"


def list_summaries(response: AWSCertificateManagerResponse) -> str:
    """Give the names under the key that summaries have. moto lists descriptions."""
    reply = json.loads(list_certificates(response))
    for summary in reply["CertificateSummaryList"]:
        names = summary.pop("SubjectAlternativeNames")
        summary["SubjectAlternativeNameSummaries"] = names
        summary["HasAdditionalSubjectAlternativeNames"] = False
    return json.dumps(reply)


def require_issued(backend: ELBv2Backend, arn: str) -> None:
    """Refuse a certificate that the region lacks or has not issued, as AWS does."""
    acm = acm_backends[backend.account_id][backend.region_name]
    if arn not in (issued.arn for issued in acm.list_certificates(["ISSUED"], {})):
        raise RESTError("CertificateNotFound", f"Certificate '{arn}' not found")


def create_checked_listener(backend: ELBv2Backend, **fields: Any) -> FakeListener:
    """Check the default certificate, of which moto asks only that it exists."""
    if fields["certificate"]:
        require_issued(backend, fields["certificate"])
    else:  # moto gives even a plain listener a policy for TLS
        fields["ssl_policy"] = None
    return create_listener(backend, **fields)


def add_checked_certificates(
    backend: ELBv2Backend, arn: str, certificates: list[dict[str, Any]]
) -> list[str]:
    """Check the further ones, of which moto asks nothing."""
    for certificate in certificates:
        require_issued(backend, certificate["CertificateArn"])
    return add_listener_certificates(backend, arn, certificates)


def modify_any_listener(
    backend: ELBv2Backend, arn: str, port: str, protocol: str, *rest: Any
) -> FakeListener:
    """Let a TLS or UDP listener be changed too, as long as its protocol stays."""
    stays = backend.describe_listeners(None, [arn])[0].protocol == protocol
    return modify_listener(backend, arn, port, None if stays else protocol, *rest)


def modify_and_attach(backend: ELBv2Backend, **fields: Any) -> FakeRule:
    """Attach a changed rule's target groups to its load balancer, as for a new one."""
    rule = modify_rule(backend, **fields)
    balancer = backend.describe_listeners(None, [rule.listener_arn])[
        0
    ].load_balancer_arn
    for action in fields["actions"]:
        for arn in backend._get_target_group_arns_from(action):
            attached = backend.target_groups[arn].load_balancer_arns
            if balancer not in attached:
                attached.append(balancer)
    return rule


def create_checked_group(
    backend: ELBv2Backend, name: str, **fields: Any
) -> FakeTargetGroup:
    """Refuse 0 as a health check's port, and add the attributes that moto lacks."""
    if fields.get("healthcheck_port") == "0":
        raise RESTError("ValidationError", "Health check port '0' is not valid")
    group = create_target_group(backend, name, **fields)
    if group.protocol not in ("HTTP", "HTTPS"):
        keeps = group.target_type == "instance" or "UDP" in str(group.protocol)
        group.attributes["preserve_client_ip.enabled"] = str(keeps).lower()
        group.attributes["proxy_protocol_v2.enabled"] = "false"
    return group


def get_subscription_state(_: ShieldResponse) -> str:
    """Answer that the account has no Shield Advanced, which moto cannot."""
    return '{"SubscriptionState": "INACTIVE"}'


def fill_gaps() -> None:
    """Put these in the place of moto's own."""
    CertBundle.check = issue_unless_pending  # type: ignore[method-assign,assignment]
    AWSCertificateManagerResponse.list_certificates = list_summaries  # type: ignore[method-assign,assignment]
    ELBv2Backend.create_listener = create_checked_listener  # type: ignore[method-assign,assignment]
    ELBv2Backend.add_listener_certificates = add_checked_certificates  # type: ignore[method-assign,assignment]
    ELBv2Backend.create_target_group = create_checked_group  # type: ignore[method-assign,assignment]
    ELBv2Backend.modify_rule = modify_and_attach  # type: ignore[method-assign,assignment]
    ELBv2Backend.modify_listener = modify_any_listener  # type: ignore[method-assign,assignment]
    FakeLoadBalancer.enable_prefix_for_ipv6_source_nat = "off"  # type: ignore[attr-defined]
    ShieldResponse.get_subscription_state = get_subscription_state  # type: ignore[attr-defined]
