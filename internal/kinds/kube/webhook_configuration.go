package kube

import (
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/utils/ptr"
)

// MutatingWebhooks is the kind of MutatingWebhookConfiguration objects.
var MutatingWebhooks = define(Type{
	ID: "mutating-webhooks", Name: "mutating webhooks",
	Object:    "MutatingWebhookConfiguration",
	Terraform: "mutating_webhook_configuration",
}, version(convertMutatingWebhooks, "admissionregistration.k8s.io/v1", "admissionregistration.k8s.io/v1beta1"))

// ValidatingWebhooks is the kind of ValidatingWebhookConfiguration objects.
var ValidatingWebhooks = define(Type{
	ID: "validating-webhooks", Name: "validating webhooks",
	Object:    "ValidatingWebhookConfiguration",
	Terraform: "validating_webhook_configuration",
}, version(convertValidatingWebhooks, "admissionregistration.k8s.io/v1", "admissionregistration.k8s.io/v1beta1"))

// A WebhookConfiguration is a MutatingWebhookConfiguration or a validating one.
type WebhookConfiguration struct {
	Meta
	Webhooks []Webhook `json:"Webhooks"`
}

// A Webhook is one admission webhook.
type Webhook struct {
	Name           string `json:"Name"`
	ObjectSelector string `json:"ObjectSelector"` // in the syntax of kubectl's --selector
	// SelectsNamespaces is set if it applies to some namespaces only.
	SelectsNamespaces bool `json:"SelectsNamespaces"`
	// Service is a key, or "" if it is called by URL.
	Service string `json:"Service"`
	Port    int32  `json:"Port"`
	// Ignored is set if its failure lets the request through.
	Ignored  bool `json:"Ignored"`
	HasRules bool `json:"HasRules"`
}

const httpsPort = 443

func convertMutatingWebhooks(in *admissionv1.MutatingWebhookConfiguration, meta Meta) *WebhookConfiguration {
	configuration := &WebhookConfiguration{Meta: meta}
	for _, hook := range in.Webhooks {
		webhook := convertWebhook(hook.Name, hook.ClientConfig, hook.FailurePolicy, len(hook.Rules))
		webhook.ObjectSelector, webhook.SelectsNamespaces = selectorText(hook.ObjectSelector), selectorText(
			hook.NamespaceSelector) != ""
		configuration.Webhooks = append(configuration.Webhooks, webhook)
	}
	return configuration
}

func convertValidatingWebhooks(in *admissionv1.ValidatingWebhookConfiguration, meta Meta) *WebhookConfiguration {
	configuration := &WebhookConfiguration{Meta: meta}
	for _, hook := range in.Webhooks {
		configuration.Webhooks = append(configuration.Webhooks,
			convertWebhook(hook.Name, hook.ClientConfig, hook.FailurePolicy, len(hook.Rules)))
	}
	return configuration
}

func convertWebhook(
	name string,
	client admissionv1.WebhookClientConfig,
	policy *admissionv1.FailurePolicyType,
	rules int,
) Webhook {
	webhook := Webhook{Name: name, Ignored: ptr.Deref(policy, "") == admissionv1.Ignore, HasRules: rules > 0}
	if service := client.Service; service != nil {
		webhook.Service, webhook.Port = service.Namespace+"/"+service.Name, ptr.Deref(service.Port, httpsPort)
	}
	return webhook
}
