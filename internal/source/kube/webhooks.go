package kube

import (
	"cmp"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/kubeseam/kubeseam/internal/snapshot"
)

const httpsPort = 443

func convertMutatingWebhooks(in *admissionv1.MutatingWebhookConfiguration, meta snapshot.Meta) snapshot.Record {
	configuration := &snapshot.WebhookConfiguration{Meta: meta}
	for _, hook := range in.Webhooks {
		webhook := convertWebhook(hook.Name, hook.ClientConfig, hook.FailurePolicy, len(hook.Rules))
		webhook.ObjectSelector, webhook.SelectsNamespaces = selectorText(hook.ObjectSelector), selectorText(hook.NamespaceSelector) != ""
		configuration.Webhooks = append(configuration.Webhooks, webhook)
	}
	return configuration
}

func convertValidatingWebhooks(in *admissionv1.ValidatingWebhookConfiguration, meta snapshot.Meta) snapshot.Record {
	configuration := &snapshot.WebhookConfiguration{Meta: meta}
	for _, hook := range in.Webhooks {
		configuration.Webhooks = append(configuration.Webhooks, convertWebhook(hook.Name, hook.ClientConfig, hook.FailurePolicy, len(hook.Rules)))
	}
	return configuration
}

func convertWebhook(name string, client admissionv1.WebhookClientConfig, policy *admissionv1.FailurePolicyType, rules int) snapshot.Webhook {
	webhook := snapshot.Webhook{Name: name, Ignored: ptr.Deref(policy, "") == admissionv1.Ignore, HasRules: rules > 0}
	if service := client.Service; service != nil {
		webhook.Service, webhook.Port = service.Namespace+"/"+service.Name, ptr.Deref(service.Port, httpsPort)
	}
	return webhook
}

type apiService struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Service *struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
			Port      int32  `json:"port"`
		} `json:"service"`
	} `json:"spec"`
}

func convertAPIService(in *apiService, meta snapshot.Meta) snapshot.Record {
	out := &snapshot.APIService{Meta: meta}
	if service := in.Spec.Service; service != nil {
		out.Service, out.Port = service.Namespace+"/"+service.Name, cmp.Or(service.Port, httpsPort)
	}
	return out
}
